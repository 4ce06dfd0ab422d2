"""with tickline.zone(...)"""

from support import Case


class Zones(Case):
    def test_count_nesting_and_place(self):
        def program():
            import tickline

            def helper(name):
                return tickline.zone(name)

            def work():
                with tickline.zone("outer"):  # outer
                    for _ in range(1000):
                        with helper("inner"):  # inner
                            pass
                with tickline.zone():  # nameless
                    pass

            for _ in range(50):
                work()

        trace = self.record(program)
        self.assertEqual(trace.paths(), {"outer": 50, "outer;inner": 50000, "work": 50})
        self.assertEqual(
            {r["name"]: (r["file"], r["function"], r["line"]) for r in trace.report("stats")},
            {name: (str(self.script), "work", self.line_of(mark))
             for name, mark in (("outer", "outer"), ("inner", "inner"), ("work", "nameless"))})

    def test_every_way_out_of_a_block(self):
        def program():
            import tickline

            def leave(how):
                for _ in range(1):
                    with tickline.zone("a"), tickline.zone(how):
                        if how == "return":
                            return
                        if how == "break":
                            break
                        raise KeyError

            leave("return")
            leave("break")
            try:
                leave("raise")
            except KeyError:
                with tickline.zone("caught"):
                    raise SystemExit

        self.assertEqual(self.record(program).paths(),
                         {"a": 3, "a;return": 1, "a;break": 1, "a;raise": 1, "caught": 1})

    def test_text_colour_and_arguments(self):
        def program():
            import tickline
            with tickline.zone("outer", text="first", color=0x102030) as outer:
                with tickline.zone("inner") as inner:
                    outer.text("second")
                    inner.color(0xABCDEF)
                    for key, value in dict(low=-2**63, big=2**64 - 1, huge=-10**30, real=0.5,
                                           word="w", flag=True).items():
                        inner.argument(key, value)

        details = self.record(program).details()
        self.assertEqual(details["outer"]["text"], "first\nsecond")
        self.assertEqual(details["outer"]["color"], "#102030")
        self.assertEqual(int(details["inner"].pop("low")), -2**63)
        self.assertEqual(details["inner"], {"color": "#abcdef", "big": str(2**64 - 1),
                                            "huge": str(-10**30), "real": 0.5, "word": "w",
                                            "flag": 1})

    def test_one_place_with_several_labels(self):
        def program():
            import tickline
            channels = [None, tickline.Channel("a"), tickline.Channel("b")]
            for i in range(60):
                with tickline.zone("xy"[i % 2], channel=channels[i % 3]):
                    pass

        rows = self.record(program).report("stats")
        self.assertEqual({(row["name"], row["channel"]): row["count"] for row in rows},
                         {(name, channel): 10 for name in "xy" for channel in ("", "a", "b")})

    def test_odd_strings(self):
        def program():
            import tickline

            class Odd(str):
                __hash__ = None

            for name in ("\U0001F600 é", "lone \udc80", "nul\0more", "", Odd("subclass")):
                with tickline.zone(name, text=name):
                    tickline.instant(name)
                    tickline.message(name + "!")

        trace = self.record(program)
        names = ["\U0001F600 é", "lone \\udc80", "nul\\x00more", "", "subclass"]
        self.assertEqual(trace.counts(), dict.fromkeys(names, 1))
        self.assertEqual(trace.texts()[::2], names)
        self.assertEqual(trace.texts()[1::2],
                         ["\U0001F600 é!", "lone \\udc80!", "nul\0more!", "!", "subclass!"])

    def test_blocks_that_suspend_are_async_zones(self):
        def program():
            import asyncio
            import tickline

            async def task():
                with tickline.zone("before"):
                    pass
                with tickline.zone("awaits") as zone:
                    with tickline.zone("inside"):
                        pass
                    await asyncio.sleep(0)
                    zone.text("t")
                    zone.argument("k", 3)
                with tickline.zone("awaits in a handler"):
                    try:
                        raise KeyError
                    except KeyError:
                        with tickline.zone("handler"):
                            pass
                        await asyncio.sleep(0)
                with tickline.zone("async with"):
                    async with lock:
                        pass
                try:
                    with tickline.zone("after"):
                        sum(i for i in range(3))
                finally:
                    await asyncio.sleep(0)

            async def main():
                global lock
                lock = asyncio.Lock()
                await asyncio.gather(*(task() for _ in range(20)))

            asyncio.run(main())

        trace = self.record(program)
        self.assertEqual(trace.paths(), dict.fromkeys(["before", "inside", "handler", "after"], 20))
        self.assertEqual(trace.counts("async"),
                         dict.fromkeys(["awaits", "awaits in a handler", "async with"], 20))
        self.assertEqual(trace.texts(), ["awaits: t", "awaits: k=3"] * 20)

    def test_a_long_block(self):
        def program():
            import tickline
            body = "  x = [1]\n" * 500
            exec(f"def f():\n with z('plain'):\n{body} with z('yields'):\n{body}  yield\nlist(f())",
                 {"z": tickline.zone})

        trace = self.record(program)
        self.assertEqual((trace.counts(), trace.counts("async")), ({"plain": 1}, {"yields": 1}))

    def test_zones_that_outlive_their_caller(self):
        def program():
            import contextlib
            import threading
            import tickline

            def numbers():
                with tickline.zone("yields"):
                    yield 1

            finished, dropped = numbers(), numbers()
            stack = contextlib.ExitStack()
            with tickline.zone("first"):
                next(finished), next(dropped)
                stack.enter_context(tickline.zone("stacked"))
                tickline.zone("forgotten").__enter__()
            with tickline.zone("second"):
                del dropped
                stack.close()
            thread = threading.Thread(target=list, args=(finished,))
            thread.start()
            thread.join()

        trace = self.record(program)
        self.assertEqual(trace.paths(), {"first": 1, "second": 1})
        self.assertEqual(trace.counts("async"), {"yields": 2, "stacked": 1, "forgotten": 1})

    def test_a_zone_object_is_used_again(self):
        def program():
            import unittest
            import tickline
            raises = unittest.TestCase().assertRaisesRegex
            zone = tickline.zone("again")
            for _ in range(3):
                with zone:
                    with raises(RuntimeError, "already open"), zone:
                        pass
            raises(RuntimeError, "not open", zone.text, "late")
            raises(RuntimeError, "not open", zone.__exit__, None, None, None)

        self.assertEqual(self.record(program).paths(), {"again": 3})
