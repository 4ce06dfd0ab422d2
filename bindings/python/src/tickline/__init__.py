"""Tickline, a nanosecond frame and instrumentation profiler.

    import tickline

    @tickline.zone
    def step():
        with tickline.zone("physics"):
            ...
        tickline.frame()

Record with `tickline run -- python3 game.py`. Until something records, events go nowhere.
"""

import atexit as _atexit
import os as _os

from . import _children, _native
from ._monitor import MonitorFrame, MonitorThread, MonitorZone, monitor_frame
from ._native import (
    Channel, Zone, app_info, async_begin, async_end, channel_set, flow_begin, flow_end, flow_step,
    frame, frame_begin, frame_end, frame_image, instant, is_recording, listen, mask_get, mask_set,
    message, monitor_start, monitor_stop, now_ns, plot, plot_configure, process_instant,
    record_calls, ring_start, ring_stop, snapshot, snapshot_configure, snapshot_on_frame,
    snapshot_on_zone, start, stop, thread_group, thread_name, track_zone, zone,
)

__all__ = [
    "MASK_ALL", "MASK_DEFAULT", "MASK_DRAIN", "Channel", "MonitorFrame", "MonitorThread",
    "MonitorZone", "Zone", "app_info", "async_begin", "async_end", "channel_set", "flow_begin",
    "flow_end", "flow_step", "frame", "frame_begin", "frame_end", "frame_image", "instant",
    "is_recording", "listen", "mask_get", "mask_set", "message", "monitor_frame", "monitor_start",
    "monitor_stop", "now_ns", "plot", "plot_configure", "process_instant", "record_calls",
    "ring_start", "ring_stop", "snapshot", "snapshot_configure", "snapshot_on_frame",
    "snapshot_on_zone", "start", "stop", "thread_group", "thread_name", "track_zone", "zone",
]
__version__ = _native.VERSION

MASK_DEFAULT = 1
MASK_DRAIN = 1 << 63
MASK_ALL = MASK_DRAIN - 1

_native.hide_folder(_os.path.dirname(__file__) + _os.sep)
_children.finish_their_files()
# What runs after this is the interpreter taking itself apart.
_atexit.register(record_calls, False)
