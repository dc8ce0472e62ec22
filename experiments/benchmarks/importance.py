"""`result.importance` against known indices, and `result.ranges()` against a direct scan."""

from typing import Any

import numpy as np

import islands
from experiments.benchmarks.runner import Count, Numbers
from experiments.benchmarks.scores import print_table
from experiments.problems import hymod, sensitivity
from islands.algorithms.core.domain import Floats, Mask
from islands.analysis.diagnosis import RunAnalysis
from islands.analysis.importance import Importance

OPTIONS: dict[str, Any] = {
    "backend": "inline",
    "run_dir": False,
    "tracking": False,
    "progress": False,
}
EVALUATIONS = 50  # for each parameter
CLEAR_RATIO, CLEAR_GAP = 1.25, 0.01  # by which two indices must differ to have an order
VERDICTS = RIGHT, UNSURE, WRONG, CANNOT_TELL = (
    "Right order",
    "Wrong, said unsure",
    "Wrong",
    "Cannot tell",
)


def indices(*, repeats: Count = 5) -> None:
    """Importance after 50 evaluations for each parameter, of which the last is idle."""
    rows = []
    for name, known in (sensitivity.TUNING | sensitivity.HELD_OUT).items():
        truth, budget = known.importance(), EVALUATIONS * len(known.box)
        runs = (
            islands.minimize(known.formula, known.box, budget=budget, seed=seed, **OPTIONS)
            for seed in range(repeats)
        )
        found = [RunAnalysis(result).importances["value"] for result in runs]
        verdicts = [verdict(own, truth) for own in found]
        told = np.array([[*own.shares.values()] for own in found if own.model])
        told = told.reshape(-1, len(truth))
        worst = (np.abs(told - truth).max(initial=0), told[:, -1].max(initial=0))
        rows.append([name + " (held out)" * (name in sensitivity.HELD_OUT)])
        rows[-1] += [*(str(verdicts.count(v)) for v in VERDICTS), *(f"{w:.1%}" for w in worst)]
    header = ["Function", *VERDICTS, "Worst error", "Idle, at most"]
    print_table(f"{repeats} runs each", header, rows)


def verdict(found: Importance, truth: Floats) -> str:
    if not found.model:
        return CANNOT_TELL
    shares = np.array([*found.shares.values()])
    if ranks_rightly(shares, truth):
        return RIGHT
    low, high = np.transpose([*found.intervals.values()])
    return WRONG if (high[:, None] < low)[clearly_ahead(truth)].any() else UNSURE


def ranks_rightly(shares: Floats, truth: Floats) -> bool:
    return bool((shares[:, None] > shares)[clearly_ahead(truth)].all())


def clearly_ahead(truth: Floats) -> Mask:
    return truth[:, None] > CLEAR_RATIO * truth + CLEAR_GAP


def ranges(*, budgets: Numbers = (250, 1000), repeats: Count = 5) -> None:
    """On HYMOD, each end's error as a share of the scanned range's width."""
    rows = []
    for name, objective in (("RMSE", hymod.rmse), ("residuals", hymod.fit)):
        for budget in budgets:
            runs = (
                islands.minimize(objective, hymod.SPACE, budget=budget, seed=seed, **OPTIONS)
                for seed in range(repeats)
            )
            errors = np.ravel([range_errors(result) for result in runs])
            figures = [f"{share:.1%}" for share in np.nanquantile(errors, [0.5, 0.9, 1])]
            rows.append(
                [name, f"{budget:,}", f"{np.isfinite(errors).sum()} of {len(errors)}", *figures]
            )
    header = ["Returns", "Budget", "Ends told", "Median error", "90th percentile", "Worst"]
    print_table("Within 1% of the best RMSE", header, rows)


def range_errors(result: islands.Result) -> Floats:
    from scipy.optimize import brentq

    best: Any = result.x

    def excess(value: float, name: str) -> float:
        return hymod.rmse(best | {name: value}) - 1.01 * result.fun

    scanned = [
        [
            end if excess(end, name) <= 0 else brentq(excess, best[name], end, (name,))
            for end in ends
        ]
        for name, ends in hymod.SPACE.items()
    ]
    return np.abs(result.ranges()[["low", "high"]].to_numpy() - scanned) / np.diff(scanned)
