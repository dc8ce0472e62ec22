"""Other optimizers, each set up to make the most of the workers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from experiments.benchmarks.harness import PeerHarness
from experiments.benchmarks.peers import (
    frameworks,
    least_squares,
    model_based,
    multiobjective,
    populations,
    pycma,
    slsqp,
)


class Peer(NamedTuple):
    package: str
    run: Callable[[PeerHarness], None]


PEERS = {
    "cma": Peer("cma", pycma.without_barrier),
    "cma-batch": Peer("cma", pycma.in_batches),
    "cma-noise": Peer("cma", pycma.with_noise_handler),
    "lq-cma": Peer("cma", pycma.with_model),
    "slsqp": Peer("scipy", slsqp.restarted),
    "dfols": Peer("DFO-LS", least_squares.dfols),
    "least-squares": Peer("scipy", least_squares.trust_region_reflective),
    "scipy-de": Peer("scipy", populations.differential_evolution),
    "jso": Peer("minionpy", partial(populations.shrinking, "jSO")),
    "arrde": Peer("minionpy", partial(populations.shrinking, "ARRDE")),
    "l-srtde": Peer("minionpy", partial(populations.shrinking, "LSRTDE")),
    "pygmo": Peer("pygmo", populations.archipelago),
    "mealpy-bso": Peer("mealpy", populations.brain_storm),
    "nevergrad": Peer("nevergrad", frameworks.ngopt),
    "optuna-cma": Peer("optuna", frameworks.optuna_cma),
    "optuna-tpe": Peer("optuna", frameworks.optuna_tpe),
    "optuna-gp": Peer("optuna", frameworks.optuna_gp),
    "cobyqa": Peer("scipy", model_based.cobyqa),
    "pybads": Peer("pybads", model_based.bads),
    "dycors": Peer("pySOT", model_based.dycors),
    "nsga2": Peer("pymoo", multiobjective.nsga2),
    "sms-emoa": Peer("pymoo", multiobjective.sms_emoa),
    "mo-cma-es": Peer("moocore", multiobjective.mo_cma_es),
    "random": Peer("numpy", frameworks.random_search),
}
