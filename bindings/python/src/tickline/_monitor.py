"""The program's own last frame, as values that last."""

from __future__ import annotations

from typing import NamedTuple

from . import _native


class MonitorZone(NamedTuple):
    """Depth 0 is outermost. An open zone's duration is its time so far."""

    name: str
    start_ns: int
    duration_ns: int
    depth: int
    color: int
    is_open: bool


class MonitorThread(NamedTuple):
    """The id is the system's. The zones are those that began in the frame, in that order."""

    name: str
    id: int
    zones: tuple[MonitorZone, ...]


class MonitorFrame(NamedTuple):
    """Numbers count from 1. The main thread is the one of the threads that ended the frame."""

    number: int
    start_ns: int
    duration_ns: int
    lost_events: int
    threads: tuple[MonitorThread, ...]
    main_thread: MonitorThread


def monitor_frame() -> MonitorFrame | None:
    """The last frame that has finished since monitor_start(), or None."""
    copy = _native.monitor_copy()
    if copy is None:
        return None
    number, start_ns, duration_ns, lost_events, rows, main = copy
    # The constructors are Python functions, which record_calls() would add to the next frame.
    new = tuple.__new__
    threads = tuple(
        new(MonitorThread, (name, thread_id, tuple(new(MonitorZone, zone) for zone in zones)))
        for name, thread_id, zones in rows
    )
    return new(MonitorFrame, (number, start_ns, duration_ns, lost_events, threads, threads[main]))
