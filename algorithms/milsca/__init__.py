from islands.algorithms.milsca.paper import PaperMILSCA
from islands.algorithms.milsca.pareto import ParetoMILSCA
from islands.algorithms.milsca.settings import MILSCASettings
from islands.algorithms.milsca.tuned import TunedMILSCA


class MILSCA(MILSCASettings):
    """Fill the box, keep the best points, cluster them, and search in and around the clusters."""

    methods = ("MILSCA", PaperMILSCA, TunedMILSCA, ParetoMILSCA)
