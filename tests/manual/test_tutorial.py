"""The tutorial's programs, against Python and NumPy."""

import numpy as np
import pytest
from launch import ALONE, run

LAYOUTS = [(ALONE, "cpu"), (3, "emulated"), (2, "cuda")]


def most_steps(limit):
    numbers = np.arange(1, limit + 1)
    steps = 0
    while (numbers := numbers[numbers > 1]).size:
        numbers = np.where(numbers % 2, 3 * numbers + 1, numbers // 2)
        steps += 1
    return steps


@pytest.mark.parametrize(("ranks", "devices"), LAYOUTS)
def test_collatz_finds_the_most_steps(ranks, devices):
    # The last number is the one that takes longest.
    assert most_steps(77031) > most_steps(77030)
    assert int(run("collatz", 77031, ranks=ranks, devices=devices).stdout) == most_steps(77031)


@pytest.mark.parametrize("args", [[], [""], ["-1"], ["1e6"], ["12345678901"], ["1", "2"]])
def test_collatz_refuses_what_is_no_limit(args):
    result = run("collatz", *args)
    assert result.exit_code == 2
    assert "usage: collatz LIMIT" in result.stderr


@pytest.mark.parametrize(("ranks", "devices"), LAYOUTS)
def test_logistic_fits_the_weights_and_writes_its_mistakes(tmp_path, ranks, devices):
    random = np.random.default_rng(1)
    points = random.normal(size=(2000, 2))
    labels = 0.5 + points @ [2, -1] + random.logistic(size=2000) > 0
    table = np.column_stack([points, labels])
    np.savetxt(tmp_path / "in.csv", table, "%.17g", ",", header="x,y,label", comments="")

    features = np.column_stack([np.ones(2000), points])
    weights = np.zeros(3)
    for _ in range(100):
        weights -= 2 * features.T @ (1 / (1 + np.exp(-features @ weights)) - labels) / 2000
    mistakes = table[(features @ weights > 0) != labels]

    output = tmp_path / "out.csv"
    result = run("logistic", tmp_path / "in.csv", output, ranks=ranks, devices=devices)
    printed_weights, printed_count = result.stdout.decode().splitlines()
    assert [float(word) for word in printed_weights.split()[1:]] == pytest.approx(weights, 1e-5)
    assert printed_count == f"{len(mistakes)} mistakes"
    assert output.read_text().startswith("x,y,label\n")
    assert np.array_equal(np.loadtxt(output, delimiter=",", skiprows=1), mistakes)


@pytest.mark.parametrize(
    ("rows", "exit_code", "message"),
    [("", 2, "has no rows"), ("1,2,1\n1,2,7\n", 1, "line 3"), ("1,two,1\n", 2, "line 2")],
)
def test_logistic_names_bad_input_and_writes_nothing(tmp_path, rows, exit_code, message):
    (tmp_path / "in.csv").write_text("x,y,label\n" + rows)
    result = run("logistic", tmp_path / "in.csv", tmp_path / "out.csv")
    assert result.exit_code == exit_code
    assert message in result.stderr
    assert not (tmp_path / "out.csv").exists()
