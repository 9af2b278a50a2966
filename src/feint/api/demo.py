"""`feint.demo`."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from feint.api import options
from feint.api.attack import attack
from feint.api.compare import compare
from feint.api.harden import harden
from feint.api.load import load
from feint.progress import note
from feint.storage import PathLike


def demo(
    out: PathLike = options.DEMO_FOLDER,
    *,
    model: str = options.DEMO_MODEL,
    reader: str = options.DEMO_READER,
    device: str = "auto",
) -> dict[str, Any]:
    """Attack, harden and compare a classifier, then shield a reader, on a small model-labelled sample."""
    folder = Path(out)
    train, dev, test = (_sample(f"reviews-{split}.csv", folder) for split in ("train", "dev", "test"))
    note(f"== Attack {model}")
    before = attack(model, test, out=folder / "before", device=device)
    note("== Harden it")
    training = harden(
        model, train, dev=dev, out=folder / "hardened", epochs=2, batch_size=16, check_rows=16, device=device
    )
    note("== Attack the hardened model afresh, and compare")
    after = attack(folder / "hardened", test, out=folder / "after", device=device)
    comparison = compare(before, after, out=folder / "compare")
    note(f"== Attack {reader} with distracting sentences, without and with the shield")
    questions, loaded = _sample("questions.json", folder), load(reader, device=device)
    bare = attack(loaded, questions, tries=4, out=folder / "reader", device=device)
    shielded = attack(loaded, questions, tries=4, shield=True, out=folder / "shielded", device=device)
    return {
        "attack": {**before.summary, "out": str(before.folder)},
        "harden": training,
        "compare": {**comparison, "out": str(folder / "compare")},
        "shield": {**compare(bare, shielded, out=folder / "shield"), "out": str(folder / "shield")},
    }


def _sample(name: str, folder: Path) -> Path:
    """A copy of a built-in file, where the user can look at it."""
    path = folder / "data" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((files("feint") / "resources/demo" / name).read_bytes())
    return path
