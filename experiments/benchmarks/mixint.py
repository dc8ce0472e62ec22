"""Integer parameters."""

from experiments.benchmarks.race import DEFAULT_RACE, Race

CONTESTANTS = ("islands", "cma", "cma-batch", "nevergrad", "optuna-cma")


def run(*, race: Race = DEFAULT_RACE) -> None:
    """Time to target on COCO's bbob-mixint."""
    race.show("mixint", CONTESTANTS)
