"""The stubs, against the built module and against a user's code."""

import os
import sys

from support import Case, run


class Stubs(Case):
    def mypy(self, module, *arguments, **options):
        return run(sys.executable, "-m", module, *arguments, cwd=self.folder,
                   MYPYPATH=os.environ["PYTHONPATH"], **options)

    def test_they_match_the_module(self):
        self.mypy("mypy.stubtest", "tickline._native")

    def test_the_decorator_keeps_types(self):
        def program():
            import tickline

            @tickline.zone
            def bare(n: int) -> int:
                with tickline.zone("block"):
                    return n

            @tickline.zone("named")
            async def named(n: int) -> str:
                return bare(n)  # returns

            async def caller() -> None:
                await named("one")  # passes

        errors = self.mypy("mypy", "--strict", "--no-error-summary", self.write(program),
                           status=1).stdout.splitlines()
        self.assertEqual([int(error.split(":")[1]) for error in errors],
                         [self.line_of("returns"), self.line_of("passes")], errors)
