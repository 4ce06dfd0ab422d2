"""export's csv, jsonl and sqlite, read by Python's own modules."""

import csv
import io
import re
import resource
import shutil
import signal
import socket
import sqlite3
import time
import unittest
from contextlib import closing

from traces import ROOT, TICKLINE, WithTraces, export, report, rows, run

ADDED = ["trace_id", "host", "wall_ns"]
MADE_WALL_NS = 10**18
MS = 10**6


def read_csv(data):
    return list(csv.DictReader(io.StringIO(data.decode(), newline=""), strict=True))


class Tables(WithTraces):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.everything = cls.made("everything")
        cls.columns = {}
        for column in report("sql", "--tables"):
            cls.columns.setdefault(column["table_name"], []).append(column["name"])

    def database(self, trace, *options):
        """Its tables, as lists of rows."""
        path = self.folder / "t.db"
        export(trace, "sqlite", "-o", path, *options)
        with closing(sqlite3.connect(path)) as connection:
            self.assertEqual(connection.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
            connection.row_factory = sqlite3.Row
            names = [row[0] for row in connection.execute("SELECT name FROM sqlite_master")]
            return {name: [dict(row) for row in connection.execute(f'SELECT * FROM "{name}"')]
                    for name in names}

    def refusal(self, *options):
        done = run(TICKLINE, "export", self.everything, *options, status=2)
        self.assertEqual(done.stdout, b"")
        return done.stderr.decode()

    def test_all_three_have_the_rows_of_sql(self):
        filled = set()
        for trace in (self.everything, self.made("gpu"), self.made("hot")):
            database = self.database(trace)
            self.assertEqual(list(database), list(self.columns))
            for table, kept in database.items():
                if not kept or table in filled:
                    continue
                filled.add(table)
                own = self.columns[table]
                self.assertEqual(list(kept[0]), ADDED + [name for name in own if name != "host"])
                self.assertEqual([{name: row[name] for name in own} for row in kept],
                                 report("sql", trace, f'SELECT * FROM "{table}"'))
                self.assertEqual(rows(trace, table), kept)
                fields = read_csv(export(trace, "csv", "--table", table))
                self.assertEqual([{name: type(value)(got[name]) if value is not None
                                   else got[name] or None for name, value in row.items()}
                                  for row, got in zip(kept, fields, strict=True)], kept)
        self.assertLessEqual({"zones", "frames", "plots", "messages", "flows", "async_zones",
                              "allocations", "lock_waits", "gpu_zones", "samples", "stacks",
                              "threads", "stats"}, filled)

    def test_a_table_without_rows_keeps_its_columns(self):
        self.assertEqual(export(self.everything, "jsonl", "--table", "crashes"), b"")
        self.assertEqual(export(self.everything, "csv", "--table", "crashes").decode(),
                         ",".join(ADDED + self.columns["crashes"]) + "\n")

    def test_wall_time_is_that_of_the_row(self):
        zones = {row["name"]: row["wall_ns"] for row in read_csv(export(self.everything, "csv"))}
        self.assertEqual(zones["last"], str(MADE_WALL_NS + 95 * MS))
        self.assertEqual([row["wall_ns"] for row in rows(self.everything, "allocations")],
                         [MADE_WALL_NS + 40 * MS, MADE_WALL_NS + 44 * MS])
        self.assertEqual({row["wall_ns"] for row in rows(self.everything, "threads")},
                         {MADE_WALL_NS})

    def test_a_recording_says_where_and_when(self):
        before_ns = time.time_ns()
        trace = self.recorded("tests/subject", "vocabulary")
        after_ns = time.time_ns()
        zones = rows(trace, "zones")
        self.assertEqual({row["host"] for row in zones}, {socket.gethostname()})
        self.assertTrue(all(before_ns < row["wall_ns"] < after_ns for row in zones))
        odd = [row["value"] for row in rows(trace, "plots") if row["name"] == "odd"]
        self.assertEqual(odd, [None, "Infinity"])

    def test_hosts_with_equal_pids_are_told_apart(self):
        tables = self.database(self.made("snapshot"))
        self.assertEqual({row["name"]: row["host"] for row in tables["zones"]},
                         {"long ago": "alpha", "decode": "alpha", "send": "alpha",
                          "receive": "beta"})
        self.assertEqual([row["host"] for row in tables["threads"]], ["alpha", "alpha", "beta"])
        self.assertEqual([row["host"] for row in tables["processes"]], ["alpha", "beta"])
        self.assertEqual({row["host"] for row in tables["stats"]}, {None})
        self.assertEqual({row["host"] for row in rows(self.everything, "zones")}, {None})

    def test_trace_id_follows_the_contents(self):
        def id_of(trace, *options):
            (only,) = {row["trace_id"] for row in rows(trace, "threads", *options)}
            return only

        first, second = (self.recorded("tests/subject", "vocabulary") for _ in range(2))
        copy = shutil.copy(first, self.folder / "copy.tick")
        run(TICKLINE, "symbolize", copy)
        self.assertRegex(id_of(first), "^[0-9a-f]{16}$")
        self.assertEqual(id_of(copy), id_of(first))
        self.assertEqual(id_of(first, "--from", "1us"), id_of(first))
        # Made traces all start at one time.
        made = [self.everything, self.made("gpu"), self.made("hot")]
        self.assertEqual(len({id_of(trace) for trace in (first, second, *made)}), 5)
        self.assertEqual(id_of(first, "--trace-id", "build '7'"), "build '7'")

    def test_a_range_selects_by_start(self):
        limits = ("--from", "12ms", "--to", "95ms")
        tables = self.database(self.everything, *limits)
        self.assertEqual(sorted(row["name"] for row in tables["zones"]), ["pop", "think"])
        self.assertEqual(len(tables["threads"]), 4)
        self.assertNotIn("stats", tables)
        self.assertEqual([row["value"] for row in rows(self.everything, "plots", "--to", "33ms")],
                         [1, 4])
        self.assertEqual(rows(self.everything, "zones", "--from", "3000000h"), [])
        self.assertIn("whole trace", self.refusal("-f", "csv", "--table", "stats", *limits))

    def test_text_stays_text(self):
        trace = self.recorded("tests/subject", "awkward-names")
        names = ["bad \ufffd\ufffd bytes", "escape \033[31m\a", 'a,"b"\nc', "=1+1", "café 世界"]
        tables = self.database(trace, "--table", "zones", "--table", "arguments",
                               "--table", "zones")
        self.assertEqual(list(tables), ["zones", "arguments"])
        self.assertEqual([row["name"] for row in tables["zones"]], names)
        self.assertEqual([row["value"] for row in tables["arguments"]], names)
        self.assertEqual([row["text"] for row in rows(trace, "messages")], names)
        self.assertEqual([row["name"] for row in read_csv(export(trace, "csv"))][2:],
                         ['a,"b"\nc', "'=1+1", "café 世界"])

    def test_a_database_goes_through_a_pipe(self):
        path = self.folder / "piped.db"
        path.write_bytes(export(self.everything, "sqlite"))
        with closing(sqlite3.connect(path)) as connection:
            self.assertEqual(connection.execute("SELECT count(*) FROM zones").fetchone(), (5,))

    def test_a_full_disk_loses_nothing(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

        scratch = self.folder / "scratch"
        scratch.mkdir()
        path = scratch / "old.db"
        path.write_text("old")
        done = run(TICKLINE, "export", self.everything, "-f", "sqlite", "-o", path, status=2,
                   preexec_fn=limit, env={"TMPDIR": scratch})
        self.assertIn(b"cannot make the database", done.stderr)
        self.assertEqual(path.read_text(), "old")
        self.assertEqual(list(scratch.iterdir()), [path])

    def test_the_clickhouse_schema_names_exported_columns(self):
        """Loading would silently leave any other column empty."""
        schema = (ROOT / "share/clickhouse.sql").read_text()
        tables = re.findall(r"tickline\.(\w+) \((.*?)\n\)", schema, re.S)
        self.assertEqual(len(tables), schema.count("CREATE TABLE"))
        for table, body in tables:
            names = re.findall(r"(\w+) (?:Nullable|String|Int64)", body)
            self.assertEqual(names[:3], ADDED)
            self.assertLessEqual(set(names[3:]), set(self.columns[table]), table)

    def test_mistakes_are_named(self):
        self.assertIn("no table 'zonez'", self.refusal("-f", "csv", "--table", "zonez"))
        self.assertIn("one table",
                      self.refusal("-f", "csv", "--table", "zones", "--table", "plots"))
        self.assertIn("--trace-id is empty", self.refusal("-f", "jsonl", "--trace-id", ""))
        self.assertIn("--table", self.refusal("-f", "chrome", "--table", "zones"))


if __name__ == "__main__":
    unittest.main()
