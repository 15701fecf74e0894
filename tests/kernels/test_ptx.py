"""What nvcc makes of the kernels, which the stand-in for CUDA cannot show."""

import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
UNWRITTEN_WORD = int.from_bytes(b"\xa5" * 8, "little", signed=True)

Kernels = dict[str, list[str]]


@pytest.fixture(scope="module")
def kernels(tmp_path_factory: pytest.TempPathFactory) -> Kernels:
    """The instructions of each kernel of ptx_jobs.cu, by the name of its job."""
    ptx = tmp_path_factory.mktemp("ptx") / "jobs.ptx"
    command = [os.environ["YOKE_NVCC"], "-std=c++20", "-arch=sm_75", "-ptx", "-o", str(ptx)]
    command += [f"-I{HERE.parents[1]}/runtime/include", str(HERE / "ptx_jobs.cu")]
    subprocess.run(command, check=True, timeout=300)
    found = {}
    for entry in ptx.read_text().split(".entry ")[1:]:
        job = re.search(r"BoundJobI\d+([A-Za-z]+?)(NS_|dJ)", entry)
        assert job is not None
        found[job[1]] = [line.strip() for line in entry.splitlines() if line.endswith(";")]
    return found


def places(instructions: list[str], pattern: str) -> list[int]:
    return [i for i, line in enumerate(instructions) if re.search(pattern, line)]


def test_a_probe_acquires_only_after_it_saw_an_unwritten_word(kernels: Kernels) -> None:
    probe = kernels["CountWords"]
    assert places(probe, r"\b(membar|fence)\b") == []
    acquires = places(probe, r"\.(acquire|acq_rel)\b")
    assert acquires
    for place in acquires:
        before = probe[place - 4 : place]
        assert places(before, rf"^setp.*{UNWRITTEN_WORD};"), before
        assert places(before, r"^@.*\bbra\b"), before


def test_a_new_key_is_published_by_a_release(kernels: Kernels) -> None:
    swaps = places(kernels["CountWords"], r"atom\..*cas\.b64")
    assert swaps
    assert swaps == places(kernels["CountWords"], r"atom\.release\.gpu")


def test_text_keys_load_by_words(kernels: Kernels) -> None:
    assert places(kernels["CountWords"], r"and\.b64.*, -8;")
    assert places(kernels["CountWords"], r"ld\.(global\.)?(nc\.)?[usb]8\b") == []


def test_warps_add_rows_with_no_atomics(kernels: Kernels) -> None:
    code = kernels["AddPoints"]
    _, after_map, after_rows, _ = places(code, r"^(bar|barrier)\.sync")
    adding = code[after_map:after_rows]
    assert places(adding, r"st\.shared\.[fb]64")
    assert places(adding, r"^(atom|red)\.") == []


def test_no_kernel_needs_local_memory(kernels: Kernels) -> None:
    assert set(kernels) == {"CountWords", "AddPoints", "AddOwnArrays", "AddNumbers"}
    for job, code in kernels.items():
        assert places(code, r"\b(ld|st)\.local\b") == [], job


def test_no_kernel_of_the_merge_sort_starts_before_the_last_has_ended() -> None:
    """That is unsafe in CUDA 13.0's CUB, which asks for it through cudaLaunchKernelEx."""
    version = subprocess.check_output([os.environ["YOKE_NVCC"], "--version"], text=True, timeout=60)
    if "release 13.0" not in version:
        pytest.skip("this toolkit's CUB does not have the fault")
    symbols = subprocess.check_output(
        ["nm", "-Au", os.environ["YOKE_BACKEND"]], text=True, timeout=60
    )
    launches = re.findall(r":primitives\.cu\.o:.*cudaLaunchKernel(\w*)", symbols)
    assert launches == [""]
