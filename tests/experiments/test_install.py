"""The package as pip installs it, beside the dependencies that the tests already have."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for package in ("algorithms", "experiments", "islands"):
        shutil.copytree(ROOT / package, folder / package)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run(git + step, cwd=folder, check=True, capture_output=True)
    return folder


def install(source, monkeypatch):
    target = Path("site-packages").resolve()
    subprocess.run([*PIP, "install", *OFFLINE, "--target", target, source], check=True)
    monkeypatch.setenv("PYTHONPATH", str(target))
    Path("work").mkdir()
    monkeypatch.chdir("work")
    return target


def test_launch_from_a_wheel(repository, monkeypatch):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", "dist", repository], check=True)
    install(next(Path("dist").glob("*.whl")), monkeypatch)
    launch = [sys.executable, "-m", "experiments.launch", "--budget", "50", "--json"]
    result = json.loads(subprocess.run(launch, check=True, stdout=subprocess.PIPE).stdout)
    assert result["nfev"] == 50 and Path(result["run_dir"], "report.html").exists()


def test_the_command_from_a_git_url_among_modules_with_our_names(repository, monkeypatch):
    command = install(f"git+{repository.as_uri()}", monkeypatch) / "bin/islands"
    Path("algorithms.py").write_text("def square(x):\n    return float(x @ x)\n")
    os.mkdir("experiments")  # noqa: PTH102
    Path("experiments/offsets.py").write_text("OFFSET = 40\n")
    Path("model.py").write_text(
        "import algorithms\nfrom experiments.offsets import OFFSET\n"
        "def loss(x):\n    return algorithms.square(x) + OFFSET\n"
    )
    Path("fit.toml").write_text('objective = "model.py:loss"\nspace = [[-1, 1]]\nbudget = 30\n')
    for arguments in (["fit.toml"], ["--budget", "20", "--set", "tracking=false"]):
        done = subprocess.run(
            [command, "run", *arguments, "--json"], check=True, stdout=subprocess.PIPE
        )
        result = json.loads(done.stdout)
        assert result["success"] and (result["nfev"] == 20 or 40 <= result["fun"] < 41)
    assert Path("mlflow.db").exists()
