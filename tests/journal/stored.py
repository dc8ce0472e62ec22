"""The problems of the stored runs. Run as a script, it stores them in the present format.

python tests/journal/stored.py tests/journal/format-N NAME...
"""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np

import islands

BOX = [(-3, 3)] * 2
MIXED = {
    "rate": islands.Float(1e-3, 1, log=True),
    "stages": islands.Int(1, 6),
    "solver": islands.Choice(["rk45", "bdf"]),
    "gain": 2.0,
}
RNG = np.random.default_rng(0)


def fixture_objective(p):
    if p["rate"] > 0.5:
        raise ValueError("diverged")
    value = p["gain"] * p["stages"] - (np.log10(p["rate"]) + 2) ** 2 - (p["solver"] == "bdf")
    return {"value": value, "constraints": [p["stages"] - 4], "mass": 3 * p["stages"]}


def wells(x):
    return (x[0] ** 2 - 1) ** 2 + x[1] ** 2


def noisy(x):
    return x @ x + 0.1 * RNG.normal()


def constrained(x):
    return {"value": x @ x, "constraints": {"sag": 1 - x[0], "heat": x[1] - 2}, "mesh": "fine"}


def trade_off(p):
    if p["rate"] > 0.5:
        raise ValueError("diverged")
    speed = None if p["stages"] > 4 else p["gain"] * p["rate"] / p["stages"]
    error = p["rate"] ** p["stages"] * (2 - (p["solver"] == "bdf"))
    return {"speed": speed, "error": error, "constraints": {"memory": p["stages"] - 4}}


FRONT = {
    "objectives": {"speed": "maximize", "error": "minimize"},
    "initial": [
        (
            {"rate": 0.5, "stages": 1, "solver": "bdf"},
            {"speed": 1, "error": 0.5, "constraints": {"memory": -3}},
        )
    ],
}
# The function, objective, space and settings.
RUNS = {
    "mixed": (islands.maximize, fixture_objective, MIXED, {"budget": 40}),
    "finished": (islands.minimize, wells, BOX, {"budget": 25, "workers": 1}),
    "killed": (islands.minimize, wells, BOX, {"budget": 100}),
    "noisy": (islands.minimize, noisy, BOX, {"budget": 60, "noisy": True}),
    "constrained": (islands.minimize, constrained, BOX, {"budget": 30}),
    "all": (islands.minimize, wells, BOX, {"budget": 250, "find": "all"}),
    "front": (islands.minimize, trade_off, MIXED, FRONT | {"budget": 40}),
}
QUIET = {"seed": 1, "tracking": False, "progress": False}


def run(name, folder, **changes):
    function, objective, space, settings = RUNS[name]
    clock = islands.Simulated(np.random.default_rng(0).lognormal)
    usual = QUIET | {"workers": 4, "backend": clock, "run_dir": folder}
    return function(objective, space, **usual | settings | changes)


def store(name, folder):
    if name == "study":
        study = islands.Study(BOX, run_dir=folder, **QUIET)
        for _ in range(3):
            study.tell_all((trial.id, constrained(trial.x)) for trial in study.ask(6)[1:])
    elif name != "killed":
        run(name, folder, budget=RUNS[name][3]["budget"] // 2)
        run(name, folder)
    elif os.fork():
        os.wait()
    else:
        run(name, folder, callback=lambda p: p.nfev == 30 and os.kill(os.getpid(), signal.SIGKILL))
    result = islands.load(folder)
    (folder / "result.json").write_text(json.dumps(result.summary() | {"run_dir": None}, indent=1))
    result.history.drop(columns="traceback").to_csv(folder / "history.csv")
    for lock in folder.glob("*.lock"):
        lock.unlink()


if __name__ == "__main__":
    for name in sys.argv[2:]:
        shutil.rmtree(folder := Path(sys.argv[1], name), ignore_errors=True)
        store(name, folder)
