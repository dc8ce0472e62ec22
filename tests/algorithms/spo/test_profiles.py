import numpy as np
import pytest

from islands.algorithms.spo.profiles import AxisProfiles

CENTRE = np.array([0.1, 0.5])


def with_a_dip(bottom):
    """At 0.7 on the first axis."""
    profiles, t = AxisProfiles(np.arange(2), optimism=0.5), np.array([0.6, 0.74, 0.85])
    profiles.add(np.zeros(3, int), t, bottom + 100 * (t - 0.7) ** 2)
    return profiles


def test_a_step_goes_once_to_the_bottom_of_a_bracketed_dip():
    profiles = with_a_dip(-0.1)
    axes, coordinates = profiles.steps(CENTRE, 5)
    assert axes.tolist() == [0] and coordinates == pytest.approx([0.7])
    profiles.add(np.array([0]), np.array([0.3]), np.array([9.0]))
    assert not len(profiles.steps(CENTRE, 5)[0])


def test_a_dip_that_lies_too_high_gets_no_step():
    assert not len(with_a_dip(5.0).steps(CENTRE, 5)[0])


@pytest.mark.parametrize(("moved", "steps"), [([0.1, 0.9], 1), ([0.3, 0.5], 0)])
def test_a_profile_outlasts_only_moves_along_other_axes(moved, steps):
    profiles = with_a_dip(-0.1)
    profiles.move(CENTRE, np.array(moved))
    assert len(profiles.steps(np.array(moved), 5)[0]) == steps
