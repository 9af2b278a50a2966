"""Every command and its Python function, on a small input and on ten times as much, beside its floor.

    python benchmarks/paths.py DATA
    python benchmarks/paths.py DATA --profile scan-pipeline-tweets

A function is timed in a process of its own, after a call on a few other rows has loaded what it needs. A command is
timed whole. The floor is the model's own time on the texts that it was asked about, or the plain library call.
To compare two checkouts, run this again with the other's `src` as PYTHONPATH, and with another `--results`.
"""

import cProfile
import gzip
import json
import pstats
import random
import runpy
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from pkgutil import resolve_name
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from urllib.request import ProxyHandler, build_opener

import feint

Rows = list[dict[str, Any]]
SETS = {"tweets": "traffic/airline-tweets", "trec": "trec/train", "issues": "traffic/github-issues-train"}
WIKIPEDIA = "squad/squadshifts-new-wiki.json.gz"  # Questions can be written only about prose.
TRAINING_ROWS = {"tweets": 3000, "trec": 2000, "issues": 400}  # These fit the models. The rest are timed.
TRANSFORMER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
READER = "distilbert/distilbert-base-cased-distilled-squad"
LATENCY, BATCH, CONNECTIONS = 0.02, 32, 4  # Those of the mock endpoint. It takes so many seconds for a request.
REPEATS = 5
FUNCTION = """
import json, pathlib
import numpy as np
LABELS, WEIGHTS = json.loads(pathlib.Path(__file__).with_suffix(".json").read_text())

def predict(texts):
    rows = ([WEIGHTS[word] for word in text.lower().split() if word in WEIGHTS] for text in texts)
    return np.array([[*map(sum, zip([0.0] * len(LABELS), *row))] for row in rows])
"""
# It is never fooled, so that every search runs to the end of its candidates or its budget.
STUBBORN = """
import numpy as np

def predict(texts):
    logits = np.zeros((len(texts), {classes}))
    logits[:, 0] = [20 + len(text) % 7 for text in texts]
    return logits
"""
ONE_LINE = "def predict(texts): return [[1.0, 2.0 * ('good' in text)] for text in texts]\n"
# Where a path has no classifier to ask again, its floor is the time inside these.
LIBRARY_CALLS = {
    "torch": ("torch.nn:Module.__call__", "torch:Tensor.backward", "torch.optim:Adam.step"),
    "onnx": ("onnxruntime:InferenceSession.run",),
}


@dataclass(frozen=True)
class Case:
    command: str
    model: str | None
    texts: str  # A set of texts, or what else grows: the words of a text, the letters of a word, or the classes.
    size: int
    options: dict[str, Any] = field(default_factory=dict)
    whole: bool = False  # The command is timed too.

    @property
    def name(self) -> str:
        chosen = (key if value is True else value for key, value in self.options.items() if key in NAMED)
        return "-".join(filter(None, [self.command, self.model, self.texts, *chosen]))


