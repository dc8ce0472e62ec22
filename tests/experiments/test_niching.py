import numpy as np
import pytest

from experiments.benchmarks import niching
from experiments.problems.cec2013 import PROBLEMS, peaks
from islands.errors import InputError


def test_peaks_count_once_and_by_their_accuracy():
    problem = peaks(2)  # sin(5 pi x)^6
    exact, twin, rough, low = np.array([[0.1], [0.1001], [0.302], [0.55]])
    assert problem.found([exact, twin, low]) == 1
    assert problem.found([exact, rough]) == pytest.approx(1 + 2 / 5)


def test_the_suite_has_its_official_size():
    problems = [peaks(number) for number in PROBLEMS]
    assert sum(problem.budget for problem in problems) == 5_050_000
    assert sum(problem.count for problem in problems) == 447


def test_the_table_has_a_row_for_each_problem(capsys):
    niching.run(problems=(2, 4), seeds=(1,), share=0.03, workers=2)
    rows = [line.split()[1::2] for line in capsys.readouterr().out.splitlines() if "|" in line]
    assert [row[:3] for row in rows[2:]] == [[n, "1.000", "1.000"] for n in ("2", "4", "All")]


def test_an_unknown_problem_is_refused():
    with pytest.raises(InputError, match="1 to 20"):
        niching.run(problems=(21,))
