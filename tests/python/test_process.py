"""Living in a process: C libraries, children, shutdown and memory."""

import os
import signal

from support import Case


class WithC(Case):
    def test_zones_nest_whichever_copy_comes_first(self):
        def program():
            import ctypes
            import sys
            if sys.argv[2] == "python first":
                import tickline
            guest = ctypes.CDLL(sys.argv[1])
            import tickline  # noqa: F811

            @ctypes.CFUNCTYPE(None)
            def callback():
                with tickline.zone("inner"):
                    guest.guest_in_channel()

            for _ in range(100):
                with tickline.zone("outer"):
                    guest.guest_call(callback)
            tickline.channel_set("shared", False)
            tickline.record_calls()
            assert guest.guest_call_on_thread(callback) == 0
            tickline.record_calls(False)

        for kind in ("static", "shared"):
            for order in ("python first", "c first"):
                with self.subTest(kind=kind, order=order):
                    guest = f"{os.environ['GUESTS']}/libpython_guest_{kind}.so"
                    trace = self.record(program, guest, order)
                    paths = {p: n for p, n in trace.paths().items() if "__get" not in p}
                    self.assertEqual(paths, {
                        "outer": 100, "outer;c": 100, "outer;c;inner": 100,
                        "outer;c;inner;c in channel": 100,
                        "c": 1, "c;callback": 1, "c;callback;inner": 1})
                    self.assertCountEqual([row["name"] for row in trace.info["thread_list"]],
                                          ["MainThread", "from c"])


def workers():
    import multiprocessing
    import sys
    import threading
    import tickline

    @tickline.zone
    def square(n):
        return n * n

    def leave_a_thread():
        threading.Thread(target=lambda: (threading.main_thread().join(), square(0))).start()

    if __name__ == "__main__":
        with tickline.zone("parent"):
            pool = multiprocessing.get_context(sys.argv[1]).Pool(2, leave_a_thread)
            assert pool.map(square, range(50)) == [n * n for n in range(50)]
            pool.close()
            pool.join()


class Children(Case):
    def test_fork_inside_zones(self):
        def program():
            import os
            import tickline

            def leaf():
                pass

            def split():
                with tickline.zone("spans"):
                    yield os.fork()

            def work():
                with tickline.zone("open") as zone:
                    (child,) = split()
                    zone.text("in both")
                leaf()
                return child

            tickline.record_calls()
            if work():
                assert os.wait()[1] == 0

        trace = self.record(program)
        self.assertEqual(trace.counts("stats", "--name", "leaf", "--name", "open"),
                         {"leaf": 2, "open": 1})
        self.assertEqual([row["name"] for row in trace.info["thread_list"]], ["MainThread"] * 2)

    def test_multiprocessing_under_a_recorder(self):
        for method in ("fork", "spawn", "forkserver"):
            with self.subTest(method):
                self.assertEqual(self.record(workers, method).counts(), {"parent": 1, "square": 52})

    def test_multiprocessing_with_own_files(self):
        for method in ("fork", "spawn", "forkserver"):
            with self.subTest(method):
                self.python(self.write(workers), method, TICKLINE_OUTPUT=f"{method}.tick")
                files = [self.sound(file) for file in self.folder.glob(f"{method}.*tick")]
                self.assertEqual(sum(file.counts().get("square", 0) for file in files), 52)


