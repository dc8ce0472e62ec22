"""Search methods that minimize over the unit cube, driven through ask and tell."""

from algorithms.contract import Algorithm, Optimum, Replacement, Settings, Task
from algorithms.cube import Discrete
from algorithms.results import Results

__all__ = ["Algorithm", "Discrete", "Optimum", "Replacement", "Results", "Settings", "Task"]
