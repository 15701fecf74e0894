"""yoke::run_on, in programs that have initialised MPI themselves."""

import pytest
from launch import BIN, MPIRUN, execute


def numbers_of(*ranks):
    return [10**6 * rank + i for rank in ranks for i in range(1000 * rank)]


def said(case, ranks):
    """What each rank printed."""
    result = execute([*MPIRUN, "-np", str(ranks), BIN / "guest", case], timeout=120)
    assert (result.exit_code, result.stderr) == (0, "")
    lines = [line.split(": ", 1) for line in result.stdout.decode().splitlines()]
    return [[text for who, text in lines if who == str(rank)] for rank in range(ranks)]


@pytest.mark.parametrize(("program", "ranks"), [("embedded", 1), ("embedded_on_host", 3)])
def test_the_example_adds_up_what_its_ranks_hold(program, ranks):
    command = [*MPIRUN, "-np", str(ranks), BIN / program]
    result = execute(command, {"CUDA_VISIBLE_DEVICES": "", "CUDA_ON_HOST_DEVICES": "2"})
    mass = 100_000 * sum(range(1, ranks + 1))
    assert result.exit_code == 0, result.stderr
    assert result.stdout.decode().splitlines() == [
        f"step {step}: energy {mass * step**2 / 2:f}" for step in (1, 2, 3)
    ]


@pytest.mark.parametrize("ranks", [1, 3])
def test_each_of_many_calls_sees_the_data_as_it_is_then(ranks):
    numbers = numbers_of(*range(ranks))
    totals = [f"total {sum(numbers) + call * len(numbers)}" for call in range(20)]
    assert said("repeat", ranks)[0] == totals


def test_inputs_are_in_the_order_of_ranks():
    expected = 0
    for number in numbers_of(0, 1, 2, 3):
        expected = (31 * expected + 2 * number) % 2**64
    assert said("order", 4) == [[f"{expected} 0 1 2 3"], [], [], []]


def test_two_halves_run_side_by_side():
    even, odd = sum(numbers_of(0, 2)), sum(numbers_of(1, 3))
    assert said("split", 4) == [[f"total {even}"], [f"total {odd}"], [], []]


def test_the_programs_own_messages_and_error_handler_are_left_alone():
    total = f"total {sum(numbers_of(1, 2))}"
    assert said("traffic", 3) == [[total, "got 2, fatal"], ["got 0, fatal"], ["got 1, fatal"]]


def test_every_rank_gets_each_error_and_can_go_on():
    first, *others = said("fail", 3)
    assert first[0] == "out_of_range mine"
    assert first[5:] == [f"total {sum(numbers_of(1, 2))}"]
    for errors in others:
        assert errors[0].startswith("Error ") and "mine" in errors[0]
        assert errors[1:] == first[1:5]
    assert first[1].startswith("Error ") and "13" in first[1]
    assert first[2].startswith("InputError ") and "did you mean 'balance.policy'" in first[2]
    assert first[3].startswith("InputError ") and "MPI_COMM_NULL" in first[3]
    assert first[4].endswith("the number of inputs is 1 on rank 0, but 0 on rank 1")


def test_a_call_before_mpi_is_initialised_says_so():
    result = execute([BIN / "guest", "early"])
    assert result.exit_code == 3
    assert "MPI_Init" in result.stderr
