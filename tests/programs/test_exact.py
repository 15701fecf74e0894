"""kmeans --exact and groupby --exact print correctly rounded sums, on any schedule."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from launch import ALONE, run

POLICIES = ["adaptive", "equal", "proportional", "queue", "factoring"]
LAYOUTS = [(ALONE, "cpu"), (2, "cuda"), (3, "emulated"), (5, "cpu")]
OVER_NCCL = "nccl.min_bytes=1"


def settings_for(setting):
    # NCCL is passed over while a GPU is behind a backup of its task, as on a busy machine.
    return [setting, "balance.backups=false"] if setting == OVER_NCCL else [setting]


def with_fault(fault):
    events = f"[{{at=0.01,fault='{fault}'}}]"
    return f"emulate=[{{speed=1e5}}, {{rank=1,speed=2e5,events={events}}}, {{rank=2,speed=5e4}}]"


SCHEDULES = [
    *(
        (ranks, devices, f"balance.policy={policy}")
        for (ranks, devices), policy in itertools.product(LAYOUTS, POLICIES)
    ),
    (ALONE, "cuda", OVER_NCCL),
    (3, "cpu", with_fault("error")),
    (3, "cpu", with_fault("hang")),
]


def cancelling(rng, count, sizes):
    """A third are small, and the rest come in opposite pairs of these sizes."""
    large = rng.uniform(1, 2, count // 3) * rng.choice(sizes, count // 3)
    return rng.permutation(np.concatenate([large, -large, rng.normal(0, 1, count // 3)]))


def exact_lloyd(points, k, iterations):
    centres = points[:k].copy()
    for _ in range(iterations):
        nearest = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)
        for centre in np.unique(nearest):
            members = points[nearest == centre]
            centres[centre] = [math.fsum(column) / len(members) for column in members.T]
    return "".join(",".join(f"{x:.9g}" for x in row) + "\n" for row in centres).encode()


@pytest.fixture(scope="module")
def points(tmp_path_factory):
    # The far points are equally far from all centres, so they cancel in the first cluster.
    rng = np.random.default_rng(6)
    cloud = rng.normal(0, 1, (6004, 9))
    cloud[4:, 0] = cancelling(rng, 6000, [1e20, 1e30])
    path = tmp_path_factory.mktemp("exact") / "points.npy"
    np.save(path, cloud.astype(np.float32))
    return path, exact_lloyd(np.load(path).astype(np.float64), 4, 3)


@pytest.mark.parametrize(("ranks", "devices", "setting"), SCHEDULES)
def test_kmeans_prints_the_same_bytes(points, ranks, devices, setting):
    path, expected = points
    command = ("kmeans", path, "--k=4", "--iterations=3", "--exact")
    result = run(*command, ranks=ranks, devices=devices, settings=settings_for(setting))
    assert (result.exit_code, result.stdout) == (0, expected)
    first_job = result.report["jobs"][0]
    if setting == OVER_NCCL:
        assert first_job["bytes_moved"]["nccl"] > 0
    if "fault" in setting:
        assert result.report["jobs"][-1]["devices"][1]["items"] == 0


def test_plain_sums_go_wrong_on_those_points(points):
    path, expected = points
    result = run("kmeans", path, "--k=4", "--iterations=3")
    assert result.exit_code == 0
    assert result.stdout != expected


@pytest.mark.parametrize(
    ("ranks", "devices", "setting"),
    [*SCHEDULES[:20:5], (ALONE, "cuda", OVER_NCCL), (2, "cpu", "shuffle.memory=1KiB")],
)
def test_groupby_rounds_each_sum_once(tmp_path, ranks, devices, setting):
    rng = np.random.default_rng(6)
    groups = {f"k{i:02}": cancelling(rng, 90, [1e-300, 1e9, 1e300]).tolist() for i in range(50)}
    groups |= {"u": [5e-324, 1e-310], "w": [1e308, 1e308, -1e308], "z": [-0.0, 0.0, -0.0]}
    lines = [f"{key},{value!r}\n" for key, values in groups.items() for value in values]
    (tmp_path / "t.csv").write_text("k,v\n" + "".join(rng.permutation(lines)))

    command = ("groupby", tmp_path / "t.csv", "--key=k", "--value=v", "--exact")
    settings = [*settings_for(setting), "devices.gpu_operators=always"]
    result = run(*command, ranks=ranks, devices=devices, settings=settings)
    assert result.exit_code == 0, result.stderr
    rows = [line.split(",") for line in result.stdout.decode().splitlines()[1:]]
    assert [(key, *map(float, numbers)) for key, *numbers in rows] == [
        (key, len(values), float(sum(map(Fraction, values))), min(values), max(values))
        for key, values in groups.items()
    ]
    assert rows[-1] == ["z", "3", "0", "0", "0"]
    if setting == OVER_NCCL:
        assert result.report["jobs"][0]["bytes_moved"]["nccl"] > 0
