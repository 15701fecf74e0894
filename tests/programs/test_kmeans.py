import csv
import os
from pathlib import Path

import numpy as np
import pytest
from awkward_points import AWKWARD_POINTS
from launch import BIN, DEVICE_KINDS, RANK_COUNTS, ROOT, execute, run

TABLES = Path(os.environ.get("YOKE_TABLES", ROOT.parent / "shared/data/tables"))


def lloyd(points, k, iterations):
    points = points.astype(np.float64).reshape(len(points), -1)
    centres = points[:k].copy()
    for _ in range(iterations):
        nearest = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)
        for centre in np.unique(nearest):
            centres[centre] = points[nearest == centre].mean(axis=0)
    return centres


def check(tmp_path, points, k, iterations, **how):
    np.save(tmp_path / "points.npy", points)
    return check_file([tmp_path / "points.npy"], points, k, iterations, **how)


def check_file(args, points, k, iterations, notices=(), **how):
    result = run("kmeans", *args, "--k", k, "--iterations", iterations, **how)
    assert (result.exit_code, result.messages) == (0, [*notices])
    printed = [line.split(b",") for line in result.stdout.splitlines()]
    np.testing.assert_allclose(np.array(printed, float), lloyd(points, k, iterations), rtol=1e-8)
    assert sum(job["name"].startswith("Lloyd") for job in result.report["jobs"]) == iterations
    return result


def cloud(rows, columns):
    return np.random.default_rng(rows + columns).normal(100, 30, (rows, columns))


@pytest.mark.parametrize("devices", DEVICE_KINDS)
@pytest.mark.parametrize("ranks", RANK_COUNTS)
def test_agrees_with_a_plain_lloyd_loop(tmp_path, ranks, devices):
    points = cloud(8000, 5).astype(np.float32)
    result = check(tmp_path, points, 19, 4, ranks=ranks, devices=devices)
    assert result.items_on(devices) == 4 * 8000


@pytest.mark.parametrize("devices", ["cpu", "emulated", "cuda"])
def test_the_simple_one_agrees_with_a_plain_lloyd_loop(tmp_path, devices):
    points = cloud(3000, 20).astype(np.float32)
    np.save(tmp_path / "points.npy", points)
    result = run("simple_kmeans", tmp_path / "points.npy", 70, 3, "-", ranks=2, devices=devices)
    assert (result.exit_code, result.messages) == (0, [])
    printed = np.array(result.stdout.split(), float).reshape(70, 20)
    np.testing.assert_allclose(printed, lloyd(points, 70, 3), rtol=1e-12)


@pytest.mark.parametrize("devices", ["cpu", "cuda"])
@pytest.mark.parametrize("columns", [1, 16, 700])
def test_any_number_of_columns(tmp_path, columns, devices):
    check(tmp_path, cloud(500, columns), 10, 3, devices=devices)


@pytest.mark.parametrize("devices", ["cpu", "cuda"])
@pytest.mark.parametrize("k", [1, 3, 16, 70])
def test_any_k(tmp_path, k, devices):
    check(tmp_path, cloud(301, 4).astype(np.float32), k, 2, devices=devices)


@pytest.mark.parametrize("devices", ["cpu", "cuda"])
@pytest.mark.parametrize("name", AWKWARD_POINTS)
def test_float_never_decides_a_close_call(tmp_path, name, devices):
    check(tmp_path, AWKWARD_POINTS[name], 21, 1 if name == "ties" else 3, devices=devices)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_squares_that_leave_a_double_tie_as_in_the_plain_loop(tmp_path, scale):
    with np.errstate(over="ignore"):
        check(tmp_path, cloud(100, 3) * scale, 5, 2)


