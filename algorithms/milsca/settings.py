"""The settings of MILSCA, and the tuned method's numbers."""

from typing import Literal

from pydantic import Field

from islands.algorithms.bayesian.tuning import BayesianTuning
from islands.algorithms.core.settings import Count, Fraction, Positive, Range, Share, Table
from islands.algorithms.local.tuning import CMAESTuning
from islands.algorithms.presets import Presets


class MILSCATuning(Table):
    bayesian: BayesianTuning = Field(default_factory=BayesianTuning)
    cmaes: CMAESTuning = Field(default_factory=CMAESTuning)
    allocation_weight: Positive = 5.0
    converging_allocation_weight: Positive = 30.0  # while the incumbent run converges
    opening_allocation_weight: Positive = 200.0  # during the Bayesian search
    converging_weight: Positive = 2.5  # of the incumbent run, beside 1 for all the others
    stagnating_weight: Positive = 0.7  # the same, once it no longer converges
    max_populations_alone: Count = 8  # with more in flight, other runs start beside the first
    # Restarts
    ipop_sigma: Positive = 0.2
    warm_sigma: Positive = 0.1
    cluster_sigma: Range = (0.02, 0.08)
    centre_sigma: Range = (0.01, 0.05)
    migrant_sigma: Range = (1e-6, 0.03)
    population_growth: Positive = 2.0
    small_population: Positive = 0.7  # times the usual one
    max_small_runs: Count = 12
    centre_share: Share = 0.8  # of the small runs, while other islands' centres are unexplored
    centre_distance: Positive = 0.1  # from all earlier runs, as a root mean square over the axes
    sample_per_restart: Count = 12  # fresh uniform points, for each of the first ten dimensions
    clusters: Count = 6
    # Stopping. (a, b) stands for a + b d^2 generations of warm-up, and a + b d to the first rung.
    warm_up: Range = (55.0, 1.3)
    contraction: Fraction = 0.05  # of a converging run's spread, in half the warm-up
    smooth_trust: Share = 0.6  # with this much trust in its model, a slow run is in a curved valley
    margin: Positive = 4.0  # spreads above the best, from which a run cannot catch up
    incumbent_margin: Positive = 30.0
    first_rung: Range = (2.4, 0.6)
    promoted: Fraction = 0.3  # 1 / eta


class MILSCASettings(Presets):
    tuned_settings = ("sample", "level", "cuts", "rank_weight")

    sample: int | None = Field(
        None, ge=2, le=100_000, description="first points; by default 1,000, or fewer to fit"
    )
    level: Literal["median", "mean"] = Field("median", description="where a level set cuts")
    cuts: int = Field(5, ge=0, le=50, description="level sets taken of the first sample")
    swarm_iterations: int = Field(5, ge=1, description="iterations of a local search")
    inertia: float = Field(0.7, ge=0, le=1, description="w, the share of velocity that is kept")
    c1: float = Field(2.0, ge=0, le=4, description="pull toward a particle's own best")
    c2: float = Field(0.7, ge=0, le=4, description="pull toward the swarm's best")
    affinity_width: float | None = Field(
        None, ge=1e-9, description="as a share of the range; by default from the points' spacing"
    )
    max_clusters: int = Field(30, ge=1, le=1_000, description="only the best so many are kept")
    rank_weight: float = Field(0.3, gt=0, lt=1, description="a: rank i weighs a (1 - a)^(i - 1)")
    fill: int = Field(100, ge=1, le=100_000, description="points shared among clusters in a round")
    min_fill: int = Field(4, ge=1, le=1_000, description="m0, the fewest that a cluster gets")
    elite_share: float = Field(0.3, gt=0, le=1, description="clusters that are searched around")
    offset: float = Field(0.2, gt=0, le=1, description="how far around, as a share of the range")
    outside: int = Field(30, ge=2, le=100_000, description="population of the genetic algorithm")
    generations: int = Field(3, ge=0, description="generations of the genetic algorithm")
    rounds: int = Field(30, ge=1, description="repeats of steps 5 to 7 before a restart")
    tuning: MILSCATuning = Field(default_factory=MILSCATuning, description="the tuned numbers")
