"""@tickline.zone"""

from support import Case


class Decorator(Case):
    def test_functions_and_methods(self):
        def program():
            import functools
            import tickline

            @tickline.zone  # bare
            def bare(n):
                return n and bare(n=n - 1) + 1

            @tickline.zone("named", text="note", channel=tickline.Channel("c"))
            def fails():
                raise KeyError

            class Thing:
                @tickline.zone()
                def method(self):
                    return self

                @tickline.zone
                @classmethod
                def outside(cls):
                    return cls

                @classmethod
                @tickline.zone
                def inside(cls):
                    return cls

                @tickline.zone
                @staticmethod
                def static(value):
                    return value

                @property
                @tickline.zone
                def getter(self):
                    return 7

                @tickline.zone
                def __init_subclass__(cls):
                    cls.seen = True

            class Part(Thing):
                pass

            thing = Part()
            bound = thing.method
            assert bare(2) == 2 and Part.seen and thing.static(1) == 1 and thing.getter == 7
            assert thing.method() is bound() is Thing.method(thing) is thing
            assert thing.outside() is Part.inside() is Part
            assert tickline.zone(functools.partial(max, 1))(2) == 2
            try:
                fails()
            except KeyError as error:
                assert error.__traceback__.tb_next.tb_frame.f_code.co_name == "fails"

        trace = self.record(program)
        once = ["outside", "inside", "static", "getter", "__init_subclass__"]
        self.assertEqual(trace.counts(), {"bare": 3, "named": 1, "Thing.method": 3, "max": 1,
                                          **{f"Thing.{name}": 1 for name in once}})
        rows = {row["name"]: row for row in trace.report("stats")}
        self.assertEqual((rows["bare"]["file"], rows["bare"]["line"]),
                         (str(self.script), self.line_of("bare")))
        self.assertEqual((rows["named"]["function"], rows["named"]["channel"]), ("fails", "c"))
        self.assertEqual(trace.details()["named"]["text"], "note")

    def test_it_stands_in_for_the_function(self):
        def program():
            import copy
            import inspect
            import pickle
            import weakref
            import tickline

            def plain(a: int, b=2, *, c=3) -> int:
                """Doc."""

            def generator(a):
                yield

            async def coroutine(a):
                pass

            async def async_generator(a):
                yield

            for original in (plain, generator, coroutine, async_generator):
                wrapped = globals()[original.__name__] = tickline.zone(original)
                for question in (inspect.signature, inspect.getdoc, inspect.getsource,
                                 inspect.iscoroutinefunction, inspect.isgeneratorfunction,
                                 inspect.isasyncgenfunction, inspect.isroutine):
                    assert question(wrapped) == question(original), (question, original)
                for name in ("__name__", "__qualname__", "__module__", "__annotations__"):
                    assert getattr(wrapped, name) == getattr(original, name)
                assert pickle.loads(pickle.dumps(wrapped)) is copy.deepcopy(wrapped) is wrapped
                assert weakref.ref(wrapped)() is wrapped and wrapped.__wrapped__ is original
            assert plain.__defaults__ == (2,)

        self.python(self.write(program))

    def test_coroutines(self):
        def program():
            import asyncio
            import tickline

            @tickline.zone
            async def wait(seconds):
                with tickline.zone("part"):
                    pass
                await asyncio.sleep(seconds)
                return seconds

            class Handler:
                async def __call__(self):
                    await asyncio.sleep(0)

            async def main():
                cancelled = asyncio.ensure_future(wait(100))
                assert await asyncio.gather(*(wait(0.02) for _ in range(10))) == [0.02] * 10
                cancelled.cancel()
                wait(0).close()
                await tickline.zone(Handler())()

            asyncio.run(main())

        trace = self.record(program)
        self.assertEqual(trace.paths(), {"part": 11})
        self.assertEqual(trace.counts("async"), {"wait": 11, "Handler": 1})
        (row,) = trace.report("async", "--name", "wait")
        self.assertGreater(row["min_ns"], 15_000_000)

    def test_generators(self):
        def program():
            import tickline

            @tickline.zone
            def echo():
                try:
                    yield (yield 1)
                except KeyError:
                    yield "caught"
                finally:
                    tickline.instant("finally")
                return "result"

            def delegate():
                assert (yield from echo()) == "result"

            with tickline.zone("first"):
                talk = delegate()
                assert next(talk) == 1 and talk.send(2) == 2
            with tickline.zone("second"):
                assert talk.throw(KeyError()) == "caught" and list(talk) == []
            with tickline.zone("closed"):
                talk = echo()
                next(talk)
                talk.close()

        trace = self.record(program)
        self.assertEqual(trace.paths(), {"first": 1, "second": 1, "closed": 1,
                                         "first;echo": 2, "second;echo": 2, "closed;echo": 2})
        self.assertEqual([row["zone"] for row in trace.report("messages")], ["echo"] * 2)

    def test_async_generators(self):
        def program():
            import asyncio
            import tickline

            async def echo():
                try:
                    yield (yield 1)
                except KeyError:
                    yield "caught"
                finally:
                    await asyncio.sleep(0)
                    tickline.instant("finally")

            async def main():
                talk = tickline.zone("talk")(echo)()
                assert await talk.asend(None) == 1 and await talk.asend(2) == 2
                assert await talk.athrow(KeyError()) == "caught"
                assert [value async for value in talk] == []
                for generator in left_to_the_loop:
                    await generator.asend(None)

            left_to_the_loop = [tickline.zone("left")(echo)() for _ in range(10)]
            asyncio.run(main())

        trace = self.record(program)
        self.assertEqual(trace.counts("async"), {"talk": 4, "left": 20})
        self.assertEqual(trace.texts(), ["finally"] * 11)