NAMED = ("attack", "shield", "method")
TYPO, SYNONYM = {"attack": "typo"}, {"attack": "synonym"}
ONE_EPOCH = {"epochs": 1, "out": "out"}
CASES = [
    Case("scan", "function", "tweets", 150, {"budget": 10}, whole=True),  # A budget is for each row.
    Case("scan", "pipeline", "tweets", 150, {"budget": 20}, whole=True),
    Case("scan", "pipeline", "trec", 150, {"budget": 20}),
    Case("scan", "pipeline", "issues", 20, {"budget": 20}),
    Case("scan", "transformer", "tweets", 10, {"budget": 8}),
    Case("scan", "endpoint", "trec", 50, {"budget": 10}),
    Case("attack", "function", "trec", 100, TYPO, whole=True),
    Case("attack", "pipeline", "tweets", 100, SYNONYM, whole=True),
    Case("attack", "pipeline", "tweets", 100, {"attack": "pwws", "search": "frugal"}),
    Case("attack", "pipeline", "tweets", 50, {"attack": "aside"}),
    Case("attack", "pipeline", "tweets", 30, {**TYPO, "shield": True}),
    Case("attack", "pipeline", "issues", 4, TYPO),
    Case("attack", "transformer", "tweets", 3, SYNONYM, whole=True),
    Case("attack", "endpoint", "tweets", 15, TYPO, whole=True),
    Case("attack", "endpoint", "tweets", 15, {**TYPO, "shield": True}),
    *(Case("attack", "stubborn", "words", 500, {"attack": name}) for name in ("synonym", "typo", "disguise", "pwws")),
    Case("attack", "stubborn", "letters", 10_000, {"attack": "disguise"}),
    Case("attack", "stubborn", "classes", 1000, TYPO),
    Case("compare", "pipeline", "trec", 50, TYPO, whole=True),
    Case("replay", "pipeline", "trec", 100, whole=True),
    Case("report", "pipeline", "trec", 100, whole=True),
    Case("evaluate", "pipeline", "tweets", 700, whole=True),
    Case("evaluate", "transformer", "tweets", 15),
    Case("evaluate", "endpoint", "tweets", 300),
    Case("predict", "function", "issues", 90, whole=True),
    Case("predict", "pipeline", "tweets", 500, {"shield": True}),
    Case("predict", "pipeline", "issues", 40, {"shield": True}),
    Case("augment", None, "tweets", 300, {"out": "out.jsonl"}, whole=True),
    Case("augment", None, "issues", 20, {"out": "out.jsonl"}),
    Case("shield", None, "tweets", 500, {"out": "out"}, whole=True),
    Case("fix", "pipeline", "tweets", 60, {"out": "out"}, whole=True),
    Case("harden", "pipeline", "tweets", 50, {"out": "out", "check_rows": 20}, whole=True),
    Case("train", "cnn", "trec", 200, ONE_EPOCH, whole=True),
    Case("harden", "cnn", "trec", 60, {**ONE_EPOCH, "method": "lexicalat", "warm_up_epochs": 0, "check_rows": 4}),
    Case("check", None, "issues", 3, whole=True),
    Case("answer", "reader", "issues", 1, {"question": "What went wrong?"}, whole=True),
    Case("questions", None, "wikipedia", 1, {"out": "out.jsonl"}),
]


@cache
def all_rows(data: Path, name: str) -> Rows:
    """In a seeded order. Neutral tweets are left out, since the transformer has no such class."""
    with gzip.open(data / f"{SETS[name]}.jsonl.gz") as lines:
        rows = [{"text": row["text"], "label": row["label"]} for row in map(json.loads, lines)]
    random.Random(0).shuffle(rows)
    return [row for row in rows if row["label"] != "neutral"]


def rows_of(case: Case, data: Path, size: int, skipped: int) -> Rows:
    """Calls that skip each other's rows find no text in a cache."""
    if case.texts in SETS:
        return all_rows(data, case.texts)[TRAINING_ROWS[case.texts] + skipped :][:size]
    if case.texts == "wikipedia":
        articles = json.loads(gzip.decompress((data / WIKIPEDIA).read_bytes()))["data"]
        return [{"text": article["paragraphs"][0]["context"]} for article in articles[skipped:][:size]]
    words = " ".join(row["text"] for row in all_rows(data, "trec")).split()[skipped:]
    texts = {
        "words": [" ".join(words[:size])],
        "letters": ["a good " + "".join(filter(str.isalpha, "".join(words).lower()))[:size]],
        "classes": [" ".join(words[start : start + 12]) for start in range(0, 120, 12)],
    }
    return [{"text": text, "label": 0} for text in texts[case.texts]]


def fitted(rows: Rows) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=4, max_iter=1000))
    return pipeline.fit([row["text"] for row in rows], [row["label"] for row in rows])


