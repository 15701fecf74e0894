"""Input under mpirun: pipes, and files that the ranks do not see alike."""

import gzip
import io
import shlex
from collections import Counter

import numpy as np
import pytest
from hosts import namespace_hosts
from launch import BIN, MPIRUN, execute, run
from mounts import privately

WORDCOUNT = [str(BIN / "wordcount_on_host"), "--yoke-set=balance.policy=equal"]
TEXT = "".join(f"w{i * i % 1009}{' ' if i % 9 else chr(10)}" for i in range(200_000)).encode()


def counts_of(result):
    assert (result.exit_code, result.messages) == (0, []), result.stderr
    return {word: int(count) for word, count in map(bytes.split, result.stdout.splitlines())}


def shell(line, **options):
    return execute(["bash", "-c", line], **options)


def with_a_rank_apart(tmp_path, preparation):
    """Counts data/text. The second rank has its own data/, and another working folder."""
    (tmp_path / "data").mkdir()
    (tmp_path / "data/text").write_bytes(TEXT)
    (tmp_path / "same").write_bytes(TEXT)
    (tmp_path / "other").write_bytes(TEXT[:-9] + b"different")
    apart = privately(tmp_path / "data", preparation, WORDCOUNT)
    command = [*MPIRUN, "-np", "1", *WORDCOUNT, "data/text", ":", "-np", "1", "-wdir", "/", *apart]
    return execute(command, cwd=tmp_path)


@pytest.mark.parametrize("preparation", ["true", "cp ../same text", "mkfifo text"])
def test_a_rank_with_no_such_file_or_an_equal_copy_counts_right(tmp_path, preparation):
    assert counts_of(with_a_rank_apart(tmp_path, preparation)) == Counter(TEXT.split())


@pytest.mark.parametrize("preparation", ["cp -p ../other text", "echo short > text"])
def test_a_copy_that_differs_is_an_error(tmp_path, preparation):
    result = with_a_rank_apart(tmp_path, preparation)
    assert (result.exit_code, result.stdout) == (2, b"")
    assert f"'{tmp_path}/data/text' differs between" in result.messages[0]


def test_standard_input_reaches_every_rank(tmp_path):
    (tmp_path / "text").write_bytes(gzip.compress(TEXT.decode().encode("utf-16")))
    command = shlex.join([*MPIRUN, "-np", "3", *WORDCOUNT, "-", "/dev/stdin"])
    assert counts_of(shell(f"cat text | {command}", cwd=tmp_path)) == Counter(2 * TEXT.split())


def test_process_substitution_and_redirection(tmp_path):
    (tmp_path / "c").write_text("c")
    result = shell(f"{shlex.join(WORDCOUNT)} <(echo a b) <(echo b) - /dev/stdin <c", cwd=tmp_path)
    assert counts_of(result) == {b"a": 1, b"b": 2, b"c": 2}


def test_a_descriptor_that_mpirun_did_not_hand_on_is_refused():
    """zsh substitutes from 11 up, where Open MPI has pipes of its own."""
    result = run("wordcount_on_host", "/proc/self/fd/11", ranks=2)
    assert result.exit_code == 2


def test_a_full_spill_folder_is_named(tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress(8 * TEXT, 1))
    spill = tmp_path / "spill"
    spill.mkdir()
    command = [*WORDCOUNT, f"--yoke-set=shuffle.spill_dir={spill}", tmp_path / "text.gz"]
    result = execute(privately(spill, "true", command))
    assert result.exit_code == 1
    assert f"'{spill}': No space left" in result.messages[0]


def test_files_of_a_named_host_reach_the_others(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    (data / "plain").write_bytes(b"not that host's file")
    (tmp_path / "text").write_bytes(TEXT)
    owner = privately(data, "cp ../text plain && gzip -c plain > packed.gz", WORDCOUNT)
    with namespace_hosts(tmp_path, 3) as hosts:
        start = tmp_path / "start"
        start.write_text(
            f'[ "$(hostname)" = {hosts.names[1]} ] && exec {shlex.join(owner)}\n'
            f'exec {shlex.join(WORDCOUNT)} "$@"\n'
        )
        launcher = [*hosts.launcher([1, 1, 1]), "sh", start]
        found = execute([*launcher, f"{hosts.names[1]}:{data}/p*"])
        unknown = execute([*launcher, f"nowhere:{data}"])
    assert counts_of(found) == Counter(2 * TEXT.split())
    assert unknown.exit_code == 2
    assert ", ".join(hosts.names) in unknown.messages[0]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_numpy_arrays_of_any_order_read_alike(tmp_path, version):
    points = np.arange(4 * 2 * 3 * 5).reshape(4, 2, 3, 5)
    saved = io.BytesIO()
    np.lib.format.write_array(saved, np.asfortranarray(points.astype(">i2")), version)
    (tmp_path / "points.npy.gz").write_bytes(gzip.compress(saved.getvalue()))
    result = run("kmeans_on_host", tmp_path / "points.npy.gz", "--k=4", "--iterations=1", ranks=2)
    assert result.exit_code == 0, result.stderr
    printed = [float(number) for number in result.stdout.replace(b",", b" ").split()]
    assert printed == points.ravel().tolist()
