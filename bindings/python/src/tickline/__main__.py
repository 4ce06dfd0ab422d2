"""python -m tickline: runs an unmodified program, and records its calls."""

from __future__ import annotations

import argparse
import builtins
import importlib.machinery
import importlib.util
import io
import os
import runpy
import sys
import types
from typing import Callable, NoReturn

import tickline


def fail(reason: str) -> NoReturn:
    print(f"tickline: {reason}", file=sys.stderr)
    sys.exit(2)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tickline",
        usage="%(prog)s [-o FILE] [-m] PROGRAM [ARGUMENT]...",
        description="Runs a Python program, and records every call in it as a zone.",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE",
        help="the trace to write; PROGRAM's name with .tick, unless something records already",
    )
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="PROGRAM is a module, not a script"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not options.command:
        parser.error("no program to run")
    return options


def load_script(path: str) -> Callable[[], object]:
    """Does what the interpreter would. runpy would add its own calls to the trace, and take
    __main__ away while the script's threads still run."""
    file = os.path.abspath(path)
    try:
        with io.open_code(file) as source:
            code = compile(source.read(), file, "exec", dont_inherit=True)
    except OSError as error:
        fail(f"cannot read {path}: {error.strerror}")
    module = types.ModuleType("__main__")
    loader = importlib.machinery.SourceFileLoader("__main__", file)
    vars(module).update(__file__=file, __cached__=None, __builtins__=builtins, __loader__=loader)
    sys.modules["__main__"] = module
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = os.path.dirname(os.path.realpath(file))
    return lambda: exec(code, vars(module))


def load_module(name: str) -> Callable[[], object]:
    try:
        is_there = importlib.util.find_spec(name) is not None
    except (ImportError, ValueError) as error:
        fail(f"cannot find {name}: {error}")
    if not is_there:
        fail(f"no module named {name}")
    return lambda: runpy.run_module(name, run_name="__main__", alter_sys=True)


def main() -> None:
    options = parse_options()
    sys.argv[:] = options.command
    run = (load_module if options.is_module else load_script)(sys.argv[0])
    if options.output is not None or not tickline.is_recording():
        name = os.path.basename(options.command[0]).removesuffix(".py")
        output = f"{name}.tick" if options.output is None else options.output
        try:
            tickline.start(output)
        except OSError as error:
            fail(f"cannot write {output}: {error.strerror}")
        if options.output is None:
            print(f"tickline: recording to {output}", file=sys.stderr)
    # It stays on until exit, for the program's threads and its atexit functions.
    tickline.record_calls()
    run()


if __name__ == "__main__":
    main()
