"""Search methods that minimize over the unit cube, driven through ask and tell."""

from algorithms.bso import BSO
from algorithms.contract import Algorithm, Optimum, Replacement, Settings, Task
from algorithms.cube import Discrete
from algorithms.milsca import MILSCA
from algorithms.results import Results
from algorithms.spo import SPO
from algorithms.staged import Staged

REGISTRY: dict[str, type[Settings]] = {"bso": BSO, "spo": SPO, "milsca": MILSCA}

__all__ = [
    "BSO",
    "MILSCA",
    "REGISTRY",
    "SPO",
    "Algorithm",
    "Discrete",
    "Optimum",
    "Replacement",
    "Results",
    "Settings",
    "Staged",
    "Task",
]
