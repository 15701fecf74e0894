"""`yoke simulate` and `yoke tune` on scenarios."""

import re
import sys
import tomllib

import pytest
from launch import ALONE, BIN, ROOT, execute, run

sys.path.append(str(ROOT / "benchmarks"))
import scenario

SCENARIOS = ROOT / "benchmarks/scenarios"
MIXED = SCENARIOS / "mixed.toml"
# Any other scenario must reach 0.99.
LEAST_EFFICIENCY = {
    "weak-helpers": 0.98,
    "oversized": 0.98,
    "device-error": 0.98,
    "device-hang": 0.98,
    "slow-links": 0.98,
    "launch-cost": 0.97,
    "iterative": 0.97,
    "long-items": 0.96,
    "gpus-and-cpus": 0.95,
}


def simulate(*args, **how):
    return run("yoke", "simulate", *args, **how)


def printed(result, word):
    return re.search(rf"^{word} (\S+)", result.stdout.decode(), re.MULTILINE)[1]


def devices(result):
    return result.report["jobs"][0]["devices"]


@pytest.mark.parametrize("path", sorted(SCENARIOS.glob("*.toml")), ids=lambda path: path.stem)
def test_adaptive_counts_each_item_once_and_meets_its_target(path):
    expected = scenario.load(path)
    result = simulate(path)
    efficiency = expected.ideal_seconds() / result.report["seconds"]
    assert result.exit_code == 0
    assert int(printed(result, "checksum")) == expected.checksum()
    assert result.items_on("emulated") == expected.items * expected.iterations
    assert float(printed(result, "efficiency")) == pytest.approx(efficiency, abs=1e-4)
    assert len(result.stdout.splitlines()) < 25
    assert LEAST_EFFICIENCY.get(path.stem, 0.99) <= efficiency <= 1


@pytest.mark.parametrize("items", [0, 1, 5, 2**40 + 1])
def test_the_checksum_wraps_as_the_jobs_does(items):
    result = simulate(MIXED, settings=[f"workload.items={items}", "emulate=[{speed=1e10,count=3}]"])
    assert int(printed(result, "checksum")) == scenario.Scenario(items, 1, [], {}).checksum()


def test_a_seed_gives_the_same_bytes_and_another_does_not(tmp_path):
    def output(seed):
        report = tmp_path / "report.json"
        options = ["--noise", "0.1", "--seed", seed, "--yoke-report", report]
        return execute([BIN / "yoke", "simulate", MIXED, *options]).stdout, report.read_bytes()

    assert output("7") == output("7")
    assert output("7")[1] != output("8")[1]


def shape(value):
    if isinstance(value, dict):
        return {key: shape(entry) for key, entry in value.items()}
    return [shape(entry) for entry in value[:1]] if isinstance(value, list) else type(value)


def test_the_report_has_the_shape_of_a_real_one():
    path = SCENARIOS / "iterative.toml"
    settings = ["workload.iterations=2", "devices.streams=2"]
    real = run("yoke", "bench", path, settings=settings)
    simulated = simulate(path, settings=settings)
    for measured_only in ["start_up_seconds", "summary", "timeline"]:
        del real.report[measured_only]
    assert shape(simulated.report) == {**shape(real.report), "simulated": bool}
    assert simulated.stdout.startswith(b"Simulated")
    assert simulated.stdout.endswith(real.stdout)


def test_a_wide_device_with_long_items_uses_its_width():
    # One item takes it 4 s, and so do 20,000. All of them at full width take 1,000 s.
    settings = ["emulate=[{speed=5000, width=20000}]", "workload.items=5000000"]
    result = simulate(SCENARIOS / "mixed.toml", settings=settings)
    assert 1000 + 3 * 4 < result.report["seconds"] < 1000 + 10 * 4


def test_mpirun_changes_nothing():
    alone, launched = (simulate(MIXED, ranks=ranks) for ranks in (ALONE, 3))
    assert (launched.exit_code, launched.stdout, launched.report) == (0, alone.stdout, alone.report)


def test_no_profile_is_saved(tmp_path):
    assert simulate(MIXED, env={"XDG_CACHE_HOME": str(tmp_path)}).exit_code == 0
    assert list(tmp_path.iterdir()) == []


def test_a_scenario_may_be_a_pipe():
    piped = execute(["bash", "-c", '"$0" simulate <(cat "$1")', BIN / "yoke", MIXED])
    assert piped.stdout == simulate(MIXED).stdout


def test_ranks_are_the_files_or_taken_modulo():
    assert [device["rank"] for device in devices(simulate(MIXED))] == [0, 1, 2, 2]
    assert [device["rank"] for device in devices(simulate(MIXED, "--ranks", 2))] == [0, 0, 0, 1]
    assert simulate(MIXED, "--ranks", 1).report["jobs"][0]["messages"] == 0


def test_the_jobs_own_table_applies():
    result = simulate(MIXED, settings=["job.Bench.balance.policy=equal"])
    assert [device["items"] for device in devices(result)] == [412500] * 4
    assert (result.report["policy"], result.report["jobs"][0]["policy"]) == ("adaptive", "equal")
    assert result.report["seconds"] == pytest.approx(412500 / 62000, rel=0.01)


def test_device_keys_apply():
    names = [it["name"] for it in devices(simulate(MIXED, settings=["devices.exclude=model:k80"]))]
    assert names == ["v100", "p100"]
    one_stream = simulate(SCENARIOS / "oversized.toml", settings=["devices.streams=1"])
    assert one_stream.report["seconds"] == pytest.approx(2 * 1.7, rel=0.03)


def test_a_hang_costs_the_timeout_where_there_are_no_backups():
    settings = ["balance.policy=queue", "job.Bench.faults.task_timeout_seconds=50"]
    result = simulate(SCENARIOS / "device-hang.toml", settings=settings)
    assert result.report["seconds"] == pytest.approx(51, abs=0.2)


