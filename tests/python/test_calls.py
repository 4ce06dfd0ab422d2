"""record_calls()"""

import sys

from support import Case


class Calls(Case):
    def test_exact_counts_and_places(self):
        def program():
            import tickline

            class Box:
                def __init__(self):
                    pass

                def __getitem__(self, index):
                    return index

                @property
                def size(self):
                    return 1

            def numbers():
                yield 1
                yield 2

            def work():  # work
                # Often enough for the interpreter to specialise each of these calls.
                for _ in range(1000):
                    box = Box()
                    box[box.size]
                    for _ in numbers():
                        pass

            work()
            assert tickline.record_calls() is False and tickline.record_calls() is True
            work()
            assert tickline.record_calls(False) is True
            work()

        trace = self.record(program)
        self.assertEqual(trace.paths(), {"work": 1, "work;__init__": 1000, "work;size": 1000,
                                         "work;__getitem__": 1000, "work;numbers": 3000})
        (row,) = trace.report("stats", "--name", "work")
        self.assertEqual((row["file"], row["line"], row["channel"]),
                         (str(self.script), self.line_of("work"), "python.calls"))

    def test_switching_in_mid_stack(self):
        def program():
            import tickline

            def leaf():
                pass

            def switch(on):
                with tickline.zone("explicit"):
                    tickline.record_calls(on)
                    leaf()

            def off_and_on():
                switch(False)
                switch(True)

            switch(True)
            off_and_on()
            switch(False)
            leaf()

        self.assertEqual(self.record(program).paths(), {
            "explicit": 1, "explicit;leaf": 1,
            "off_and_on": 1, "off_and_on;switch": 1, "off_and_on;switch;explicit": 1,
            "off_and_on;explicit": 1, "off_and_on;explicit;leaf": 1,
            "switch": 1, "switch;explicit": 1})

    def test_exceptions_generators_and_explicit_zones(self):
        def program():
            import tickline

            def fail(depth):
                if depth:
                    fail(depth - 1)
                raise KeyError

            def catcher():
                with tickline.zone("spans"):
                    try:
                        yield
                    except KeyError:
                        yield "caught"

            @tickline.zone("decorated")
            def steps():
                yield

            thrown_into = catcher()
            next(thrown_into)
            tickline.record_calls()
            try:
                fail(1)
            except KeyError as error:
                assert thrown_into.throw(error) == "caught"
            list(thrown_into)
            list(steps())
            tickline.record_calls(False)

        trace = self.record(program)
        self.assertEqual(trace.paths(), {"fail": 1, "fail;fail": 1, "catcher": 2, "decorated": 2,
                                         "decorated;steps": 2})
        self.assertEqual(trace.counts("async"), {"spans": 1})

    def test_asyncio(self):
        def program():
            import asyncio
            import tickline

            @tickline.zone("whole")
            async def task():
                for _ in range(3):
                    with tickline.zone("waits"):
                        await asyncio.sleep(0)

            async def main():
                await asyncio.gather(*(task() for _ in range(10)))

            tickline.record_calls()
            asyncio.run(main())

        trace = self.record(program)
        self.assertEqual(trace.counts()["task"], 40)
        self.assertEqual(trace.counts("async"), {"whole": 10, "waits": 30})

    def test_all_threads(self):
        def program():
            import _thread
            import threading
            import tickline

            def leaf():
                pass

            def work(ready, go):
                ready.release()
                go.acquire()
                for _ in range(500):
                    leaf()

            def start(name):
                ready, go = threading.Lock(), threading.Lock()
                ready.acquire(), go.acquire()
                thread = threading.Thread(target=work, args=(ready, go), name=name)
                thread.start()
                ready.acquire()
                return thread, go

            def finish(thread, go):
                go.release()
                thread.join()

            earlier = start("earlier")
            tickline.record_calls()
            finish(*earlier)
            finish(*start("later"))
            done = threading.Lock()
            done.acquire()
            _thread.start_new_thread(lambda: (leaf(), done.release()), ())
            done.acquire()
            outlasts = start("outlasts")
            while _thread._count() > 1:
                pass
            tickline.record_calls(False)
            finish(*outlasts)

        trace = self.record(program)
        for thread, counts in (("earlier", {"leaf": 500}), ("later", {"leaf": 500, "work": 1}),
                               ("outlasts", {"work": 1}), ("*", {"leaf": 1001, "work": 2})):
            self.assertEqual(
                trace.counts("stats", "--thread", thread, "--name", "leaf", "--name", "work"),
                counts, thread)

    def test_beside_other_profilers(self):
        def program():
            import cProfile
            import sys
            import tickline

            def leaf():
                pass

            def work():
                for _ in range(100):
                    leaf()

            def start_profiler():
                profiler.enable()

            def tracer(frame, event, argument):
                traced.append(frame.f_code.co_name)

            profiler, traced = cProfile.Profile(), []
            sys.settrace(tracer)
            tickline.record_calls()
            start_profiler()
            work()
            tickline.record_calls(False)
            work()
            profiler.disable()
            sys.settrace(None)
            assert traced.count("leaf") == 200
            assert [e.callcount for e in profiler.getstats() if e.code is leaf.__code__] == [200]

        self.assertEqual(self.record(program).paths(),
                         {"start_profiler": 1, "work": 1, "work;leaf": 100})

    def test_recursion_goes_as_deep_as_without(self):
        def program():
            import sys
            import threading
            import tickline

            def dive(depth):
                return depth and dive(depth - 1) + 1

            def after():
                pass

            def work():
                print(dive(30000 if sys.version_info >= (3, 11) else 500))
                after()

            sys.setrecursionlimit(100000)
            threading.stack_size(1 << 20)
            tickline.record_calls()
            threading.Thread(target=work).start()

        trace = self.record(program)
        counts, depth = trace.counts(), int(self.output)
        self.assertEqual(counts["after"], 1)
        if sys.version_info[:2] == (3, 11):
            self.assertGreater(counts["dive"], 100)
            self.assertEqual(trace.texts(),
                             ["Python calls are not recorded until this deep recursion returns"])
        else:
            self.assertEqual(counts["dive"], depth + 1)
