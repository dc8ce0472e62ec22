"""Noise."""

from experiments.benchmarks.race import DEFAULT_RACE, Race

CONTESTANTS = ("islands", "cma", "cma-noise", "nevergrad", "optuna-cma")


def run(*, race: Race = DEFAULT_RACE) -> None:
    """BBOB with two kinds of noise, scored by the true value at the recommended point."""
    race.show("additive-noise", CONTESTANTS)
    race.show("relative-noise", CONTESTANTS)
