"""`feint.demo`."""

from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from feint.api.attack import attack
from feint.api.compare import compare
from feint.api.models import load
from feint.api.scan import scan
from feint.api.training import fix, harden
from feint.data.examples import read_examples
from feint.errors import FeintError
from feint.models.scikit_learn import fit, skops_io
from feint.options import catalogue as option
from feint.options.declaring import Option, public
from feint.progress import note
from feint.storage import PathLike, replacing

SCAN_BUDGET = 6000
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
READER = "distilbert/distilbert-base-cased-distilled-squad"
Out = Annotated[PathLike, Option("The folder for all that it writes.")]
Classifier = Annotated[str, Option("The sentiment classifier that is attacked where torch is installed.")]
Reader = Annotated[str, Option("The question-answering model that is shielded there.")]


@public
def demo(
    out: Out = "feint-demo", *, model: Classifier = CLASSIFIER, reader: Reader = READER, device: option.Device = "auto"
) -> dict[str, Any]:
    """Scan a small support router, fix it, and gate the fix, on model-written messages and with no download.

    Where torch is installed, it goes on to train a net by LexicalAT, to attack a hub model, and to put sentence
    selection in front of a reader.

    Returns:
        The result of each step, under `scan`, `fix` and `compare`; with torch also `harden`, `attack` and `shield`.
    """
    folder = Path(out)
    train, test, logs = (_sample(f"router-{part}.csv", folder) for part in ("train", "test", "logs"))
    router = _router(train, folder)
    note("== Scan a TF-IDF router, with its logs")
    scanned = scan(router, test, traffic=logs, train=train, budget=SCAN_BUDGET, out=folder / "scan")
    note("== Fix it")
    fixed = fix(router, train, traffic=logs, out=folder / "fixed")
    note("== Gate the fix, as CI would")
    limits = {"max_drop": 0.02, "max_clean_drop": 0.02}
    gated = compare(
        router, folder / "fixed", data=test, attack="signature,misspelling", out=folder / "compare", **limits
    )
    results = {
        "scan": {**scanned.summary, "out": str(scanned.folder)},
        "fix": fixed,
        "compare": {**gated, "out": str(folder / "compare")},
    }
    if find_spec("torch") is None:
        note("== The hub models and both papers' methods come with Feint's `torch` extra")
        return results
    return results | _with_torch(folder, model, reader, device)


def _with_torch(folder: Path, model: str, reader: str, device: str) -> dict[str, Any]:
    train, dev, test = (_sample(f"reviews-{part}.csv", folder) for part in ("train", "dev", "test"))
    note("== Train a small net against a learnt attacker (LexicalAT)")
    brief = {"epochs": 4, "warm_up_epochs": 1, "batch_size": 16, "check_rows": 16}
    results = {"harden": harden("cnn", train, dev=dev, method="lexicalat", out=folder / "net", device=device, **brief)}
    try:
        classifier, answerer = load(model, device=device), load(reader, device=device)
    except FeintError as error:
        if (model, reader) != (CLASSIFIER, READER):
            raise
        note(f"== The rest needs the Hugging Face hub: {error}")
        return results
    note(f"== Attack {model}")
    attacked = attack(classifier, test, out=folder / "attack", device=device)
    note(f"== Attack {reader} with distracting sentences, without and with sentence selection")
    questions = _sample("questions.json", folder)
    bare = attack(answerer, questions, tries=4, out=folder / "reader", device=device)
    selected = attack(answerer, questions, tries=4, selector="mix", out=folder / "selected", device=device)
    return results | {
        "attack": {**attacked.summary, "out": str(attacked.folder)},
        "shield": {**compare(bare, selected, out=folder / "shield"), "out": str(folder / "shield")},
    }


def _router(train: Path, folder: Path) -> Path:
    """The plainest model that a team might ship, as a file that the printed commands can name."""
    from sklearn.feature_extraction.text import TfidfVectorizer  # These are slow to import.
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    if not (path := folder / "router.skops").exists():
        rows = read_examples(train).examples
        router = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10))
        with replacing(path) as scratch:
            skops_io().dump(fit(router, [row.text for row in rows], [row.label for row in rows]), scratch)
    return path


def _sample(name: str, folder: Path) -> Path:
    """A copy of a built-in file, where the user can look at it."""
    path = folder / "data" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((files("feint") / "resources/demo" / name).read_bytes())
    return path