def write_models(data: Path, work: Path) -> None:
    """For each set, a TF-IDF pipeline, and a function that adds up its weights of a text's words."""
    import skops.io

    work.mkdir(parents=True, exist_ok=True)
    for name in (name for name in SETS if not (work / f"{name}.skops").exists()):
        vectorizer, linear = pipeline = fitted(all_rows(data, name)[: TRAINING_ROWS[name]])
        weights = [[0.0, *row] if len(row) == 1 else row for row in linear.coef_.T.tolist()]
        by_word = dict(zip(vectorizer.get_feature_names_out(), weights, strict=True))
        (work / f"{name}.json").write_text(json.dumps([linear.classes_.tolist(), by_word]))
        (work / f"{name}.py").write_text(FUNCTION)
        skops.io.dump(pipeline, work / f"{name}.skops")


@contextmanager
def serving(predict: Callable[[list[str]], Any]) -> Iterator[str]:
    """The address of a mock endpoint on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["inputs"]
            time.sleep(LATENCY)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(predict(texts).tolist()).encode())

        def log_message(self, *arguments: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def posted(url: str, texts: Sequence[str]) -> None:
    opener = build_opener(ProxyHandler({}))
    bodies = (json.dumps({"inputs": texts[start : start + BATCH]}).encode() for start in range(0, len(texts), BATCH))
    with ThreadPoolExecutor(CONNECTIONS) as threads:
        list(threads.map(lambda body: opener.open(url, body).read(), bodies))


@dataclass
class Model:
    given: Any  # What the function is given,
    named: str | None  # and the command.
    plain: Callable[[list[str]], Any] | None = None  # How one would call it without Feint.
    options: dict[str, Any] = field(default_factory=dict)


def model_of(case: Case, work: Path, size: int, stack: ExitStack) -> Model:
    stem = work / case.texts
    if case.model == "stubborn":
        Path("model.py").write_text(STUBBORN.format(classes=size if case.texts == "classes" else 2))
        return Model("model.py:predict", "model.py:predict", runpy.run_path("model.py")["predict"])
    if case.model in ("function", "endpoint"):
        file = runpy.run_path(f"{stem}.py")
        labels = {"labels": ",".join(file["LABELS"])}
        if case.model == "function":
            return Model(file["predict"], f"{stem}.py:predict", file["predict"], labels)
        url = stack.enter_context(serving(file["predict"]))
        limits = f"batch_size = {BATCH}\nconcurrency = {CONNECTIONS}\nmax_total_queries = 100000"
        Path("model.toml").write_text(f'url = "{url}"\n{limits}\n')
        return Model("model.toml", "model.toml", partial(posted, url), labels)
    if case.model == "pipeline":
        pipeline = resolve_name("skops.io:load")(f"{stem}.skops")
        return Model(pipeline, f"{stem}.skops", pipeline.predict_proba)
    if case.model == "transformer":
        pipeline = resolve_name("transformers:pipeline")("text-classification", TRANSFORMER, device="cpu")
        return Model(feint.load(TRANSFORMER), TRANSFORMER, partial(pipeline, batch_size=BATCH, truncation=True))
    return Model(feint.load(READER), READER) if case.model == "reader" else Model(case.model, case.model)


def call_of(case: Case, model: Model, rows: Rows) -> tuple[list[Any], dict[str, Any]]:
    """Write the input into the current folder. Returns the call's arguments and options."""
    Path(data := "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    options = {**model.options, **case.options}
    if case.command == "scan":
        options["budget"] *= len(rows)
    if case.command in ("check", "answer", "questions"):
        Path(data := "pages").mkdir()
        for number, row in enumerate(rows):
            Path(f"pages/{number}.md").write_text(row["text"], "utf-8")
    if case.command in ("replay", "report") and not Path("run").exists():
        feint.attack(model.given, data, attack="typo", out="run")
    return {
        "compare": ([model.given, model.given], {**options, "data": data}),
        "replay": (["run", model.given], options),
        "report": (["run"], options),
        "shield": ([], {**options, "vocabulary": data}),
        "answer": ([model.given], {**options, "context": sorted(Path(data).glob("*"))}),
        "questions": ([data], {**options, "limit": len(rows)}),
    }.get(case.command, ([data] if model.given is None else [model.given, data], options))


def seconds_of(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def seconds_of_python(*arguments: object) -> float:
    """A status of 1 is a verdict, and no fault."""
    started = time.perf_counter()
    ended = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if ended.returncode > 1:
        raise SystemExit(ended.stderr)
    return time.perf_counter() - started


@contextmanager
def watching(targets: Sequence[str]) -> Iterator[list[tuple[float, float, list[Any]]]]:
    """Yield the start, the end and the lists that were given to each call of these methods, outside another."""
    calls, inside = [], threading.local()

    def watched(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            if getattr(inside, "a_call", False):
                return method(*arguments, **options)
            inside.a_call, started = True, time.perf_counter()
            try:
                return method(*arguments, **options)
            finally:
                inside.a_call = False
                calls.append((started, time.perf_counter(), [one for one in arguments if isinstance(one, list)]))

        return call

    with ExitStack() as stack:
        for target in targets:
            stack.enter_context(patch(target.replace(":", "."), watched(resolve_name(target))))
        yield calls


def time_function(case: Case, model: Model, rows: Rows) -> dict[str, float]:
    arguments, options = call_of(case, model, rows)
    needs_torch = case.model in ("cnn", "reader") or case.command == "questions"
    library = LIBRARY_CALLS["torch"] if needs_torch else LIBRARY_CALLS["onnx"] if case.command == "check" else ()
    with watching(library or ["feint.tasks.classification.task:Classification.score"]) as calls:
        seconds = seconds_of(getattr(feint, case.command), *arguments, **options)
    if library:  # Calls in several threads overlap, and such time counts once.
        starts, ends = (sorted(call[side] for call in calls) for side in (0, 1))
        floor = sum(end - max(start, before) for start, end, before in zip(starts, ends, [0, *ends], strict=False))
        return {"seconds": seconds, "floor": floor}
    if case.command in ("fix", "harden"):
        return {"seconds": seconds, "floor": seconds_of(fitted, rows)}
    if model.plain is None or case.command == "report":  # All that must be done is to read the rows and write them.
        file = Path("run/results.jsonl" if model.plain else "rows.jsonl")
        return {"seconds": seconds, "floor": seconds_of(lambda: [json.dumps(json.loads(row)) for row in file.open()])}
    asked = [text for *_, lists in calls for texts in lists for text in texts] or [row["text"] for row in rows]
    some = sorted(random.Random(0).sample(asked, min(len(asked), 96 if case.model == "transformer" else 2048)), key=len)
    return {"seconds": seconds, "floor": seconds_of(model.plain, some) * len(asked) / len(some), "queries": len(asked)}


def time_command(case: Case, model: Model, rows: Rows) -> dict[str, float]:
    arguments, options = call_of(case, Model(model.named, model.named, options=model.options), rows)
    given = ((key, one) for key, value in options.items() for one in (value if isinstance(value, list) else [value]))
    flags = (f"--{key.replace('_', '-')}" + f"={value}" * (value is not True) for key, value in given)
    return {"command": seconds_of_python("-m", "feint", case.command, *arguments, *flags)}


def measure_here(case: Case, data: Path, work: Path, profiled: bool) -> dict[str, Any]:
    def timed(timer: Callable[..., dict[str, float]], size: int, skipped: int) -> dict[str, float]:
        with TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
            # Any other model is a file in this folder.
            model = loaded if case.model in ("pipeline", "transformer", "reader") else model_of(case, work, size, stack)
            return timer(case, model, rows_of(case, data, size, skipped))

    with TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
        loaded = model_of(case, work, case.size, stack)
    timed(time_function, case.size, 0)
    if profiled:
        with cProfile.Profile() as profile:
            print(timed(time_function, 10 * case.size, case.size))
        pstats.Stats(profile).sort_stats("cumtime").print_stats("feint/", 45).sort_stats("tottime").print_stats(20)
        return {}
    sizes = {"small": (case.size, case.size), "large": (10 * case.size, 2 * case.size)}
    figures = {name: timed(time_function, *size) for name, size in sizes.items()}
    peak_mb = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    for name in sizes if case.whole else ():
        figures[name] |= timed(time_command, *sizes[name])
    return {"size": case.size, **figures, "peak_mb": peak_mb}


def measure(case: Case, data: Path, work: Path) -> dict[str, Any]:
    command = [sys.executable, __file__, "--alone", case.name, data, work]
    ended = subprocess.run(command, capture_output=True, text=True)
    if ended.returncode:
        raise SystemExit(f"{case.name}: {ended.stderr}")
    return json.loads(ended.stdout.splitlines()[-1])


def start_up(data: Path) -> dict[str, float]:
    """The commands take turns, so that a busy machine slows them alike."""
    attack = ["attack", "model.py:predict", data / "sst2/test.txt", "--labels=0,1", "--attack=typo", "--limit=10"]
    commands = {"import torch": ["-c", "import torch"], "feint attack, ten rows": ["-m", "feint", *attack]}
    commands |= {f"feint {word}": ["-m", "feint", word] for word in ("--version", "--help", "list-attacks")}
    with TemporaryDirectory() as folder, chdir(folder):
        Path("model.py").write_text(ONE_LINE)
        turns = [[seconds_of_python(*command) for command in commands.values()] for _ in range(REPEATS)]
    return {"seconds": dict(zip(commands, map(median, zip(*turns, strict=True)), strict=True))}


def demo() -> dict[str, Any]:
    with TemporaryDirectory() as folder, chdir(folder):
        return {"seconds": {"feint demo": seconds_of_python("-m", "feint", "demo")}}


def row_of(name: str, result: dict[str, Any]) -> list[str]:
    small, large = result["small"], result["large"]
    times = (f"{small[key]:.2f} → {large[key]:.2f}" if key in small else "" for key in ("command", "seconds"))
    ratios = f"{large['seconds'] / small['seconds']:.1f}×", f"{large['seconds'] / large['floor']:,.1f}×"
    return [name, f"{result['size']:,}", *times, f"{large['floor']:.3f}", *ratios, f"{result['peak_mb']:.0f}"]


def main() -> None:
    cases = {case.name: case for case in CASES}
    if sys.argv[1:2] == ["--alone"]:
        print(json.dumps(measure_here(cases[sys.argv[2]], *map(Path, sys.argv[3:]), profiled=False)))
        return
    from common import cells_parser, print_table, some_cells  # It imports torch, which most cells do without.

    parser = cells_parser(__doc__)
    parser.add_argument("--profile", choices=cases, metavar="CELL", help="profile this cell's larger input instead")
    given = parser.parse_args()
    data, work = given.data.resolve(), given.work.resolve() / "paths"
    write_models(data, work)
    if given.profile:
        measure_here(cases[given.profile], data, work, profiled=True)
        return
    cells = {name: partial(measure, case, data, work) for name, case in cases.items()}
    whole = {"start-up": partial(start_up, data), "demo": demo}
    found = some_cells(given.results.resolve() / "paths", cells | whole, given.cells)
    headings = ["Path", "Size", "Command, s", "Function, s", "Floor, s", "Growth", "Against the floor", "Peak MB"]
    print_table(headings, (row_of(name, found[name]) for name in cases if name in found), "paths")
    seconds = {command: taken for name in whole if name in found for command, taken in found[name]["seconds"].items()}
    torch = seconds.get("import torch")
    rows = ([f"`{name}`", f"{taken:.2f}", f"{taken / torch:.2f}×" if torch else ""] for name, taken in seconds.items())
    print_table(["Whole command", "Seconds", "Against `import torch`"], rows, "paths-start-up")


if __name__ == "__main__":
    main()
