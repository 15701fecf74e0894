"""A real Slurm: packaging/mixed-nodes.sbatch as it is shipped, and srun."""

import re
import time

import pytest
from cluster import at_length, real_cluster
from launch import BIN, ROOT
from long_job import CHECKSUM, LongJob

SCRIPT = ROOT / "packaging/mixed-nodes.sbatch"
# The cluster's GPUs are only names to Slurm.
NO_GPUS = "--yoke-set=devices.min_gpus=0"
COUNTS = "a\t2\nb\t1\n"


@pytest.fixture(scope="module")
def cluster():
    yield from real_cluster()


@pytest.fixture(autouse=True)
def idle_nodes(cluster):
    yield
    cluster.run("scancel", "--user=root")


@pytest.fixture
def wordcount(tmp_path):
    (tmp_path / "words").write_text("a b a")
    return [BIN / "wordcount", "words"]


def poll(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


class Submitted:
    def __init__(self, cluster, folder, *command):
        self.cluster, self.folder = cluster, folder
        files = ["--output=out-%j", "--error=err-%j"]
        sbatch = ["sbatch", "--parsable", *files, SCRIPT, *command, NO_GPUS]
        self.id = cluster.output(*sbatch, folder=folder)

    def finish(self):
        """The exit code, once every node is free again."""
        idle = ["sinfo", "--noheader", "--partition=all", "--states=idle", "--format=%D"]
        poll(lambda: not self.cluster.output("squeue", "--noheader"), seconds=100)
        poll(lambda: self.cluster.output(*idle) == "7")
        shown = self.cluster.output("scontrol", "show", "job", f"{self.id}+0")
        code, signal = re.search(r"ExitCode=(\d+):(\d+)", shown).groups()
        return int(code) or -int(signal)

    @property
    def stdout(self):
        return (self.folder / f"out-{self.id}").read_text()

    @property
    def stderr(self):
        return (self.folder / f"err-{self.id}").read_text()


@pytest.mark.parametrize("starts", [1, pytest.param(30, marks=at_length)])
def test_the_script_gives_the_right_answer_on_all_nodes(cluster, tmp_path, wordcount, starts):
    for _ in range(starts):
        job = Submitted(cluster, tmp_path, *wordcount)
        assert (job.finish(), job.stdout) == (0, COUNTS), job.stderr
        assert "on 7 devices" in job.stderr
        assert "Slurm" not in job.stderr


@pytest.mark.parametrize("starts", [1, pytest.param(5, marks=at_length)])
@pytest.mark.parametrize(
    ("command", "exit_code"),
    [([BIN / "faulty", "driver"], 1), ([BIN / "faulty", "crashes"], 137)],
    ids=["an error", "a crash"],
)
def test_the_script_frees_its_nodes_after_a_failure(cluster, tmp_path, command, exit_code, starts):
    for _ in range(starts):
        # The workers would never give up on rank 0 by themselves.
        job = Submitted(cluster, tmp_path, *command, "--yoke-set=faults.rank_timeout_seconds=1e6")
        assert job.finish() == exit_code, job.stderr


@at_length
def test_the_script_outlives_a_worker(cluster, tmp_path):
    work = LongJob(tmp_path)
    work.set_speed(1500)
    job = Submitted(cluster, tmp_path, *work.command)
    work.await_checkpoint()
    cluster.kill_on("n5", "yoke")
    assert (job.finish(), job.stdout) == (0, CHECKSUM.decode()), job.stderr
    assert "going on without n5" in job.stderr


@at_length
def test_the_same_command_resumes_after_the_time_limit(cluster, tmp_path):
    work = LongJob(tmp_path)
    job = Submitted(cluster, tmp_path, *work.command)
    work.await_checkpoint()
    # The script asks for its warning two minutes ahead, and Slurm looks twice a minute.
    cluster.output("scontrol", "update", f"JobId={job.id}", "TimeLimit=2")
    assert (job.finish(), job.stdout) == (140, ""), job.stderr
    assert "stopped by a signal; the same command resumes" in job.stderr
    work.release()
    job = Submitted(cluster, tmp_path, *work.command)
    assert (job.finish(), job.stdout) == (0, CHECKSUM.decode()), job.stderr
    assert work.resumed_items() > 0


@at_length
def test_a_requeued_job_resumes(cluster, tmp_path):
    work = LongJob(tmp_path)
    job = Submitted(cluster, tmp_path, *work.command)
    work.await_checkpoint()
    work.release()
    cluster.output("scontrol", "requeue", job.id)
    poll(lambda: "stopped by SIGTERM; the same command resumes" in job.stderr)

    def has_run_again():
        # Slurm looks at a heterogeneous job again only when something has changed.
        cluster.run("scontrol", "update", f"JobId={job.id}", f"Comment={time.time()}")
        return not cluster.output("squeue", "--noheader")

    poll(has_run_again)
    assert (job.finish(), job.stdout) == (0, CHECKSUM.decode()), job.stderr
    assert work.resumed_items() > 0


def srun(*options):
    return ["srun", "--mpi=pmix", *options]


def test_srun_passes_on_a_large_input(cluster):
    command = [*srun("--nodes=3", "--exclusive"), BIN / "wordcount", "-"]
    result = cluster.run("sh", "-c", 'yes "a b a" | head -n 4000000 | "$@"', "sh", *command)
    assert (result.exit_code, result.stdout) == (0, b"a\t8000000\nb\t4000000\n")
    assert result.messages == []


@pytest.mark.parametrize(("options", "is_told"), [([], True), (["--cpus-per-task=1"], False)])
def test_a_task_that_got_one_core_by_default_says_so(
    cluster, tmp_path, wordcount, options, is_told
):
    if "CoresPerSocket=1 " in (node := cluster.output("slurmd", "-C")) and "Board=1 " in node:
        pytest.skip("this machine has one core")
    result = cluster.run(*srun("--nodes=2", *options), *wordcount, folder=tmp_path)
    assert (result.exit_code, result.stdout.decode()) == (0, COUNTS)
    assert ["--cpus-per-task" in message for message in result.messages] == [True] * is_told


def test_mpirun_in_a_heterogeneous_job_says_that_it_uses_one_group(cluster, tmp_path, wordcount):
    salloc = ["salloc", "--partition=old-gpus", "--nodes=2", ":", "--partition=cpus", "--nodes=1"]
    result = cluster.run(*salloc, "mpirun", *wordcount, folder=tmp_path)
    assert (result.exit_code, result.stdout.decode()) == (0, COUNTS)
    (message,) = result.messages
    assert "mpirun starts ranks on the first only" in message
    assert "--het-group=0-1" in message
