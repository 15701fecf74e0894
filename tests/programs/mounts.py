"""Lets one rank see other files than the rest."""

import subprocess

import pytest


def privately(folder, preparation, command):
    """`command`, for which `folder` is a new 4 MiB file system that `preparation` has filled."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("this user cannot make private mounts")
    script = f'mount -t tmpfs -o size=4m none "$0" && (cd "$0" && {preparation}) && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, str(folder), *map(str, command)]
