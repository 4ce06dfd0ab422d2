"""The commands of docs/fleets.md, against a ClickHouse server of this test's own."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
import unittest

from traces import BUILD, ROOT, WithTraces, report, rows, run

SERVER = shutil.which("clickhouse-server", path=os.environ["PATH"] + ":/usr/sbin")
MANUAL = (ROOT / "docs/fleets.md").read_text()

SERVER_CONFIG = """<yandex>
  <logger><level>warning</level><log>{folder}/server.log</log></logger>
  <listen_host>127.0.0.1</listen_host><tcp_port>{port}</tcp_port>
  <path>{folder}/data/</path><mark_cache_size>5368709120</mark_cache_size>
  <timezone>UTC</timezone><users_config>{folder}/server.xml</users_config>
  <profiles><default/></profiles><quotas><default/></quotas>
  <users><default>
    <password>{password}</password><networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile><quota>default</quota>
  </default></users>
</yandex>"""
CLIENT = """#!/bin/sh
exec {client} --host 127.0.0.1 --port {port} --password {password} "$@"
"""


def line_of_manual(start):
    (line,) = (line for line in MANUAL.split("\n") if line.startswith(start))
    return line


class Fleet(WithTraces):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        with socket.create_server(("127.0.0.1", 0)) as free:
            fields = {"folder": cls.folder, "port": free.getsockname()[1],
                      "password": os.urandom(8).hex(), "client": shutil.which("clickhouse-client")}
        (cls.folder / "server.xml").write_text(SERVER_CONFIG.format(**fields))
        (cls.folder / "clickhouse-client").write_text(CLIENT.format(**fields))
        (cls.folder / "clickhouse-client").chmod(0o700)
        server = subprocess.Popen([SERVER, f"--config-file={cls.folder}/server.xml"],
                                  cwd=cls.folder, stdin=subprocess.DEVNULL,
                                  stdout=subprocess.DEVNULL)
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.kill)
        deadline = time.monotonic() + 120
        while subprocess.run([cls.folder / "clickhouse-client", "-q", "SELECT 1"],
                             stdin=subprocess.DEVNULL, capture_output=True).returncode:
            assert server.poll() is None and time.monotonic() < deadline, "the server did not start"
            time.sleep(0.1)

    def shell(self, line, folder):
        path = f"{self.folder}:{BUILD}:{os.environ['PATH']}"
        run("bash", "-e", "-o", "pipefail", "-c", line, cwd=folder, stdin=subprocess.DEVNULL,
            env={**os.environ, "PATH": path})

    def ask(self, query):
        done = run(self.folder / "clickhouse-client", "-q", query, stdin=subprocess.DEVNULL)
        return [line.split("\t") for line in done.stdout.decode().split("\n")[:-1]]

    def test_traces_load_and_answer(self):
        self.shell(line_of_manual("clickhouse-client --multiquery"), ROOT)
        tables = [name for name, in self.ask("SHOW TABLES FROM tickline")]
        game = self.recorded("game", "20")
        traces = [game, self.recorded("tests/subject", "awkward-names"),
                  self.recorded("tests/subject", "vocabulary"),
                  *(self.made(name) for name in ("everything", "gpu", "hot", "snapshot"))]
        for trace in traces:
            trace.rename(trace.with_name("t.tick"))
            self.shell(line_of_manual("for t in"), trace.parent)
        traces = [trace.with_name("t.tick") for trace in traces]
        counts = ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in tables)
        expected = [report("sql", trace, f"SELECT {counts}")[0] for trace in traces]
        for table in tables:
            self.assertEqual(self.ask(f"SELECT count() FROM tickline.{table}"),
                             [[str(sum(row[table] for row in expected))]], table)

        zones = rows(game, "zones")
        self.assertEqual(
            self.ask("SELECT any(host), max(wall_ns), sum(duration_ns), max(day) FROM "
                     f"tickline.zones WHERE trace_id = '{zones[0]['trace_id']}'"),
            [[socket.gethostname(), str(last_ns := max(row["wall_ns"] for row in zones)),
              str(sum(row["duration_ns"] for row in zones)),
              time.strftime("%Y-%m-%d", time.gmtime(last_ns // 10**9))]])
        self.assertEqual(self.ask("SELECT hex(name) FROM tickline.zones WHERE name LIKE 'a,%' "
                                  "OR name LIKE '=%' ORDER BY name"),
                         [[name.encode().hex().upper()] for name in ("=1+1", 'a,"b"\nc')])
        self.assertEqual(self.ask("SELECT value FROM tickline.plots WHERE name = 'odd' "
                                  "ORDER BY time_ns, value NULLS FIRST"), [["\\N"], ["inf"]])
        answer = self.ask(re.search(r"```sql\n(.*?)```", MANUAL, re.S)[1])
        self.assertLessEqual({(row["name"], socket.gethostname(), "1") for row in zones},
                             {tuple(row[:3]) for row in answer})


if __name__ == "__main__":
    if not SERVER or not shutil.which("clickhouse-client"):
        print("skipped: this needs the packages clickhouse-server and clickhouse-client")
        sys.exit(77)
    unittest.main()
