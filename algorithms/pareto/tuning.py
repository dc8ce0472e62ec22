"""The numbers of the search for a front."""

from islands.algorithms.core.settings import Count, Fraction, Positive, Range, Share, Table


class ParetoTuning(Table):
    # The model. Its radius is the root mean square distance of its near points.
    near_points: Count = 45  # and 2 more for each parameter
    far_points: Count = 25
    refit_share: Positive = 0.15  # by which the evaluations grow before the kernels are tuned anew
    refit_steps: Count = 8
    points_per_model: Fraction = 0.03  # as a share of the evaluations so far
    max_points_per_model: Count = 150
    # The search on the model
    exploration: Positive = 0.4  # scales the predicted deviation
    caution: Positive = 1.0  # deviations added to a forecast, and to a constraint in a descent
    candidates: Count = 100  # in a generation
    generations: Count = 2
    step: Range = (0.01, 1.0)  # of the trust radius
    tournament: Count = 4  # members, of which the one that adds most is searched around
    reach: Positive = 2.0  # in radii, from the model's centre
    trust: Range = (0.05, 1.5)  # in radii, from the nearest member
    success_rate: Fraction = 0.3  # the share of non-dominated results that keeps the trust radius
    trust_change: Positive = 0.3
    # BSO
    population: Count = 40
    ideas_per_point: Count = 20
    unscreened_share: Share = 0.4
    # SPO
    end_share: Share = 0.5  # of its descents, that go to an end of the front
    # MILSCA
    around_share: Share = 0.4  # of its models, that look past the clusters along the front
    outside_exploration: Positive = 1.0
    outside_share: Share = 0.15  # of the others, that look anywhere

    def quota(self, evaluations: int) -> int:
        """The points that one model chooses, which spreads its cost as a run grows."""
        return min(1 + int(self.points_per_model * evaluations), self.max_points_per_model)
