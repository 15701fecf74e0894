import json

import numpy as np
import pytest
from launch import ALONE, DEVICE_KINDS, ROOT, run

CONFIG = ("--yoke-config", ROOT / "examples/mapreduce/own_policy.toml")


def primes_below(limit):
    is_prime = np.arange(limit) >= 2
    for number in range(2, int(limit**0.5) + 1):
        is_prime[number * number :: number] = False
    return np.count_nonzero(is_prime)


@pytest.mark.parametrize("devices", DEVICE_KINDS)
@pytest.mark.parametrize("ranks", [ALONE, 3])
def test_a_program_runs_under_the_policy_that_it_registers(ranks, devices):
    result = run("own_policy", *CONFIG, ranks=ranks, devices=devices)
    assert int(result.stdout) == primes_below(1_000_000)
    assert result.report["jobs"][0]["policy"] == "guided"
    assert result.messages == []


def test_the_example_policy_outgrows_a_large_fixed_cost():
    result = run("own_policy", *CONFIG, settings=["emulate=[{speed=1e7, overhead_us=20000}]"])
    assert result.report["jobs"][0]["devices"][0]["tasks"] < 100


def test_an_unknown_policy_is_answered_with_the_registered_ones_too():
    result = run("own_policy", settings=["balance.policy=guide"])
    assert result.exit_code == 2
    assert "factoring, guided, not 'guide'" in result.stderr


def test_profiles_land_in_the_users_cache_as_json(tmp_path):
    result = run("own_policy", ranks=2, devices="emulated", env={"XDG_CACHE_HOME": str(tmp_path)})
    (path,) = (tmp_path / "yoke/profiles").iterdir()
    saved = json.loads(path.read_text())
    assert (saved["format"], saved["job"]) == (1, "CountPrimes")
    reported = {
        device["model"]: device["items_per_second"]
        for device in result.report["jobs"][0]["devices"]
        if device["items_per_second"] > 0
    }
    assert {device["model"]: device["items_per_second"] for device in saved["devices"]} == reported
