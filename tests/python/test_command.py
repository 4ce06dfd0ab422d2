"""python -m tickline"""

from support import Case


def unmodified():
    import atexit
    import os
    import sys

    def leaf():
        pass

    leaf()
    atexit.register(leaf)
    assert sys.modules["__main__"].leaf is leaf and sys.path[0] == os.path.dirname(__file__)
    print(__name__, sys.argv[1:])
    sys.exit(3)


class Command(Case):
    def test_script_under_a_recorder(self):
        self.write(unmodified)
        trace = self.record("-m", "tickline", "program.py", "-o", "--", "x", status=3)
        self.assertEqual(self.output, "__main__ ['-o', '--', 'x']\n")
        self.assertEqual([trace.paths()[path] for path in ("<module>", "<module>;leaf", "leaf")],
                         [1, 1, 1])
        self.assertEqual([file.name for file in self.folder.glob("*.tick")], ["run.tick"])

    def test_its_own_file(self):
        self.write(unmodified)
        self.python("-m", "tickline", self.script, status=3, says="recording to program.tick")
        self.assertEqual(self.sound("program.tick").counts()["leaf"], 2)

    def test_module(self):
        (self.folder / "tool.py").write_text("def leaf(): pass\nleaf()\nprint(__name__)")
        done = self.python("-m", "tickline", "-o", "chosen.tick", "-m", "tool")
        self.assertEqual(done.stdout, "__main__\n")
        self.assertEqual(self.sound("chosen.tick").counts()["leaf"], 1)

    def test_bad_usage(self):
        self.script.write_text("")
        for arguments, reason in (((), "no program"), (("absent.py",), "cannot read absent.py"),
                                  (("-m", "absent"), "no module named absent"),
                                  (("-o", "no/such.tick", "program.py"), "cannot write")):
            self.python("-m", "tickline", *arguments, status=2, says=reason)
        self.assertEqual(list(self.folder.glob("*.tick")), [])
