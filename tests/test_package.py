"""The built package, outside the checkout. To stay quick, it borrows this environment's libraries."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv

from conftest import ROOT, tiny_bert

DEMO = """
import sys
import feint.shields.selection, feint.shields.tagger, feint.attacks.swaps as models
from pathlib import Path
from feint.cli import main

assert Path(feint.__file__).is_relative_to(sys.prefix), feint.__file__
assert (feint.shields.selection.SHIPPED / "selector.safetensors").is_file()
assert (feint.shields.tagger.SHIPPED / "words.bin").is_file()
feint.shields.selection.SHIPPED = Path(sys.argv.pop(1))
models.MASKED_MODEL, models.ENTAILMENT_MODEL = (sys.argv.pop(1) for _ in range(2))
main()
"""


def run(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(
        [*map(str, command)], cwd=cwd, env=variables, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def installed(wanted, environment):
    """Install it in a new environment. Returns the package's files."""
    venv.create(environment)
    libraries = next(environment.glob("lib/*/site-packages"))
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed", "--no-compile"]
    run(environment / "bin/python", "-m", "pip", "install", *options, wanted, cwd=environment)
    assert "harden" in run(environment / "bin/feint", "--help", cwd=environment)
    return {
        path.relative_to(libraries): path.read_bytes()
        for path in libraries.glob("feint/**/*.*")
        if path.suffix != ".pyc"
    }


def test_git_installs_what_the_wheel_does_and_its_demo_runs(tmp_path, tiny_language_models, tiny_reader, tiny_selector):
    clone, python = tmp_path / "clone", tmp_path / "from-wheel/bin/python"
    shutil.copytree(ROOT / "src", clone / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, clone)
    for command in (
        "init",
        "-c core.compression=0 add .",
        "-c user.name=test -c user.email=test@example.com commit -m test",
    ):
        run("git", *command.split(), cwd=clone)
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=clone)
    from_wheel = installed(next(clone.glob("dist/*.whl")), tmp_path / "from-wheel")
    from_git = installed(f"git+{clone.as_uri()}", tmp_path / "from-git")
    assert [path for path in from_wheel | from_git if from_wheel.get(path) != from_git.get(path)] == []
    shutil.rmtree(clone)

    model = tiny_bert(tmp_path / "model", "BertForSequenceClassification", id2label={0: "negative", 1: "positive"})
    tiny = [tiny_selector, *tiny_language_models, "demo", "--model", model, "--reader", tiny_reader]
    result = json.loads(run(python, "-c", DEMO, *tiny, "--json", cwd=tmp_path))
    assert result["attack"]["examples"] == 60
    assert (tmp_path / "feint-demo/compare/report.html").is_file()
    assert (tmp_path / "feint-demo/shield/report.html").is_file()