class Ends(Case):
    def test_events_during_shutdown(self):
        def program():
            import tickline

            class Late:
                @tickline.zone("destructor")
                def __del__(self, zone=tickline.zone):
                    with zone("inside"):
                        pass

            def suspended():
                with tickline.zone("left open"):
                    yield

            until_exit = [Late(), suspended()]
            next(until_exit[1])
            tickline.record_calls()

        trace = self.record(program)
        self.assertEqual(trace.paths()["destructor;inside"], 1)
        self.assertEqual(trace.counts("async"), {"left open": 1})

    def test_a_daemon_thread_that_never_returns(self):
        def program():
            import threading
            import tickline

            def forever():
                with tickline.zone("forever"):
                    started.set()
                    threading.Event().wait()

            started = threading.Event()
            threading.Thread(target=forever, daemon=True).start()
            started.wait()

        trace = self.record(program, problems={"unfinished_zone": 1})
        self.assertEqual(trace.info["problem_list"][0]["name"], "forever")

    def test_a_killed_program_keeps_its_zones(self):
        def program():
            import os
            import signal
            import tickline
            for _ in range(1000):
                with tickline.zone("kept"):
                    pass
            os.kill(os.getpid(), signal.SIGKILL)

        self.assertEqual(self.record(program, status=-signal.SIGKILL).counts(), {"kept": 1000})


class Memory(Case):
    def test_names_and_code_without_end(self):
        def program():
            import os
            import tickline

            def resident():
                with open("/proc/self/statm") as figures:
                    return int(figures.read().split()[1]) * os.sysconf("SC_PAGESIZE")

            def growth(work, warm, more):
                for i in range(warm):
                    work(i)
                before = resident()
                for i in range(warm, warm + more):
                    work(i)
                return resident() - before

            def name(i):
                with tickline.zone(f"name {i:0200}"):
                    pass

            def code(i):
                exec(compile("with zone('code'): pass", f"{i:02000}", "exec"), vars(tickline))

            # Kept, each of these would take over 40 MiB.
            assert growth(name, 1000, 100000) < 8 << 20
            assert growth(code, 10000, 20000) < 8 << 20

        self.python(self.write(program), TICKLINE_RING="1M")

    def test_one_off_sites_are_recorded_like_others(self):
        def program():
            import tickline
            for i in range(1000):
                with tickline.zone(f"name {i}", text=f"text {i}"):  # place
                    tickline.plot(f"plot {i}", i)

        trace = self.record(program)
        self.assertCountEqual([(r["name"], r["count"], r["line"]) for r in trace.report("stats")],
                              [(f"name {i}", 1, self.line_of("place")) for i in range(1000)])
        self.assertEqual(trace.details()["name 999"]["text"], "text 999")
        self.assertEqual(trace.report("plots", "--name", "plot 999")[0]["last"], 999)

    def test_no_reference_leaks(self):
        def program():
            import contextlib
            import gc
            import sys
            import tickline

            channel, text = tickline.Channel("c"), "".join(["odd \udc80", "\0"])
            pixels = bytearray(4)

            def suspends():
                with tickline.zone(text, text=text, channel=channel) as zone:
                    zone.argument(text, text)
                    yield

            def everything():
                with tickline.zone(text, text=text, color=1, channel=channel) as zone:
                    for value in (text, 2**70, 1.5, 1000):
                        zone.argument(text, value)
                    with contextlib.suppress(RuntimeError), zone:
                        pass
                list(suspends())
                list(tickline.zone(text, text=text, channel=channel)(suspends)())
                cycle = tickline.zone(text, channel=channel)(lambda: cycle)
                cycle()
                exec("with zone(text): pass", {"zone": tickline.zone, "text": text})
                tickline.plot(text, 2**70, channel=channel)
                tickline.message(text, severity="error")
                tickline.flow_begin(text, 2**63)
                tickline.frame_image(pixels, 1, 1)
                tickline.track_zone(text, text, 1, 2)
                tickline.thread_name(text)
                tickline.Channel(text)
                tickline.frame()
                tickline.monitor_frame()
                for bad in ({"text": 1}, {"color": -1}):
                    with contextlib.suppress(TypeError, ValueError):
                        tickline.zone(text, channel=channel, **bad)

            def held_after(rounds):
                for _ in range(rounds):
                    everything()
                gc.collect()
                return [sys.getallocatedblocks(), *map(sys.getrefcount, (text, channel, pixels))]

            tickline.monitor_start()
            tickline.record_calls()
            before, after = held_after(500), held_after(1000)
            assert after[0] - before[0] < 500 and after[1:] == before[1:], (before, after)

        self.python(self.write(program))
