"""Runs Python jobs with the package of the build tree, in this process or as scripts."""

import json
import os
import sys
import tempfile
import textwrap
from pathlib import Path
from unittest import mock

from launch import BIN

PACKAGE = BIN.parent / "python"
PRETEND_GPUS = {"LD_LIBRARY_PATH": str(BIN / "pretend_driver")}
PRETEND_UUIDS = [f"GPU-{c * 8}-{c * 4}-{c * 4}-{c * 4}-{c * 12}" for c in "ab"]

sys.path.insert(0, str(PACKAGE))


def drive(driver, *settings):
    """Returns what `driver` returns, and the run's report."""
    import yoke

    returned = []
    apart = {"YOKE_CONFIG": "", "XDG_CACHE_HOME": os.devnull, "CUDA_VISIBLE_DEVICES": ""}
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        settings = ["log.level=quiet", "devices.cpu_threads=1", *settings]
        argv = ["test", f"--yoke-report={report}", *(f"--yoke-set={it}" for it in settings)]
        with mock.patch.object(sys, "argv", argv), mock.patch.dict(os.environ, apart):
            yoke.main(lambda cluster: returned.append(driver(cluster)))
        return returned[0], json.loads(report.read_text())


def script(folder, source, *settings):
    """Writes it to job.py there, and returns the command that runs it."""
    start = f"import os, sys, time\nsys.path.insert(0, {str(PACKAGE)!r})\nimport yoke\n"
    (folder / "job.py").write_text(start + textwrap.dedent(source) + "\nyoke.main(driver)\n")
    options = [f"--yoke-set={it}" for it in ("log.level=quiet", *settings)]
    return [sys.executable, "-B", folder / "job.py", *options]


def emulated(*devices):
    """A setting. Each device is the inside of its table."""
    return "emulate=[" + ", ".join("{" + device + "}" for device in devices) + "]"
