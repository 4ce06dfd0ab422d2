"""Finishing the files of multiprocessing's children.

With TICKLINE_OUTPUT each process writes a file of its own, which the library finishes in exit().
A forked child of multiprocessing leaves by os._exit(), and would lose its last events.
"""

import os
import sys
import threading

from . import _native

_LAST = -sys.maxsize  # finalizers run from the highest priority down


def _stop() -> None:
    if sys.modules["multiprocessing"].get_start_method(allow_none=True) != "spawn":
        # The child's last step, after this one: waiting for its threads, which may still record.
        getattr(threading, "_shutdown")()
        _native.stop()


def _stop_at_end(_: object) -> None:
    sys.modules["multiprocessing.util"].Finalize(None, _stop, exitpriority=_LAST)


def _join_multiprocessing() -> None:
    # A program that has not imported it has no such children, and should not pay for the import.
    util = sys.modules.get("multiprocessing.util")
    if util is not None:
        # A child forgets all finalizers as it starts, and then runs these.
        util.register_after_fork(_native, _stop_at_end)


def finish_their_files() -> None:
    os.register_at_fork(after_in_child=_join_multiprocessing)
    # This may be such a child already, before or after its start.
    _join_multiprocessing()
    if "multiprocessing.util" in sys.modules and sys.modules["multiprocessing"].parent_process():
        _stop_at_end(None)
