"""The settings of BSO, and the tuned method's numbers."""

import numpy as np
from pydantic import Field

from islands.algorithms.core import Floats, Ints
from islands.algorithms.core.clustering import Seeding, kmeans, principal_components
from islands.algorithms.core.settings import Count, Fraction, Positive, Share, Table
from islands.algorithms.presets import Presets


class BSOTuning(Table):
    allocation_weight: Positive = 1.5
    first_length: Positive = 100.0  # of a run, in evaluations for each parameter
    length_growth: Positive = 2.0  # at each restart
    length_per_member: Positive = 15.0  # times sqrt(d), which sets the first population
    min_population: Count = 20  # or half the island's workers, if that is more
    last_population: Count = 10  # or d, or half its points in flight
    exploration: Share = 0.55  # of a run, with crowding and no migrants
    exploring_crossover: Share = 0.7  # the least CR meanwhile
    margin: Positive = 10.0  # spreads above the best, from which a run cannot catch up
    p: Fraction = 0.3  # the share of a cluster, or of the population, that counts as p-best
    memory: Count = 6  # H, the length of the success history
    redraw_rate: Share = 0.3  # trial vectors that redraw a discrete axis
    candidates: Count = 6  # bred for each trial vector that is evaluated
    recent_points: Count = 160  # join the population as the RBF's data
    clustering_interval: Count = 4  # generations
    patience: Count = 40  # generations without a better median, before a restart
    flat_patience: Count = 10  # the same, once half the members are as good as the best


class BSOSettings(Presets):
    tuned_settings = pareto_settings = (
        "population",
        "clusters",
        "p_one",
        "p_one_center",
        "p_two_center",
        "seeding",
        "pca",
    )

    population: int | None = Field(
        None,
        ge=2,
        le=10_000,
        description="first parents; by default 50 as published, or to fit the run",
    )
    ideas: int = Field(25, ge=1, le=100_000, description="new points in a generation")
    clusters: int = Field(5, ge=1, le=1_000, description="the k of k-means")
    p_replace: float = Field(0.1, ge=0, le=1, description="chance that an idea shifts a centre")
    p_one: float = Field(0.5, ge=0, le=1, description="chance of one cluster rather than two")
    p_one_center: float = Field(0.3, ge=0, le=1, description="chance of one cluster's centre")
    p_two_center: float = Field(0.2, ge=0, le=1, description="chance of two clusters' centres")
    slope: float = Field(20.0, ge=0.5, description="k: a larger one shrinks the steps more gently")
    generations: int | None = Field(
        None, ge=1, description="length of the step schedule; by default it fills the budget"
    )
    seeding: Seeding = Field("random", description="how k-means picks its first means")
    pca: int | None = Field(None, ge=1, description="cluster on this many principal components")
    tuning: BSOTuning = Field(default_factory=BSOTuning, description="the tuned numbers")

    def cluster(self, points: Floats, rng: np.random.Generator) -> Ints:
        """A label for each point."""
        view = principal_components(points, self.pca) if self.pca else points
        return kmeans(view, self.clusters, rng, self.seeding)
