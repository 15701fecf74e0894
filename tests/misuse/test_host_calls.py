"""What nvcc makes of host functions, with the installed headers and no flags of yoke's."""

import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
INCLUDE = os.environ["YOKE_INCLUDE"]


def compile_to_ptx(source: str, ptx: Path, *flags: str) -> subprocess.CompletedProcess[str]:
    command = [os.environ["YOKE_NVCC"], "-std=c++20", "-arch=sm_75", "-ptx", "-o", str(ptx)]
    return subprocess.run(
        [*command, *flags, str(HERE / source)], capture_output=True, text=True, timeout=300
    )


@pytest.fixture(scope="module")
def errors(tmp_path_factory: pytest.TempPathFactory) -> str:
    ptx = tmp_path_factory.mktemp("errors") / "out.ptx"
    return compile_to_ptx("host_calls.cu", ptx, "-isystem", INCLUDE, "-w").stderr


@pytest.mark.parametrize(
    "function",
    [
        "PlainMap::map",
        "GroupMap::map",
        "FirstLink::map",
        "LastLink::map",
        "Mean::identity",
        "Mean::add",
        "Mean::merge",
        "Added::operator +=",
        "Ranked::operator <",
        "Converted::operator unsigned long",
        "Compared::operator ==",
        "on_one_branch",
        "in_a_layer",
    ],
)
def test_a_function_that_lacks_yoke_hd_is_named_in_an_error(errors: str, function: str) -> None:
    assert re.search(rf'error.*calling a __host__ function\("[^"]*{re.escape(function)}', errors)


@pytest.mark.parametrize(
    ("source", "flags"), [("host_calls.cu", ["-DMENDED"]), ("host_code.cu", [])]
)
def test_sound_code_draws_no_warning(tmp_path: Path, source: str, flags: list[str]) -> None:
    # With -I, nvcc says all that it would with -isystem, and more.
    result = compile_to_ptx(source, tmp_path / "out.ptx", "-I", INCLUDE, *flags)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_flag_that_hides_host_calls_is_refused(tmp_path: Path) -> None:
    flags = ["-isystem", INCLUDE, "-DMENDED", "--expt-relaxed-constexpr"]
    result = compile_to_ptx("host_calls.cu", tmp_path / "out.ptx", *flags)
    assert "yoke: --expt-relaxed-constexpr hides" in result.stderr


@pytest.fixture(scope="module")
def kernels(tmp_path_factory: pytest.TempPathFactory) -> dict[tuple[str, str, bool], str]:
    """The PTX of hidden_calls.cu, by kernel, job and whether that is broken."""
    ptx = tmp_path_factory.mktemp("hidden") / "out.ptx"
    result = compile_to_ptx("hidden_calls.cu", ptx, "-isystem", INCLUDE, "--expt-relaxed-constexpr")
    assert result.returncode == 0, result.stderr
    found = {}
    for entry in ptx.read_text().split(".entry ")[1:]:
        name = re.match(r"_ZN4yoke6detail\d+([a-z_]+)I.*?\d([A-Z][A-Za-z]+)ILb([01])E", entry)
        assert name is not None
        found[name[1], name[2], name[3] == "1"] = entry
    return found


def counts_rows(kernel: str) -> bool:
    """Whether the count, the first thing that a warp shuffles down, can be other than 0."""
    count = re.search(r"shfl\.sync\.down\S*\s+\S+ (%r\d+),", kernel)
    if count is None:
        return False
    return set(re.findall(rf"^\s*\S+\s+{count[1]}, (.*);", kernel, re.M)) != {"0"}


@pytest.mark.parametrize(
    ("kernel", "job"),
    [
        ("map_to_output", "Transforming"),
        ("map_to_value", "Adding"),
        ("map_to_log", "Counting"),
        ("map_to_cells", "AddingRows"),
        ("map_to_block_cells", "AddingRows"),
    ],
)
def test_a_kernel_whose_map_was_deleted_counts_no_rows(
    kernels: dict[tuple[str, str, bool], str], kernel: str, job: str
) -> None:
    assert counts_rows(kernels[kernel, job, False])
    assert not counts_rows(kernels[kernel, job, True])


@pytest.mark.parametrize("kernel", ["map_to_value", "apply_chains"])
def test_a_kernel_whose_merge_was_deleted_does_not_say_that_it_merged(
    kernels: dict[tuple[str, str, bool], str], kernel: str
) -> None:
    assert "st.volatile" in kernels[kernel, "Merging", False]
    assert "st.volatile" not in kernels[kernel, "Merging", True]
