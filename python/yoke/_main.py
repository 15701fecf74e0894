"""A script's part in a run."""

import contextlib
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator

from yoke import _child, _core
from yoke._cluster import Cluster
from yoke._failures import encodable
from yoke._options import Options


def main(driver: Callable[[Cluster], int | None]) -> None:
    """Runs `driver` once, on rank 0, while all ranks serve it.

    This returns only there, and only if all went well. Otherwise it exits with the run's code.
    """
    if _child.is_serving:
        raise RuntimeError(
            "a device imported a module that calls yoke.main; "
            "put that call under `if __name__ == '__main__':`"
        )
    with _yoke_handles_ctrl_c():
        run = _core.Run(sys.argv or [""], _child.command())
        exit_code = _drive(run, driver) if run.wait_for_driver() else sys.exit(run.finish(0, ""))
    if exit_code != 0:
        sys.exit(exit_code)


def _drive(run: _core.Run, driver: Callable[[Cluster], int | None]) -> int:
    # Only a driver needs the writers, which are slow to load.
    from yoke._writing import Outputs

    outputs, is_alone = Outputs(), _core.rank_count() == 1
    exit_code, error = 1, ""
    try:
        exit_code = _exit_code_of(driver(Cluster(outputs, Options())))
        sys.stdout.flush()
    except SystemExit as wanted:
        exit_code = _exit_code_of(wanted.code)
        if not isinstance(wanted.code, int | None):
            exit_code, error = 1, _tell(str(wanted.code))
    except _core.Error as failure:
        exit_code, error = 2 if isinstance(failure, _core.InputError) else 1, _tell(str(failure))
    except BaseException as failure:
        exit_code, error = 1, encodable(traceback.format_exception_only(failure)[-1].strip())
        if is_alone:
            raise
        # Once another rank has ended, mpirun may end this one at any moment.
        traceback.print_exc()
    finally:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        exit_code = run.finish(exit_code, error)
        outputs.close(has_succeeded=exit_code == 0)
    return exit_code


def _exit_code_of(returned: object) -> int:
    # The system would keep only the last byte, and 256 is no success.
    return 0 if not isinstance(returned, int) else returned if 0 <= returned < 256 else 1


def _tell(message: str) -> str:
    print("yoke:", "\n".join(map(_core.printable, message.split("\n"))), file=sys.stderr)
    return message


@contextlib.contextmanager
def _yoke_handles_ctrl_c() -> Iterator[None]:
    """yoke saves a checkpoint on SIGINT, but only where nobody else has a handler for it."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
