"""Running programs in real interpreters, and reading their traces through the command."""

import inspect
import json
import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
from collections import Counter
from pathlib import Path

TICKLINE = os.environ["TICKLINE"]
ROOT = Path(__file__).resolve().parents[2]


def run(*command, status=0, cwd=None, **variables):
    """A variable that is None is taken out of the environment."""
    environment = {k: v for k, v in {**os.environ, **variables}.items() if v is not None}
    done = subprocess.run([str(part) for part in command], cwd=cwd, env=environment, text=True,
                          capture_output=True, timeout=300)
    if done.returncode != status:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


class Trace:
    def __init__(self, path):
        self.path = path

    def report(self, name, *options):
        return json.loads(run(TICKLINE, name, self.path, "--json", *options).stdout)

    def counts(self, name="stats", *options):
        counts = Counter()
        for row in self.report(name, *options):
            counts[row["name"]] += row["count"]
        return dict(counts)

    def paths(self):
        """Without the classes and functions that newer interpreters put in front of names."""
        counts = Counter()
        for row in self.report("flame"):
            names = (name.rpartition(".")[2] for name in row["path"].split(";"))
            counts[";".join(names)] += row["count"]
        return dict(counts)

    def texts(self):
        return [row["text"] for row in self.report("messages")]

    def details(self):
        """The text, colour and arguments of each zone that has any, by its name."""
        exported = self.path.with_suffix(".json")
        run(TICKLINE, "export", self.path, "--format", "chrome", "-o", exported)
        events = json.loads(exported.read_text())["traceEvents"]
        return {e["name"]: e["args"] for e in events if e["ph"] == "X" and e.get("args")}


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.script = self.folder / "program.py"

    def write(self, program):
        """Makes a script of a function's body, which is never called here."""
        lines, _ = inspect.getsourcelines(program)
        self.script.write_text(textwrap.dedent("".join(lines[1:])))
        return self.script

    def line_of(self, mark):
        """The script's line that ends in this comment."""
        lines = self.script.read_text().splitlines()
        (number,) = (i for i, line in enumerate(lines, 1) if line.endswith(f"# {mark}"))
        return number

    def python(self, *arguments, before=(), says=r"\A\Z", **options):
        """Development mode checks the extension's use of memory and of the GIL."""
        done = run(*before, sys.executable, "-X", "dev", "-W", "ignore::DeprecationWarning",
                   *arguments, cwd=self.folder, **options)
        self.assertRegex(done.stderr, says)
        return done

    def record(self, program, *arguments, problems=None, options=(), **keywords):
        """Runs a function's body, or a command line of the interpreter, under tickline run."""
        first = self.write(program) if callable(program) else program
        before = (TICKLINE, "run", "-q", "-o", "run.tick", *options, "--")
        self.output = self.python(first, *arguments, before=before, **keywords).stdout
        return self.sound("run.tick", problems)

    def sound(self, name, problems=None):
        trace = Trace(self.folder / name)
        trace.info = trace.report("info")
        self.assertTrue(trace.info["complete"])
        self.assertEqual(trace.info["lost_events"], 0)
        found = {kind: count for kind, count in trace.info["problems"].items() if count}
        self.assertEqual(found, problems or {}, trace.info["problem_list"])
        return trace
