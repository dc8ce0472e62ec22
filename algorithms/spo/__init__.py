import numpy as np

from islands.algorithms.core import Algorithm, Task
from islands.algorithms.least_squares.search import MAX_DIMENSION, LeastSquaresSearch
from islands.algorithms.spo.paper import PaperSPO
from islands.algorithms.spo.pareto import ParetoSPO
from islands.algorithms.spo.settings import SPOSettings
from islands.algorithms.spo.tuned import TunedSPO


class SPO(SPOSettings):
    """Spiral Optimization: points turn about the best point so far and close in on it."""

    methods = ("SPO", PaperSPO, TunedSPO, ParetoSPO)

    def use_residuals(self, task: Task) -> bool:
        suitable = len(task.domain.ordered) > 0 and task.dimension <= MAX_DIMENSION
        return self.preset == "tuned" and suitable and not task.find_all and task.objectives == 1

    def start(self, task: Task, rng: np.random.Generator) -> Algorithm:
        if task.residuals:
            return LeastSquaresSearch(self.tuning.least_squares, task, rng)
        return super().start(task, rng)
