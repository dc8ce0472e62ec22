"""A setting is used or refused."""

import numpy as np
import pytest
from pydantic import ValidationError

from islands.algorithms import BSO, MILSCA, SPO
from islands.errors import InputError
from tests.algorithms.driver import rastrigin, start
from tests.support import inline


@pytest.mark.parametrize(
    ("settings", "given"), [(BSO, {"slope": 5}), (SPO, {"rule": "stochastic"}), (MILSCA, {"c1": 1})]
)
def test_a_setting_of_the_paper_is_refused(settings, given):
    with pytest.raises(ValidationError, match="add preset='paper'"):
        settings(**given)
    settings(preset="paper", **given)


def test_the_paper_refuses_a_tuned_number():
    with pytest.raises(ValidationError, match="drop preset='paper'"):
        BSO(preset="paper", tuning={"memory": 3})


@pytest.mark.parametrize(
    ("given", "find"),
    [
        (BSO(clusters=2), "all"),
        (SPO(tuning={"jump": 3}), "all"),
        ({"name": "milsca", "cuts": 1}, "all"),
        (SPO(niching={"rel_ftol": 0.1}), "best"),
        (BSO(pareto={"population": 9}), "best"),
    ],
)
def test_a_setting_that_the_run_would_ignore_is_refused(given, find):
    with pytest.raises(InputError, match=rf"algorithms\.1\.\w+ has no effect with find = '{find}'"):
        inline(budget=10, find=find, algorithms=["bso", given])


def test_find_all_takes_the_settings_of_a_published_method():
    assert inline(budget=10, find="all", algorithms=[BSO(preset="paper", clusters=2)]).nfev == 10


@pytest.mark.parametrize("tuning", [{"cmaes": {"dampin": 1}}, {"promoted": 2}])
def test_a_wrong_tuned_number_is_named(tuning):
    with pytest.raises(InputError, match=r"algorithms\.0\.tuning\.(cmaes\.dampin|promoted)"):
        inline(budget=10, algorithms=[{"name": "milsca", "tuning": tuning}])


def test_only_the_changed_tuned_numbers_are_recorded():
    assert MILSCA().model_dump(exclude_defaults=True) == {}
    dumped = MILSCA(tuning={"cmaes": {"damping": 1}}).model_dump(mode="json")
    assert dumped["tuning"] == {"cmaes": {"damping": 1}}
    assert "niching" not in dumped


CHANGES = {
    BSO: {
        "population": 10,
        "clusters": 2,
        "p_one": 0.1,
        "p_one_center": 1.0,
        "p_two_center": 1.0,
        "seeding": "k-means++",
        "pca": 1,
        "tuning": {"memory": 2},
    },
    SPO: {"points": 3, "rate": 0.5, "sigma": 0.3, "tuning": {"hop_sigma": (0.1, 0.2)}},
    MILSCA: {
        "sample": 40,
        "level": "mean",
        "cuts": 0,
        "rank_weight": 0.9,
        "tuning": {"cmaes": {"damping": 1}},
        "niching": {"first_sample": 5},
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("settings", CHANGES)
def test_every_other_setting_changes_the_search(settings):
    def points(find_all, **given):
        return start(settings(**given), rastrigin, 3, find_all=find_all).run(2500, batch=16).points

    usual = points(False)
    assert set(settings.tuned_settings) < set(CHANGES[settings])
    for name, value in CHANGES[settings].items():
        find_all = name == "niching"
        assert not np.array_equal(
            points(True) if find_all else usual, points(find_all, **{name: value})
        ), name
