"""Every example of the README and the manual runs, with tiny models and data under the names that it uses.

A Python block that starts with a file's name is that file, and a `text` block may hold a line of the registry.
"""

import inspect
import re
import runpy
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path
from types import ModuleType

import joblib
import pytest
from conftest import MODEL_FILE, ROOT, fitted_pipeline, review_rows, run_python
from skops import io as skops

import feint
from feint import registry
from feint.models.endpoint_settings import read_endpoint
from feint.training.search import TUNINGS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w/]+\.py)\n")
REGISTRY_LINE = re.compile(r'^"([\w-]+)": "(feint\.(\w+)[\w.]*:\w+)",$', re.MULTILINE)
REGISTRIES = {"attacks": registry.ATTACKS, "training": registry.METHODS, "shields": registry.SELECTORS}
COMMAND = re.compile(r"^(?:\$ | +- run: )?((?:feint|accelerate) .*)", re.MULTILINE)
QUESTION, CONTEXT = "Who led them?", "They sailed north. Rollo led them."


@pytest.fixture
def stand_ins(cli, monkeypatch, questions, trained, hardened, exported, tiny_reader, tiny_selector, encoder):
    """Fills the working folder. A folder with a hub model's name is found before the hub is asked."""
    monkeypatch.setattr("feint.shields.selection.SHIPPED", tiny_selector)
    monkeypatch.setattr("feint.shields.selector_models.BASE", str(encoder))
    monkeypatch.setattr("feint.models.nets.WordClassifier.epochs", 2)
    for tuning in TUNINGS.values():
        monkeypatch.setattr(tuning, "epochs", 1)
    monkeypatch.setattr("feint.training.consistency.MOST_EPOCHS", 1)
    monkeypatch.setattr("feint.papers.bidaf.VECTORS", str(encoder))
    for task in ("classification.task.Classification", "answering.task.Answering"):
        monkeypatch.setattr(f"feint.tasks.{task}.scan_budget", lambda task: 300)
    Path("manual").mkdir()
    Path("manual/page.txt").write_text("The ships were led north by Rollo Ganger in the spring.")
    asked = "Who led the ships north in the spring?"
    writer = feint.load(lambda question, context: "Rollo Ganger" if question.endswith("?") else asked)
    monkeypatch.setattr("feint.api.datasets.load_reader", lambda model, options: writer)
    rows = review_rows()
    for name, some in {"train": rows[:60], "dev": rows[60:70], "test": rows[70:100], "reviews": rows[100:120]}.items():
        Path(f"{name}.csv").write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in some))
    Path("test.txt").write_text(
        "".join(f"{label} {text}\n" for text, label in (("0", "dull film"), ("1", "good film")))
    )
    Path("texts.txt").write_text("a fine film\n")
    Path("page.txt").write_text(CONTEXT)
    Path("path/to").mkdir(parents=True)
    Path("path/to/model.py").write_text(MODEL_FILE)
    for name in ("questions.json", "train-v1.1.json"):
        shutil.copy(questions, name)
    joblib.dump(fitted_pipeline(), "pipeline.joblib")
    skops.dump(fitted_pipeline(), "pipeline.skops")
    shutil.copy("pipeline.skops", "router.skops")
    shutil.copy("reviews.csv", "logs.csv")
    return {
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english": trained("transformer"),
        "distilbert/distilbert-base-cased-distilled-squad": tiny_reader,
        "deepset/tinyroberta-squad2": tiny_reader,
        "google/flan-t5-base": tiny_reader,
        "models/plain": trained("cnn"),
        "models/hard": hardened,
        "exported": exported,
    }


