"""`yoke run` on hosts that come and go, through a real ssh."""

import os
import re
import signal
from contextlib import contextmanager

import pytest
from cluster import at_length, real_cluster
from launch import BIN, execute
from long_job import LongJob
from started import Started, wait_until

# Around each rank. A file named broken-HOST stands for a library that the host lacks.
WRAPPER = """#!/bin/sh
echo "$OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE $(uname -n)" >>ranks
[ ! -e "broken-$(uname -n)" ] || exit 127
exec "$@"
"""
NOBODY = "02:00:00:00:00:01"
WATCH = ["--watch-hosts", "--hostfile", "hosts"]


@pytest.fixture(scope="module")
def cluster():
    yield from real_cluster()


@pytest.fixture
def job(tmp_path):
    return LongJob(tmp_path)


@contextmanager
def cut_off(cluster, node):
    cluster.set_reachable(node, False)
    try:
        yield
    finally:
        cluster.set_reachable(node, True)


def list_hosts(job, *hosts):
    (job.folder / "hosts").write_text("".join(f"{host} slots=1\n" for host in hosts))


def start(cluster, job, *options):
    wrapper = job.folder / "wrapper"
    wrapper.write_text(WRAPPER)
    wrapper.chmod(0o755)
    (job.folder / "ranks").touch()
    command = [BIN / "yoke", "run", "-x", "YOKE_TEST_RUN", *options, "--", wrapper, *job.command]
    return Started(cluster.on_head(command, job.folder), job.folder)


def await_attempt(job, *hosts):
    """Until the latest attempt has those hosts, by rank, and has saved some work."""
    wanted = [f"{rank}/{len(hosts)} {host}" for rank, host in enumerate(hosts)]
    ranks = job.folder / "ranks"
    wait_until(lambda: sorted(ranks.read_text().splitlines()[-len(hosts) :]) == wanted)
    job.await_checkpoint()


def launcher_of(started):
    """The child of nsenter, which passes on no signal."""
    return int(execute(["pgrep", "--parent", str(started.process.pid)]).stdout)


def test_hosts_join_and_leave_and_rank_0_stays_with_its_checkpoint(cluster, job):
    hosts = job.folder / "hosts"
    # Open MPI 4 gives rank 0 to its own host wherever that is listed.
    list_hosts(job, "n1", "head")
    with start(cluster, job, *WATCH, "-np", 2) as started:
        await_attempt(job, "head", "n1")
        # As an editor on Windows saves it, with the new host on top.
        saved = "\ufeffn2 slots=1 # rented\r\n\r\nhead\tslots = 1\r\nn1 slots=1\r\n"
        (job.folder / "hosts.new").write_bytes(saved.encode())
        (job.folder / "hosts.new").rename(hosts)
        await_attempt(job, "head", "n2", "n1")
        job.release()
        list_hosts(job, "n2")
        result = started.finish()
        assert started.processes() == {}
    job.check_resumed(result)
    assert job.hosts() == ["head", "n2"]
    for notice in ("adding 'n2';", "-np 2 was for other", "keeping 'head'", "removing 'n1';"):
        assert result.stderr.count(notice) == 1


def test_a_wrong_host_file_or_a_host_that_is_not_up_yet_interrupts_nothing(cluster, job):
    hosts = job.folder / "hosts"
    list_hosts(job, "head", "n1")
    with start(cluster, job, *WATCH) as started:
        await_attempt(job, "head", "n1")
        hosts.write_text("# none today\n")
        started.await_notice("keeping the hosts as they are: the host file 'hosts' names no host")
        hosts.write_text("head slots=1\nn1 slo\n")
        started.await_notice("hosts:2: 'slo' is not a setting of a host")
        with cut_off(cluster, "n2"):
            list_hosts(job, "n1", "head", "n2")
            started.await_notice("leaving out 'n2': ssh: connect to host n2")
            assert len((job.folder / "ranks").read_text().splitlines()) == 2
            job.release()
        job.check_resumed(started.finish())
    assert job.hosts() == ["head", "n1", "n2"]


def test_a_new_host_that_cannot_run_the_program_does_not_end_the_run(cluster, job):
    (job.folder / "broken-n2").touch()
    list_hosts(job, "head", "n1")
    with start(cluster, job, *WATCH) as started:
        await_attempt(job, "head", "n1")
        job.release()
        list_hosts(job, "head", "n1", "n2")
        result = started.finish()
    job.check_resumed(result)
    assert job.hosts() == ["head", "n1"]
    assert "n2 rank 2 ended with exit code 127" in result.stderr
    assert "could not start with 'n2'" in result.stderr


@at_length
def test_a_host_is_removed_when_it_is_already_dead(cluster, job):
    list_hosts(job, "head", "n1", "n3")
    with start(cluster, job, *WATCH) as started:
        await_attempt(job, "head", "n1", "n3")
        with cut_off(cluster, "n3"):
            cluster.kill_on("n3", "yoke", "orted")
            job.release()
            list_hosts(job, "head", "n1")
            job.check_resumed(started.finish())
    assert job.hosts() == ["head", "n1"]