@pytest.mark.parametrize("command", ["simulate", "tune"])
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["emulate=[{speed=1e5,events=[{at=1,fault='error'}]}]"], "emulated error"),
        (["workload.item_bytes=2048", "devices.memory=1KiB"], "does not fit"),
    ],
)
def test_a_run_with_no_device_left_fails(command, settings, cause):
    result = run("yoke", command, MIXED, settings=settings)
    assert (result.exit_code, result.stdout) == (1, b"")
    assert "no device is left" in result.messages[-1]
    assert cause in result.report["error"]
    assert result.report["jobs"][0]["error"]


@pytest.mark.parametrize(
    ("args", "settings", "cause"),
    [
        ([], [], "FILE is required"),
        ([ROOT / "missing.toml"], [], "No such file"),
        ([ROOT], [], "Is a directory"),
        (["/dev/null"], [], "no scenario"),
        (["/dev/null"], ["workload.items=5"], "no [[emulate]] table"),
        ([MIXED, "--noise", "nan"], [], "--noise needs a number"),
        ([MIXED, "--seed", "-1"], [], "--seed needs a whole number"),
        ([MIXED, "--ranks", "0"], [], "--ranks needs a whole number"),
        ([MIXED, "--add", "v100=0"], [], "--add NAME=COUNT needs"),
        ([MIXED, "--add", "a100"], [], "no device is named 'a100'"),
        ([MIXED, "--drop", "*"], [], "leave no device"),
        ([MIXED, "--devices", "/dev/null"], [], "no [[emulate]] table"),
        ([MIXED], ["balance.polcy=equal"], "unknown key"),
        ([MIXED], ["emulate=[{speed=1,rank=99999999999}]"], "use --ranks"),
        ([MIXED], ["workload.iterations=1000000000000"], "jobs times devices, and the limit"),
        ([MIXED], ["workload.items=1000000000000000", "workload.item_bytes=1024"], "the limit"),
        ([MIXED], ["workload.items=10000000000", "workload.item_bytes=1048576"], "batches, and"),
        (
            [SCENARIOS / "large-cluster.toml"],
            ["balance.policy=queue", "balance.task_items=1"],
            "5.3e+10 tasks, and the limit",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(args, settings, cause):
    result = simulate(*args, settings=settings)
    assert (result.exit_code, result.stdout) == (2, b"")
    assert cause in result.messages[0]
    assert cause in result.report["error"]


def table_rows(result):
    lines = result.stdout.decode().split("\n\n")[1].splitlines()
    return [re.split(r"  +", line) for line in lines[1:]]


def test_tune_ranks_every_policy_and_keeps_a_default_that_is_good_enough():
    result = run("yoke", "tune", MIXED)
    rows = table_rows(result)
    seconds = [float(row[2]) for row in rows]
    assert seconds == sorted(seconds)
    policies = {"adaptive", "equal", "proportional", "weighted", "queue", "factoring"}
    assert {row[0] for row in rows} == policies
    assert b"Chose the default" in result.stdout
    config = tomllib.loads(result.stdout.decode().split("\n\n")[-1])
    assert config == {"balance": {"policy": "adaptive", "task_scale": 1}}


def test_the_tuned_config_loads_back_and_gives_the_tables_time(tmp_path):
    # With adaptive held to tiny tasks, knowing the speeds wins.
    path, config = tmp_path / "scenario.toml", tmp_path / "tuned.toml"
    path.write_text(
        "workload.items = 400\n"
        "balance = { min_task_seconds = 0, max_task_seconds = 0.0001 }\n"
        "job.Bench.balance.policy = 'equal'\n"
        "emulate = [{ name = 'a.b \"[x]=\\', speed = 30000, overhead_us = 200 },\n"
        "           { name = 'c', speed = 5000, overhead_us = 200, count = 2 }]\n"
    )
    tuned = run("yoke", "tune", path, "--noise", 0, "-o", config)
    best = table_rows(tuned)[0]
    assert (best[0], best[-1]) == ("weighted", "chosen")
    weights = tomllib.loads(config.read_text())["balance"]["weights"]
    assert weights == pytest.approx({'a.b "[x]=\\': 1, "c-*": 1 / 6}, rel=1e-4)
    again = simulate(path, "--yoke-config", config)
    assert again.report == tuned.report
    assert again.report["seconds"] == pytest.approx(float(best[2]), rel=1e-4)
    assert sorted(tmp_path.iterdir()) == [path, config]


def test_tune_says_what_it_skips():
    result = run("yoke", "tune", SCENARIOS / "large-cluster.toml", timeout=300)
    assert b"ran 1 of the 3 seeds" in result.stdout
    assert b"skipped:" in result.stdout
    assert len(table_rows(result)) > 1


def test_no_input_is_overwritten_and_a_failure_writes_no_config(tmp_path):
    path, link, config = tmp_path / "scenario.toml", tmp_path / "link", tmp_path / "tuned.toml"
    path.write_bytes(MIXED.read_bytes())
    link.symlink_to(path)
    config.write_text("# earlier")
    for args, cause in [
        (["tune", path, "-o", link], "would overwrite"),
        (["simulate", path, "--yoke-report", path], "would overwrite"),
        (["tune", path, "-o", tmp_path / "missing/tuned.toml"], "cannot write"),
        (["tune", path, "-o", config, "--drop", "*"], "leave no device"),
    ]:
        result = execute([BIN / "yoke", *args])
        assert result.exit_code == 2
        assert cause in result.stderr
    assert path.read_bytes() == MIXED.read_bytes()
    assert config.read_text() == "# earlier"
