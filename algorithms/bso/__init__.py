from islands.algorithms.bso.paper import PaperBSO
from islands.algorithms.bso.pareto import ParetoBSO
from islands.algorithms.bso.settings import BSOSettings
from islands.algorithms.bso.tuned import TunedBSO


class BSO(BSOSettings):
    """Brain Storm Optimization: new ideas come from one or two clusters of the population."""

    methods = ("BSO", PaperBSO, TunedBSO, ParetoBSO)