@at_length
def test_a_host_that_drops_its_packets_is_left_out(cluster, job):
    list_hosts(job, "head", "n1")
    with start(cluster, job, *WATCH) as started:
        await_attempt(job, "head", "n1")
        cluster.output("ip", "neighbour", "replace", "10.77.0.6", "lladdr", NOBODY, "dev", "br0")
        job.release()
        list_hosts(job, "head", "n1", "n6", "n2")
        result = started.finish()
        assert started.processes() == {}
    job.check_resumed(result)
    assert job.hosts() == ["head", "n1", "n2"]
    assert "leaving out 'n6': it did not answer within 15 s" in result.stderr


@at_length
def test_rank_0_on_another_host_stays_there_until_that_is_gone(cluster, job):
    list_hosts(job, "n5", "n1")
    with start(cluster, job, *WATCH) as started:
        await_attempt(job, "n5", "n1")
        list_hosts(job, "10.77.0.254", "n5", "n1", "n2")
        started.await_notice("leaving out '10.77.0.254': Open MPI 4 would move rank 0 there")
        await_attempt(job, "n5", "n1", "n2")
        job.release()
        with cut_off(cluster, "n5"):
            cluster.kill_on("n5", "yoke", "orted")
            result = started.finish()
    job.check_resumed(result)
    assert job.hosts() == ["n1", "n2"]
    assert "rank 0 moves from 'n5' to 'n1'" in result.stderr


@at_length
def test_ctrl_z_reaches_other_hosts(cluster, job):
    list_hosts(job, "head", "n1", "n2")
    with start(cluster, job, *WATCH) as started:
        await_attempt(job, "head", "n1", "n2")
        started.suspend_for(8, ranks=3, launcher=launcher_of(started))
        job.await_checkpoint()
        job.release()
        list_hosts(job, "head", "n1")
        result = started.finish()
    job.check_resumed(result)
    assert "silent" not in result.stderr


def test_a_signal_during_a_change_of_hosts_ends_the_run_and_keeps_its_checkpoint(cluster, job):
    list_hosts(job, "head", "n1")
    with start(cluster, job, *WATCH) as started:
        await_attempt(job, "head", "n1")
        launcher = launcher_of(started)
        list_hosts(job, "head", "n2")
        started.await_notice("stopped by a signal")
        os.kill(launcher, signal.SIGTERM)
        result = started.finish()
        assert (result.exit_code, result.stdout) == (128 + signal.SIGTERM, b"")
        wait_until(lambda: not started.processes())
    job.release()
    job.check_resumed(execute(job.command))


@pytest.mark.parametrize(
    "placement",
    [["--host", "head,n4,n1", "-np", 3], pytest.param(["--hostfile", "hosts"], marks=at_length)],
    ids=lambda it: it[0],
)
def test_a_restart_leaves_out_a_host_that_is_gone(cluster, job, placement):
    list_hosts(job, "head", "n4", "n1")
    with start(cluster, job, "--restarts", 1, *placement) as started:
        await_attempt(job, "head", "n4", "n1")
        with cut_off(cluster, "n4"):
            cluster.kill_on("n4", "yoke", "orted")
            job.release()
            os.kill(started.rank(0), signal.SIGKILL)
            result = started.finish()
    job.check_resumed(result)
    assert job.hosts() == ["head", "n1"]
    assert "leaving out 'n4'" in result.stderr


def test_a_watch_with_no_checkpoint_is_refused(cluster, job):
    list_hosts(job, "head", "n1")
    job.scenario.write_text(re.sub("checkpoint = .*", "", job.scenario.read_text()))
    with start(cluster, job, *WATCH) as started:
        result = started.finish()
        wait_until(lambda: not started.processes())
    assert result.exit_code == 2
    assert "add --yoke-set checkpoint.dir=" in result.messages[-1]


def test_a_watch_with_no_host_that_has_the_program(cluster, job):
    list_hosts(job, "n1")
    command = [BIN / "yoke", "run", *WATCH, "--", "./gone"]
    result = cluster.run(*command, folder=job.folder)
    assert result.exit_code == 2
    assert "leaving out 'n1': it has no program './gone'" in result.messages[0]
    assert "none of the hosts in 'hosts'" in result.messages[1]


@pytest.mark.parametrize(
    ("options", "text", "cause"),
    [
        (["--watch-hosts", "--host", "localhost"], b"", "needs one --hostfile"),
        ([*WATCH, "--rankfile", "ranks"], b"localhost\n", "a rank file"),
        (["--watch-hosts", "--hostfile=gone"], b"", "cannot read the host file 'gone'"),
        (WATCH, b"\n", "names no host"),
        (WATCH, b"localhost slots=0\n", "hosts:1: 'slots=0' is not a setting"),
        (WATCH, "localhost\n".encode("utf-16"), "is in UTF-16"),
    ],
)
def test_a_watch_that_cannot_work_is_refused(tmp_path, options, text, cause):
    (tmp_path / "hosts").write_bytes(text)
    result = execute([BIN / "yoke", "run", *options, "--", "true"], cwd=tmp_path)
    assert result.exit_code == 2
    assert cause in result.messages[0]
