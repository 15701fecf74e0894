"""Open MPI as other sites have it: with settings of their own, and in version 5."""

import json
import os
import re
import shutil
import signal
import tempfile

import pytest
from cluster import at_length, real_cluster
from launch import BIN, MPIRUN, ROOT, execute
from long_job import CHECKSUM, LongJob
from started import Started

OPEN_MPI_5 = ROOT / "build/openmpi5"
COUNTS = b"a\t2\nb\t1\n"


@pytest.fixture
def wordcount(tmp_path):
    (tmp_path / "words").write_text("a b a")
    return [BIN / "wordcount", tmp_path / "words"]


def home_with(folder, text):
    (folder / ".openmpi").mkdir()
    (folder / ".openmpi/mca-params.conf").write_text(text)
    return {"HOME": str(folder)}


def settings_in_rank(tmp_path, site_file, *options):
    """The values that Open MPI's start-up finds, for a user whose own file has that text."""
    shown = ["--mca", "mpi_show_mca_params", "enviro,file"]
    command = [*MPIRUN, *shown, *options, "-np", "2", BIN / "yoke", "devices"]
    result = execute(command, home_with(tmp_path, site_file), cwd=tmp_path)
    assert result.exit_code == 0, result.stderr
    return dict(re.findall(r"\] (\w+)=(\S*) \(", result.stderr))


def test_on_one_node_yoke_picks_ob1_where_the_choice_is_open(tmp_path):
    found = settings_in_rank(tmp_path, "# btl = self\nbtl = ^openib\n")
    assert (found["pml"], found["mpi_yield_when_idle"]) == ("ob1", "false")


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [("pml = ob1,cm", "pml", "ob1,cm"), ("mpi_yield_when_idle=1", "mpi_yield_when_idle", "true")],
)
def test_a_sites_setting_stands(tmp_path, text, name, value):
    assert settings_in_rank(tmp_path, text + "\n")[name] == value


def test_a_file_that_mpirun_names_is_respected(tmp_path):
    (tmp_path / "tuned").write_text("-mca pml ob1,cm\n")
    assert settings_in_rank(tmp_path, "", "--tune", tmp_path / "tuned")["pml"] == "ob1,cm"


@pytest.fixture
def version_5(monkeypatch):
    """The options with which the programs, built against any Open MPI, run under version 5."""
    if not (OPEN_MPI_5 / "bin/mpirun").exists():
        pytest.skip("Open MPI 5 is not there; run scripts/install-test-cluster")
    monkeypatch.setenv("YOKE_MPIRUN", str(OPEN_MPI_5 / "bin/mpirun"))
    # UCX then uses no network.
    monkeypatch.setenv("UCX_TLS", "self,sm")
    return ["--allow-run-as-root", "-x", f"LD_PRELOAD={OPEN_MPI_5 / 'lib/libmpi.so.40'}"]


LOOPBACK = ["--oversubscribe", "--mca", "btl_tcp_if_include", "lo"]
# As on Mellanox's hardware, which is all that Open MPI uses UCX for by default.
ANY_UCX = "pml_ucx_tls = any\npml_ucx_devices = any\n"


def test_one_node_runs_where_the_site_leaves_ob1_no_transport(tmp_path, version_5, wordcount):
    site = tmp_path / "etc"
    site.mkdir()
    (site / "openmpi-mca-params.conf").write_text(ANY_UCX + "btl = self\n")
    options = [*version_5, "--oversubscribe", "-x", f"OPAL_SYSCONFDIR={site}", "-np", "2"]
    result = execute([os.environ["YOKE_MPIRUN"], *options, *wordcount])
    assert (result.exit_code, result.stdout) == (0, COUNTS), result.stderr


@pytest.mark.parametrize(
    ("options", "is_widened"),
    [
        (["-np", "1"], True),
        (["-np", "1", "--bind-to", "core"], False),
        (["-np", "1", "--cpu-set", "0"], False),
        (["-np", "2", "--bind-to", "core", *LOOPBACK], False),
    ],
    ids=["default", "--bind-to", "--cpu-set", "two ranks"],
)
def test_version_5_keeps_a_binding_that_the_user_asked_for(version_5, options, is_widened):
    if int(execute(["sh", "-c", "lscpu -p=core | grep -v '#' | sort -u | wc -l"]).stdout) < 2:
        pytest.skip("this machine has one core")
    command = [os.environ["YOKE_MPIRUN"], *version_5, *options]
    bound = execute([*command, "grep", "-h", "Cpus_allowed_list", "/proc/self/status"])
    by_mpirun = set().union(*map(cpus_in, re.findall(rb":\s*(\S+)", bound.stdout)))
    threads = f"--yoke-set=devices.cpu_threads={os.cpu_count()}"
    table = execute([*command, BIN / "yoke", "devices", threads]).stdout.splitlines()
    column = table[0].index(b"CORES")
    used = set().union(*(cpus_in(row[column:].split()[0]) for row in table[1:]))
    assert used == (os.sched_getaffinity(0) if is_widened else by_mpirun)


