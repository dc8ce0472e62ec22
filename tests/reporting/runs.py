"""Runs to report on."""

import math

import numpy as np

import islands
from tests.support import inline, simulated

HOSTILE = "<script>document.title='owned'</script>"
SPACE = {
    "rate": islands.Float(1e-4, 1, log=True),
    "stages": islands.Int(1, 8),
    "$\\kind$": islands.Choice(["=1+1", HOSTILE, "'quoted", None]),
}
LONG_NAMES = [f"heat_exchanger_secondary_tube_diameter_{n:02}" for n in range(29)] + ["温度"]


def design(p):
    if p["rate"] > 0.2:
        raise ValueError(f"<img src=x onerror=alert(1)> diverged at t = {p['rate']}")
    cost = (math.log10(p["rate"]) + 2) ** 2 - p["stages"] - (p["$\\kind$"] == HOSTILE)
    return {"value": -cost, "constraints": [p["rate"] - 0.1], "@mass": p["stages"]}


def a_run():
    """Resumed, maximized, with failures, and with names that are code."""
    simulated(design, SPACE, budget=150, workers=6, maximize=True, run_dir="run")
    return simulated(design, SPACE, budget=400, workers=6, maximize=True, run_dir="run")


def designed(objective, space, points, **settings):
    """A run of exactly these points, whatever the search would do."""
    return inline(objective, space, initial=list(points), budget=len(points), **settings)


def thirty_long_names():
    def loss(p):
        return 5 + 0.5 ** np.arange(30)[::-1] @ (np.array([*p.values()]) - 1) ** 2

    rows = np.random.default_rng(0).uniform(-5, 5, (150, 30))
    points = [dict(zip(LONG_NAMES, row, strict=True)) for row in rows]
    return designed(loss, dict.fromkeys(LONG_NAMES, (-5, 5)), points)


def a_front(count):
    """On a sphere, where the last parameter is 0.5. The first objective is maximized."""

    def sphere(x):
        cos, sin = np.cos(x[:-1] * np.pi / 2), np.sin(x[:-1] * np.pi / 2)
        f = (1 + 9 * (x[-1] - 0.5) ** 2) * np.append(sin, 1) * np.append(1, cos.cumprod())
        return [-f[0], *f[1:]]

    points = np.random.default_rng(0).random((120, count))
    points[:80, -1] = 0.5
    directions = {f"f{n}": "minimize" if n else "maximize" for n in range(count)}
    return designed(sphere, [(0, 1)] * count, points.tolist(), objectives=directions)
