"""The .deb and FetchContent. The first installs a package, and the second builds all of yoke."""

import os
import re
import subprocess

import pytest
from launch import BIN, ROOT
from projects import WITH_AND_WITHOUT_NVCC, build_and_run, new_project, succeed

FETCH = """include(FetchContent)
FetchContent_Declare(yoke GIT_REPOSITORY "{url}" GIT_TAG {commit})
FetchContent_MakeAvailable(yoke)"""


@pytest.fixture(scope="module")
def installed_deb(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("only root can install a package")
    if subprocess.run(["dpkg", "--status", "yoke"], capture_output=True).returncode == 0:
        pytest.skip("a yoke package is already installed")
    folder = tmp_path_factory.mktemp("deb")
    succeed("cpack", "-B", folder, cwd=BIN.parent)
    succeed("dpkg", "--install", *folder.glob("yoke_*.deb"))
    yield
    succeed("dpkg", "--purge", "yoke")


@WITH_AND_WITHOUT_NVCC
@pytest.mark.usefixtures("installed_deb")
def test_a_job_builds_and_runs_against_the_deb(tmp_path, nvcc):
    build_and_run(new_project("/usr/bin/yoke", tmp_path), nvcc)


@WITH_AND_WITHOUT_NVCC
def test_a_job_builds_and_runs_through_fetch_content(tmp_path, nvcc):
    project = new_project(BIN / "yoke", tmp_path)
    commit = succeed("git", "-C", ROOT, "rev-parse", "HEAD").stdout.decode().strip()
    fetch = FETCH.format(url=ROOT.as_uri(), commit=commit)
    lists = project / "CMakeLists.txt"
    text, replaced = re.subn(r"^find_package\(.*", fetch, lists.read_text(), flags=re.M)
    assert replaced == 1
    lists.write_text(text)
    build_and_run(project, nvcc, timeout=3600)