def cpus_in(text):
    runs = [run.split(b"-") for run in text.split(b",")]
    return {cpu for run in runs for cpu in range(int(run[0]), int(run[-1]) + 1)}


@pytest.mark.parametrize(
    ("site_file", "options", "notice", "pml"),
    [
        ("", [], "UCX is off", "ob1"),
        pytest.param("", ["--mca", "pml", "ob1"], None, "ob1", marks=at_length),
        ("", ["--keep-ucx"], None, "ucx"),
        ("pml = ucx\n", [], "a lost worker ends the run", "ucx"),
    ],
    ids=["default", "ob1", "--keep-ucx", "the site's choice"],
)
def test_version_5_says_when_ucx_is_off(
    tmp_path, version_5, wordcount, site_file, options, notice, pml
):
    told = ["--mca", "pml_base_verbose", "10"]
    command = [BIN / "yoke", "run", *version_5, *LOOPBACK, *told, *options, "-np", "2"]
    result = execute([*command, "--", *wordcount], home_with(tmp_path, ANY_UCX + site_file))
    assert (result.exit_code, result.stdout) == (0, COUNTS), result.stderr
    assert set(re.findall(r"select: component (\w+) selected", result.stderr)) == {pml}
    assert [notice in message for message in result.messages] == ([True] if notice else [])


@at_length
def test_with_ucx_a_restart_makes_up_for_a_lost_worker(tmp_path, version_5, monkeypatch):
    monkeypatch.setenv("HOME", home_with(tmp_path, ANY_UCX)["HOME"])
    job = LongJob(tmp_path)
    options = [*version_5, *LOOPBACK, "--keep-ucx", "--restarts", 1, "-np", 3]
    with Started([BIN / "yoke", "run", *options, "--", *job.command], tmp_path) as started:
        job.await_checkpoint()
        job.release()
        os.kill(started.rank(2), signal.SIGKILL)
        job.check_resumed(started.finish())


@at_length
def test_version_5_passes_on_ctrl_z_and_sigusr2(tmp_path, version_5):
    job = LongJob(tmp_path)
    command = [BIN / "yoke", "run", *version_5, *LOOPBACK, "-np", 2, "--", *job.command]
    with Started(command, tmp_path) as started:
        job.await_checkpoint()
        started.suspend_for(0.1, ranks=2)
        job.await_checkpoint()
        started.process.send_signal(signal.SIGUSR2)
        result = started.finish()
    assert result.exit_code == 128 + signal.SIGUSR2
    assert "the same command resumes" in result.messages[-1]
    job.release()
    assert execute(job.command).stdout == CHECKSUM


@pytest.fixture
def cluster():
    yield from real_cluster()


def test_version_5_ships_to_a_host_that_lacks_the_program(tmp_path, version_5, wordcount, cluster):
    # Each node has a /dev/shm of its own.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        program = shutil.copy(wordcount[0], f"{folder}/word count.1")
        assert cluster.run("ssh", "n1", "test", "-e", folder).exit_code == 1
        command = [BIN / "yoke", "run", *version_5, "--ship", "--host", "head,n1:2"]
        command += ["--yoke-report=report", "--yoke-set=devices.cpu_threads=1"]
        result = cluster.run(*command, "--", program, "words", folder=tmp_path)
    assert (result.exit_code, result.stdout) == (0, COUNTS), result.stderr
    timeline = json.loads((tmp_path / "report").read_text())["timeline"]
    assert sorted(device["host"] for device in timeline) == ["head", "n1", "n1"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report", "words"]


@pytest.mark.parametrize(
    "launcher", [[OPEN_MPI_5 / "bin/mpirun"], [BIN / "yoke", "run"]], ids=["mpirun", "yoke run"]
)
def test_version_5_reads_stdin_whole_or_refuses_it(tmp_path, version_5, cluster, launcher):
    lines = 200_000
    (tmp_path / "words").write_text("a b a\n" * lines)

    def count_on(hosts):
        command = [*launcher, *version_5, "--host", hosts, "--", BIN / "wordcount", "-"]
        return cluster.run("sh", "-c", 'exec "$@" <words', "sh", *command, folder=tmp_path)

    beside = count_on("head,n1")
    assert (beside.exit_code, beside.stdout) == (0, b"a\t%d\nb\t%d\n" % (2 * lines, lines))
    away = count_on("n1,head")
    assert (away.exit_code, away.stdout) == (2, b""), away.stderr
    assert "start the run on n1, or name a file" in away.stderr
