"""An installed yoke that was then moved, and the projects that `yoke new` writes."""

import shutil

import pytest
from launch import BIN, MPIRUN, ROOT, execute
from projects import WITH_AND_WITHOUT_NVCC, build_and_run, new_project, succeed


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    succeed("cmake", "--install", BIN.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@WITH_AND_WITHOUT_NVCC
def test_a_job_builds_and_runs_against_a_moved_prefix(prefix, tmp_path, nvcc):
    build_and_run(new_project(prefix / "bin/yoke", tmp_path), nvcc)


def test_the_package_names_neither_the_checkout_nor_its_first_place(prefix):
    package = "".join(path.read_text() for path in prefix.rglob("*.cmake"))
    assert "yoke::yoke" in package
    assert f"{ROOT}/" not in package and f"{prefix.parent}/first" not in package
    assert (prefix / "share/yoke/configs/emulated.toml").exists()


def test_an_mpi_program_links_the_build_tree(tmp_path):
    project = new_project(BIN / "yoke", tmp_path)
    shutil.copy(ROOT / "examples/mapreduce/embedded.cpp", project / "tally.cpp")
    with (project / "CMakeLists.txt").open("a") as lists:
        lists.write("target_link_libraries(tally PRIVATE yoke::mpi)\n")
    succeed("cmake", "-B", "build", "-DYOKE_CUDA=OFF", cwd=project)
    succeed("cmake", "--build", "build", cwd=project)
    assert (
        b"step 1: energy 150000.0" in succeed(*MPIRUN, "-np", "2", project / "build/tally").stdout
    )


def test_new_overwrites_nothing(tmp_path):
    job = new_project(BIN / "yoke", tmp_path) / "tally.cpp"
    job.write_text("mine")
    result = execute([BIN / "yoke", "new", job.parent])
    assert (result.exit_code, job.read_text()) == (2, "mine")
    assert "already exists" in result.stderr


@pytest.mark.parametrize("name", ["", "a b", "a)\nb", "${x}", "all", "x" * 101, "..", "no/such"])
def test_new_refuses_a_name_that_would_not_build(name, tmp_path):
    result = execute([BIN / "yoke", "new", name], cwd=tmp_path)
    assert (result.exit_code, len(result.messages)) == (2, 1)
    assert list(tmp_path.iterdir()) == []