@pytest.mark.parametrize("devices", ["cpu", "cuda"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_late_value_that_is_not_finite_is_named(tmp_path, value, devices):
    points = cloud(100, 3).astype(np.float32)
    points[77, 2] = value
    np.save(tmp_path / "points.npy", points)
    result = run("kmeans", tmp_path / "points.npy", "--k", 5, "--iterations", 1, devices=devices)
    assert (result.exit_code, result.stdout, len(result.messages)) == (2, b"", 1)
    assert "a NaN or an infinity in column 2" in result.messages[0]


@pytest.mark.parametrize(
    "points",
    [
        np.asfortranarray(cloud(300, 3)),
        cloud(300, 3).astype(">f4"),
        (cloud(300, 3) * 100).astype(np.int16),
        cloud(300, 1).ravel(),
    ],
)
def test_arrays_as_numpy_saves_them(tmp_path, points):
    check(tmp_path, points, 4, 2)


def test_an_empty_cluster_keeps_its_centre(tmp_path):
    result = check(tmp_path, np.array([[1.0, 0], [1, 0], [0, 1 / 3]]), 2, 1)
    assert result.stdout == b"0.666666667,0.111111111\n1,0\n"


def test_no_passes_print_the_first_rows(tmp_path):
    check(tmp_path, cloud(5, 2), 5, 0)


@pytest.mark.parametrize(("ranks", "devices"), [(0, "cpu"), (2, "cuda"), (5, "emulated")])
def test_csv_columns_are_read_by_name(tmp_path, ranks, devices):
    points = cloud(4000, 2)
    with open(tmp_path / "points", "w", newline="", encoding="utf-8-sig") as file:
        rows = [
            [str(y).replace(".", ","), 'a "b";\n1;2', str(x).replace(".", ",")] for x, y in points
        ]
        csv.writer(file, delimiter=";").writerows([["Points"], [], [" Y", "note", "X"], *rows])
    args = ["--columns", "x,y", tmp_path / "points"]
    notice = f"yoke: '{args[-1]}' line 3 starts the table; passing over the row above it"
    check_file(args, points, 7, 3, [notice], ranks=ranks, devices=devices)


@pytest.mark.parametrize(
    ("text", "cause", "flags"),
    [
        ("a;b\n1,000;2\n3;4\n", "line 2: '1,000' in column 'a'", ["--decimal", ","]),
        ("1\t2\n3\t4\n", "could be a header or data", ["--header-line", "0"]),
        ("a,b;c\n1,2;5\n3,4;5\n", "the delimiter could be", ["--delimiter", ";"]),
    ],
)
def test_an_ambiguous_csv_names_the_flag_that_settles_it(tmp_path, text, cause, flags):
    path = tmp_path / "points.csv"
    path.write_text(text)
    result = run("kmeans", path, "--k", 1, "--iterations", 1)
    assert (result.exit_code, result.stdout, len(result.messages)) == (2, b"", 1)
    assert cause in result.messages[0]
    assert flags[0] in result.messages[0]
    points = [[1.2, 5], [3.4, 5]] if "--delimiter" in flags else [[1, 2], [3, 4]]
    check_file([path, *flags], np.array(points), 1, 1)


@pytest.mark.parametrize(
    ("last_row", "k", "cause"),
    [
        ("3,", 1, "line 50002: column 'b' is empty"),
        ("3,nan", 1, "a NaN or an infinity in column 'b'"),
        ("3,4", 50002, "has 50001 rows of 2 numbers, which is too few"),
    ],
)
def test_csv_points_that_cannot_be_used_are_named(tmp_path, last_row, k, cause):
    (tmp_path / "points.csv").write_text("a,b\n" + "1,2\n" * 50000 + last_row)
    result = run("kmeans", tmp_path / "points.csv", "--k", k, "--iterations", 1, ranks=2)
    assert (result.exit_code, result.stdout, len(result.messages)) == (2, b"", 1)
    assert cause in result.messages[0]


@pytest.mark.parametrize("devices", ["cpu", "cuda"])
@pytest.mark.parametrize(("ranks", "name"), [(1, "zipcodes"), (2, "airports"), (5, "airports")])
def test_real_tables_agree_with_a_plain_lloyd_loop(ranks, name, devices):
    path = TABLES / f"{name}.csv"
    if not path.exists():
        pytest.skip(f"there is no {path}; YOKE_TABLES names its folder")
    with open(path, newline="") as file:
        points = np.array(
            [[row["latitude"], row["longitude"]] for row in csv.DictReader(file)], float
        )
    check_file(
        [path, "--columns", "latitude,longitude"], points, 8, 5, ranks=ranks, devices=devices
    )


# The last model does not fit in shared memory.
@pytest.mark.parametrize(("rows", "columns", "k"), [(3000, 16, 20), (1100, 7, 3), (300, 60, 17)])
def test_the_cuda_baseline_agrees_as_far_as_floats_can(tmp_path, rows, columns, k):
    path = tmp_path / "points.npy"
    assert execute([BIN / "make_input", "points", path, str(rows), str(columns)]).exit_code == 0
    result = execute([BIN / "kmeans_baseline_on_host", path, str(k), "3"])
    printed = [line.split(b",") for line in result.stdout.splitlines()]
    np.testing.assert_allclose(np.array(printed, float), lloyd(np.load(path), k, 3), atol=2e-5)


@pytest.mark.parametrize("devices", DEVICE_KINDS)
@pytest.mark.parametrize(("ranks", "policy"), [(0, "shortest"), (2, "fair"), (3, "fifo")])
def test_a_sweep_equals_separate_runs(tmp_path, ranks, policy, devices):
    points = cloud(3000, 3)
    np.save(tmp_path / "points.npy", points)
    args = [tmp_path / "points.npy", "--k", "17,2-5,3", "--iterations", 3]
    result = run("sweep", *args, ranks=ranks, devices=devices, settings=[f"share.policy={policy}"])
    assert (result.exit_code, result.messages) == (0, [])
    expected = [
        [k, ((points[:, None] - lloyd(points, k, 3)) ** 2).sum(axis=2).min(axis=1).sum()]
        for k in (2, 3, 4, 5, 17)
    ]
    printed = np.loadtxt(result.stdout.splitlines(), delimiter=",", skiprows=1)
    np.testing.assert_allclose(printed, expected, rtol=1e-8)


@pytest.mark.parametrize("ks", ["0", "3-2", "2,", "2-", "x", "1-4000000000", "2;3"])
def test_a_sweep_refuses_a_bad_list(ks):
    result = run("sweep", "points.npy", "--k", ks, "--iterations", 1)
    assert result.exit_code == 2
    assert f"as in 2-8,16, not '{ks}'" in result.stderr
