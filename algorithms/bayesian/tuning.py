"""The numbers of the Bayesian search. (a, b) stands for a + b d."""

from pydantic import Field

from islands.algorithms.core.settings import Count, Fraction, Positive, Range, Share, Table


class BayesianTuning(Table):
    # When it is used
    max_dimension: int = Field(40, ge=0, le=100)  # 0 turns it off
    max_workers: Count = 24
    max_evaluations: Range = (100.0, 60.0)  # (a, b)
    evaluations: Range = (70.0, 17.0)  # (a, b): the most under noise, or to be given
    patience: Range = (8.0, 2.0)  # (a, b) local steps in which the best point stays put
    patience_share: Share = 0.12  # of all its steps so far, added to those
    tolerance: Fraction = 3e-4  # a shorter move does not count
    # The trust region
    design_step: Fraction = 0.15
    guess_step: Fraction = 0.05  # around a given point
    max_radius: Fraction = 0.4
    noisy_radius: Fraction = 0.15  # the least
    failures: Range = (4.0, 0.7)  # (a, b) that halve the radius
    resolution: Share = 0.2  # of the radius: nearer to a known point, a gain must be likely
    # Global steps
    global_gains: Range = (1e-4, 3e-2)  # as local gains fall through this range, they take over
    global_steps: Range = (20.0, 1.0)  # (a, b) in a row without a gain above that range
    global_radius: Range = (0.1, 0.6)
    global_spacing: Fraction = 0.03
    # The model
    points_per_dimension: Count = 10
    points: tuple[Count, Count] = (30, 120)
    refit_share: Fraction = 0.15  # of the points are new before the kernel is tuned again
    drift: Share = 0.3  # of the way from the metric's prior mean to its fit, at each refit
    refit_steps: Count = 8
    exploration: Positive = 0.8  # a factor on the deviation in the expected improvement
    candidates: Count = 100  # in each of three rounds
