"""What a zone costs a Python thread, by the method of bench/events.c: short bursts alternate, and
the median of their ratios is printed.

Prints (case - floor) / baseline, and the floor in nanoseconds. The floor is two bare timer reads,
and the baseline is `with f("name")` on a C context manager that does nothing. Both the baseline
and the case are taken less their loop, and less the case's own call where it has one.
"""

from __future__ import annotations

import sys
import time
from itertools import repeat
from statistics import median
from typing import Callable

from baseline import manager, read_timer
import tickline
from tickline import zone

BURST, ROUNDS, WARM_UP = 16384, 101, 10


def floors() -> None:
    read_timer(2 * BURST)


def loops() -> None:
    for _ in repeat(None, BURST):
        pass


def managers() -> None:
    for _ in repeat(None, BURST):
        with manager("name"):
            pass


def zones() -> None:
    for _ in repeat(None, BURST):
        with zone("name"):
            pass


def function() -> None:
    pass


decorated = zone(function)


def plain_calls() -> None:
    for _ in repeat(None, BURST):
        function()


def decorated_calls() -> None:
    for _ in repeat(None, BURST):
        decorated()


# The same as plain_calls, but apart: the switch changes how the interpreter has specialised code.
def switched_function() -> None:
    pass


def switched_calls() -> None:
    for _ in repeat(None, BURST):
        switched_function()


def time_ns(burst: Callable[[], None]) -> float:
    tickline.record_calls(burst is switched_calls)
    start_ns = time.perf_counter_ns()
    burst()
    end_ns = time.perf_counter_ns()
    tickline.record_calls(False)
    return (end_ns - start_ns) / BURST


def main() -> None:
    cases = {
        "zone": (zones, loops),
        "decorator": (decorated_calls, plain_calls),
        "call": (switched_calls, plain_calls),
    }
    if len(sys.argv) != 2 or sys.argv[1] not in cases or not tickline.is_recording():
        print(f"usage: tickline run -- python_events {'|'.join(cases)}", file=sys.stderr)
        sys.exit(2)
    burst, less = cases[sys.argv[1]]
    ratios, floors_ns = [], []
    for _ in range(WARM_UP + ROUNDS):
        floor_ns = time_ns(floors)
        baseline_ns = time_ns(managers) - time_ns(loops)
        ratios.append((time_ns(burst) - time_ns(less) - floor_ns) / baseline_ns)
        floors_ns.append(floor_ns)
    print(f"{median(ratios[WARM_UP:]):.4f} {median(floors_ns[WARM_UP:]):.2f}")


if __name__ == "__main__":
    main()
