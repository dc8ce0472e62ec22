"""The settings of SPO, and the tuned method's numbers."""

from typing import Literal

from pydantic import Field

from islands.algorithms.core.settings import Count, Fraction, Positive, Range, Share, Table
from islands.algorithms.least_squares.tuning import LeastSquaresTuning
from islands.algorithms.presets import Presets


class SPOTuning(Table):
    allocation_weight: Positive = 1.5
    max_radius: Positive = 0.6
    log_contraction: Positive = 3.5  # after which a spiral starts over
    jump: Positive = 10.0  # a gain along one axis is a jump at so many times the last other gain
    jump_memory: Positive = 40.0  # evaluations for each axis, in which a jump fades
    jump_weight: Positive = 25.0  # added after a jump
    optimism: Positive = 0.5  # of a dip's depth across its bracket, by which it may be deeper
    separable_weight: Positive = 15.0  # added while the axes act separately, until they have...
    profile_points: Count = 50  # ...so many points each, on average
    lbfgs_weight: Positive = 70.0  # the most that is added while L-BFGS refines the centre
    lbfgs_dimension: Count = 20  # below this, a quadratic model comes cheaper than gradients
    min_win_rate: Share = 0.1  # L-BFGS wins a step if it gains faster than the other islands
    win_smoothing: Fraction = 0.3
    lbfgs_share: Share = 0.7  # of the points, for refining and hops; more by its added weight
    hop_sigma: Range = (0.03, 0.5)
    hop_horizon: Positive = 30.0  # a hop ends if so many of its steps would not reach the centre
    least_squares: LeastSquaresTuning = Field(default_factory=LeastSquaresTuning)


class SPOSettings(Presets):
    tuned_settings = pareto_settings = ("points", "rate", "sigma")

    points: int = Field(20, ge=2, le=100_000, description="m, the number of spirals")
    rule: Literal["periodic", "convergence", "stochastic"] = Field(
        "periodic", description="how the step rate is set"
    )
    iterations: int | None = Field(
        None, ge=1, description="k_max of the periodic rule; by default it fills the budget"
    )
    delta: float | None = Field(
        None, gt=0, lt=1, description="contraction; by default 1e-3 (periodic), 0.5 (convergence)"
    )
    rate: float = Field(0.9, gt=0, lt=1, description="mean step rate of the stochastic rule")
    sigma: float = Field(0.1, ge=0, le=0.5, description="how far that rate strays either way")
    tuning: SPOTuning = Field(default_factory=SPOTuning, description="the tuned numbers")