class Examples:
    """Runs a page's blocks in order, as a reader would."""

    def __init__(self, request):
        self.fixture = request.getfixturevalue
        self.monkeypatch = self.fixture("monkeypatch")
        self.monkeypatch.syspath_prepend(Path.cwd())
        self.names = {
            "feint": feint,
            "pipeline": fitted_pipeline(),
            "my_model": lambda question, context: context[:3],
            "question": QUESTION,
            "context": CONTEXT,
            "passages": [CONTEXT],
        }

    def run(self, language, code):
        {"python": self.python, "toml": self.toml, "text": self.registry_lines}.get(language, self.commands)(code)

    def python(self, code):
        names = self.names
        if named := FILE_NAME.match(code):
            path = Path(named[1])
            module = ModuleType(".".join(path.with_suffix("").parts).removeprefix("src."))
            self.monkeypatch.setitem(sys.modules, module.__name__, module)
            names = vars(module)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code)
        exec(code, names)
        for name in re.findall(r"^def (test_\w+)", code, re.MULTILINE):
            try:
                names[name](*map(self.fixture, inspect.signature(names[name]).parameters))
            except AssertionError as error:
                # A tiny model may well miss a threshold that suits a real one. Gates have a test of their own.
                if not re.fullmatch(r"\['robust accuracy is [\d.]+, below [\d.]+'\]", str(error)):
                    raise

    def toml(self, code):
        if named := re.match(r"# (\w+\.toml)\ncode = ", code):  # A language's pack.
            Path(named[1]).write_text(code, "utf-8")
            return
        for variable in re.findall(r'(?:key_variable = "|\$\{)(\w+)', code):
            self.monkeypatch.setenv(variable, "key")
        Path("model.toml").write_text(code)
        assert read_endpoint(Path("model.toml")).url

    def registry_lines(self, code):
        for name, place, package in REGISTRY_LINE.findall(code):
            self.monkeypatch.setitem(REGISTRIES[package].built_in, name, place)

    def commands(self, code):
        for line in COMMAND.findall(code):
            program, *arguments = shlex.split(line, comments=True)
            if program == "accelerate":
                assert run_python("-m", "accelerate.commands.launch", *arguments[1:]).wait() == 0
            else:
                status, out, errors = self.fixture("cli")(*arguments)
                gated = "--min-" in line or "--max-" in line  # A tiny model may well fail a gate.
                assert status in ((0, 1) if gated else (0,)), f"{line}\n{out}\n{errors}"


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run(page, stand_ins, request):
    text = page.read_text()
    for name, folder in stand_ins.items():
        if not re.search(rf"--out {name}\s", text):
            shutil.copytree(folder, name)
    if '"runs/before"' in text and "--out runs/before" not in text:
        feint.attack("models/plain", "test.csv", attack="typo", out="runs/before")
    examples = Examples(request)
    for language, code in BLOCK.findall(text):
        examples.run(language, code)
    # An exception in an example's attack would not end its run, and would only make rows into errors.
    failed = [path for path in Path().glob("runs/*/results.jsonl") if '"status": "error"' in path.read_text()]
    assert failed == []


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=page.name)
        for page in PAGES
        for _, code in BLOCK.findall(page.read_text())
        if "def test_" in code and ".gate" in code
    ],
)
def test_a_gate_in_the_manual_passes_a_steady_model_and_fails_a_brittle_one(code, monkeypatch):
    rows = {f"{int(label == 'pos')} {text}": label for text, label in review_rows()[:30]}

    def steady(texts):
        """Reads only the opening digit, which no attack changes."""
        return [[1.0, 2.0 * int(text[0])] for text in texts]

    def brittle(texts):
        return [logits if text in rows else logits[::-1] for text, logits in zip(texts, steady(texts), strict=True)]

    names = {}
    exec(code, names)
    (name,) = re.findall(r"^def (test_\w+)", code, re.MULTILINE)
    attack = partial(feint.attack, data=list(rows.items()), labels="neg,pos")
    monkeypatch.setattr(feint, "attack", lambda model, data, **options: attack(steady, **options))
    names[name]()
    monkeypatch.setattr(feint, "attack", lambda model, data, **options: attack(brittle, **options))
    with pytest.raises(AssertionError, match="robust accuracy"):
        names[name]()


@pytest.fixture(scope="module")
def reference():
    return runpy.run_path(str(ROOT / "scripts/build_reference.py"))["page"]


def test_the_reference_is_up_to_date(reference):
    assert (ROOT / "docs/reference.md").read_text("utf-8") == reference(), "run scripts/build_reference.py"


def test_the_stub_for_editors_is_up_to_date():
    stub = runpy.run_path(str(ROOT / "scripts/build_reference.py"))["stub"]()
    assert (ROOT / "src/feint/__init__.pyi").read_text("utf-8") == stub, "run scripts/build_reference.py"


def test_a_new_built_in_attack_leaves_the_reference_as_it_is(reference, monkeypatch):
    before = reference()
    monkeypatch.setitem(registry.ATTACKS.built_in, "another", registry.ATTACKS.built_in["disguise"])
    assert reference() == before


def test_the_reference_holds_every_example_of_the_docstrings(reference):
    public = [getattr(feint, name) for name in feint.__all__]
    methods = [method for found in public if inspect.isclass(found) for method in vars(found).values()]
    lines = {line for item in public + methods for line in re.findall(r">>> (.*)", item.__doc__ or "")}
    assert lines
    assert lines <= {line for _, code in BLOCK.findall(reference()) for line in code.splitlines()}


def test_the_site_builds(tmp_path):
    assert run_python("-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path, cwd=ROOT).wait() == 0
    assert {page.stem for page in PAGES[1:]} - {"index"} <= {folder.name for folder in tmp_path.iterdir()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
