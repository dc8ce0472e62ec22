"""nevergrad and Optuna, asked for a point whenever a worker is free, and told each axis's kind."""

from typing import Any

import numpy as np

from experiments.benchmarks.harness import PeerHarness
from islands.algorithms.core.domain import Floats


def ngopt(harness: PeerHarness) -> None:
    import nevergrad as ng

    # Its model step calls float() on an array of length 1, which numpy 2.4 refuses.
    vars(ng.optimization.metamodel)["float"] = lambda number: np.asarray(number, float).item()
    if harness.space.discrete:
        axes = [ng.p.Scalar(lower=a, upper=b) for a, b in np.c_[harness.low, harness.high]]
        for axis in harness.space.discrete:
            whole = ng.p.Scalar(lower=axis.low, upper=axis.high).set_integer_casting()
            axes[axis.axis] = whole if axis.ordered else ng.p.Choice(range(axis.high + 1))
        space = ng.p.Tuple(*axes)
    else:
        space = ng.p.Array(shape=(harness.dimension,), lower=harness.low, upper=harness.high)
    space.random_state.seed(harness.draw_seed())
    space.function.deterministic = not harness.noisy
    search = ng.optimizers.NGOpt(space, budget=harness.trial.budget, num_workers=harness.workers)
    harness.recommend = lambda: np.array(search.recommend().value, dtype=float)

    def ask() -> tuple[Any, Floats]:
        candidate = search.ask()
        return candidate, np.array(candidate.value, dtype=float)

    harness.without_barrier(ask, search.tell)


def optuna_cma(harness: PeerHarness) -> None:
    from optuna.samplers import CmaEsSampler

    sampler = CmaEsSampler(
        seed=harness.draw_seed(),
        with_margin=bool(harness.space.discrete),
        warn_independent_sampling=False,
    )
    _study(harness, sampler, takes_constraints=False)


def optuna_tpe(harness: PeerHarness) -> None:
    from optuna.samplers import TPESampler

    options: dict[str, Any] = {
        "multivariate": True,
        "constant_liar": True,
        "group": bool(harness.space.conditions),
    }
    _study(harness, TPESampler(seed=harness.draw_seed(), **options))


def optuna_gp(harness: PeerHarness) -> None:
    from optuna.samplers import GPSampler

    _study(harness, GPSampler(seed=harness.draw_seed()))


def random_search(harness: PeerHarness) -> None:
    harness.with_constraints(lambda: (None, harness.random_points(1)[0]), lambda *_: None)


def _study(harness: PeerHarness, sampler: Any, takes_constraints: bool = True) -> None:
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    axes: list[Any] = list(map(FloatDistribution, harness.low, harness.high))
    for axis in harness.space.discrete:
        axes[axis.axis] = (
            IntDistribution(axis.low, axis.high)
            if axis.ordered
            else CategoricalDistribution(range(axis.high + 1))
        )
    named = {f"x{axis}": distribution for axis, distribution in enumerate(axes)}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    count = len(harness.problem.front.names) if harness.problem.front else 1
    study = optuna.create_study(sampler=sampler, directions=["minimize"] * count)

    def ask_in_a_tree() -> tuple[Any, Floats]:
        """A trial draws only the parameters of its own branches, as Optuna's users write it."""
        trial, x = study.ask(), np.full(len(axes), np.nan)
        conditions = {axis: (parent, cell) for axis, parent, cell in harness.space.conditions}
        for axis, (name, distribution) in enumerate(named.items()):
            if axis not in conditions or x[conditions[axis][0]] == conditions[axis][1]:
                x[axis] = trial._suggest(name, distribution)
        return trial, np.where(np.isnan(x), harness.low, x)

    def ask() -> tuple[Any, Floats]:
        if harness.space.conditions:
            return ask_in_a_tree()
        trial = study.ask(named)
        params = trial.params
        return trial, np.array([params[name] for name in named], dtype=float)

    def tell(trial: Any, value: Any, constraints: list[float]) -> None:
        for number, constraint in enumerate(constraints):
            trial.set_constraint(str(number), constraint)
        study.tell(trial, np.ravel(value).tolist())

    if takes_constraints:
        harness.with_constraints(ask, tell)
    else:
        harness.without_barrier(ask, lambda trial, cost: tell(trial, cost, []))
