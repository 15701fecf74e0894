"""A short, seeded part of scripts/chaos."""

import chaos
import pytest
from hosts import namespace_hosts


def test_every_answer_is_right(tmp_path):
    options = ["--runs=7", "--jobs=4", "--rank-timeout=3"]
    try:
        with namespace_hosts(tmp_path, 1):
            pass
    except pytest.skip.Exception:
        options.append("--one-host")
    right, without_restart, _ = chaos.main(options)
    assert right == 7
    assert without_restart >= 4
