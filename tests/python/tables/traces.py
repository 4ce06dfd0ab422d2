"""Traces to export, and the command."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["TICKLINE_BUILD"])
ROOT = Path(__file__).resolve().parents[3]
TICKLINE = BUILD / "tickline"


def run(*command, status=0, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, timeout=300,
                          **options)
    if done.returncode != status:
        raise AssertionError(f"{command} gave {done.returncode}: {done.stderr!r}")
    return done


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def report(*arguments):
    return json.loads(run(TICKLINE, *arguments, "--json").stdout, parse_constant=refuse)


def export(trace, form, *options):
    return run(TICKLINE, "export", trace, "--format", form, *options).stdout


def rows(trace, table, *options):
    lines = export(trace, "jsonl", "--table", table, *options).decode().split("\n")
    assert lines.pop() == ""
    return [json.loads(line, parse_constant=refuse) for line in lines]


class WithTraces(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)

    @classmethod
    def made(cls, name):
        folder = Path(tempfile.mkdtemp(dir=cls.folder))
        run(BUILD / "tests/made_trace", name, folder)
        return next(folder.iterdir())

    @classmethod
    def recorded(cls, program, *arguments):
        trace = Path(tempfile.mkdtemp(dir=cls.folder)) / "t.tick"
        run(TICKLINE, "run", "-q", "-o", trace, "--", BUILD / program, *arguments)
        return trace
