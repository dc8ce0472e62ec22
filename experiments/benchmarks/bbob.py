"""The main suite."""

from experiments.benchmarks.race import DEFAULT_RACE, Race

CONTESTANTS = ("islands", "cma", "cma-batch", "lq-cma", "slsqp", "scipy-de", "pygmo", "mealpy-bso")


def run(*, race: Race = DEFAULT_RACE) -> None:
    """Time to target on the 24 BBOB functions."""
    race.show("bbob", CONTESTANTS)
