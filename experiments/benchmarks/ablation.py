"""What each part of the default archipelago earns."""

import numpy as np

from experiments.benchmarks.contest import Count, Names
from experiments.benchmarks.ours import VARIANTS
from experiments.benchmarks.race import DEFAULT_RACE, Race
from experiments.benchmarks.real import trials_of
from experiments.benchmarks.scores import print_table, score_curves
from experiments.problems import REAL

CONTESTANTS = tuple(name for name in VARIANTS if name != "resumed")


def run(*, problems: Names = tuple(REAL), repeats: Count = 5, race: Race = DEFAULT_RACE) -> None:
    """Final scores of islands' variants, on BBOB and the real problems, which weigh the same.

    Parameters
    ----------
    problems
        The real problems.
    repeats
        Runs of each real problem.
    """
    bbob = [trial for dimension in race.dimensions for trial in race.trials("bbob", dimension)]
    trials = bbob + [trial for name in problems for trial in trials_of(name, repeats)]
    curves = score_curves(trials, race.run(trials, CONTESTANTS))
    rows, detail = [], []
    for name, curve in curves.items():
        on_bbob, on_real = np.split(curve[:, -1], [len(bbob)])
        means = on_bbob.mean(), on_real.mean()
        rows.append([name, *(f"{mean:.3f}" for mean in (*means, np.mean(means)))])
        detail.append([name, *(f"{mean:.3f}" for mean in on_real.reshape(-1, repeats).mean(1))])
    title = f"Score at T: {len(bbob)} runs on BBOB, {len(trials) - len(bbob)} on real problems"
    print_table(title, ["Variant", "BBOB", "Real", "Together"], rows)
    print_table("By real problem", ["Variant", *problems], detail)
