"""yoke doctor, with pretend GPUs and planted faults."""

import os
import re
import subprocess

import pytest
from hosts import namespace_hosts
from launch import BIN, MPIRUN, execute

DOCTOR = [BIN / "yoke_on_host", "doctor"]


def doctor(*settings, launcher=(), gpus=2, **faults):
    env = {f"CUDA_ON_HOST_{name}": value for name, value in faults.items()}
    command = [*launcher, *DOCTOR, *(f"--yoke-set={setting}" for setting in settings)]
    result = execute(command, {"CUDA_ON_HOST_DEVICES": str(gpus), **env})
    return result, result.stdout.decode()


def status_of(check, text):
    return re.findall(rf"^  (\w+) +{check} ", text, re.M)


@pytest.mark.parametrize("launcher", [[], [*MPIRUN, "-np", "2"]])
def test_a_sound_node_passes(launcher):
    result, text = doctor(launcher=launcher)
    assert result.exit_code == 0
    assert "CUDA 13.0, 2 GPUs" in text
    assert status_of("kernels", text) == status_of("nccl", text) == ["ok"]
    assert status_of("jobs", text) == ["ok"]
    assert text.splitlines()[-1].startswith("1 node: 0 problems, ")


def test_a_gpu_with_no_kernel_image_is_a_problem_with_a_fix():
    result, text = doctor(launcher=[*MPIRUN, "-np", "2"], REMOVE_KERNEL_IMAGE="1")
    assert result.exit_code == 1
    assert re.search(
        r"0000:02:00.0: this program has no sm_\d+ code\n +fix: add \d+ to CMAKE", text
    )


@pytest.mark.parametrize(
    ("emptied", "forms", "launcher"),
    [
        (
            "BoundJob",
            "value,dense,dense rows,keyed,text splitting,user's reducer,transform,group",
            [*MPIRUN, "-np", "2"],
        ),
        ("TextScan", "text splitting", []),
        ("SortKeyCells", "sort", []),
        ("JoinIndex", "join", []),
        ("MixRows", "tiles", []),
    ],
)
def test_the_gpu_and_the_forms_that_go_wrong_are_named(emptied, forms, launcher):
    result, text = doctor(launcher=launcher, EMPTY_KERNELS=f"{emptied}:1")
    assert result.exit_code == 1
    wrong = re.findall(r"problem +jobs +.* at (\S+): the '(.+?)' job ", text)
    assert wrong == [("0000:02:00.0", form) for form in forms.split(",")]
    assert 'fix: add "uuid:GPU-' in text


def test_a_crash_is_blamed_on_its_gpu_and_form_alone():
    result, text = doctor(CRASH_KERNEL="1:0")
    assert (result.exit_code, status_of("jobs", text)) == (1, ["problem"])
    assert re.search(r"0000:01:00.0: the 'value' job fails: .*CUDA error 700", text)


def test_a_missing_nccl_is_a_warning_and_only_where_it_would_serve():
    result, text = doctor("nccl.library=/no/libnccl.so")
    assert (result.exit_code, status_of("nccl", text)) == (0, ["warning"])
    assert "fix: install NCCL" in text
    assert status_of("nccl", doctor("nccl.library=/no/libnccl.so", gpus=1)[1]) == ["ok"]


def test_too_few_gpus_are_a_problem():
    result, text = doctor("devices.min_gpus=3")
    assert result.exit_code == 1
    assert "asks for 3, and 2 opened" in text


def test_spill_folders_are_tried(tmp_path):
    result, text = doctor(f"shuffle.spill_dir={tmp_path}/\x1bnone")
    assert (result.exit_code, status_of("spill", text)) == (1, ["problem"])
    assert r"\x1bnone" in text
    assert "lies in memory" in doctor("shuffle.spill_dir=/dev/shm")[1]
    doctor(f"shuffle.spill_dir={tmp_path}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_narrow_binding_is_a_warning():
    _, text = doctor(launcher=["taskset", "-c", str(min(os.sched_getaffinity(0)))], gpus=1)
    assert "1 rank bound to 1 hardware thread of " in text


def test_a_bad_config_is_reported_once():
    result, text = doctor("devices.bnid=true", launcher=[*MPIRUN, "-np", "3"])
    assert (result.exit_code, text, len(result.messages)) == (2, "", 1)


def test_a_rank_of_another_program_is_refused():
    result = execute([*MPIRUN, "-np", "1", *DOCTOR, ":", "-np", "1", BIN / "wordcount"])
    assert result.exit_code != 0
    assert "rank 1 runs another program" in result.stderr


def test_every_host_is_checked_and_a_slow_link_is_found(tmp_path):
    with namespace_hosts(tmp_path, 3) as hosts:
        limit = ["tc", "-n", hosts.switch, "qdisc", "add", "dev", "port2", "root", "tbf"]
        limit += ["rate", "80mbit", "burst", "32kb", "latency", "100ms"]
        if subprocess.run(limit, capture_output=True, timeout=30).returncode != 0:
            pytest.skip("tc cannot limit a link here")
        broken = f'host."{hosts.names[1]}".nccl.library=/no/libnccl.so'
        result, text = doctor(broken, launcher=hosts.launcher([1, 2, 1]))
    sections = re.split(r"^\S+\n", text, flags=re.M)[1:]
    assert result.exit_code == 0
    assert re.findall(r"^\S+$", text, re.M) == hosts.names
    assert [status_of("nccl", section) for section in sections] == [["ok"], ["warning"], ["ok"]]
    speed = re.search(r"warning +network +([\d.]+) ([kM])B/s", sections[2])
    assert speed[2] == "k" or float(speed[1]) < 11
