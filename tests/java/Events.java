import com.sun.management.ThreadMXBean;
import dev.tickline.Channel;
import dev.tickline.ContinuousFrame;
import dev.tickline.DiscontinuousFrame;
import dev.tickline.GpuApi;
import dev.tickline.GpuContext;
import dev.tickline.MemoryPool;
import dev.tickline.Plot;
import dev.tickline.Recording;
import dev.tickline.Severity;
import dev.tickline.Tickline;
import dev.tickline.Zone;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The scenes of test_java.c. */
final class Events {
    private Events() {}

    static void zones() throws InterruptedException {
        Tickline.load();
        Tickline.setThreadName("the main thread of the program", 7);
        Scene.onThreads(4, () -> {
            Tickline.setThreadName("worker", "pool");
            for (int i = 0; i < 25_000; i++) {
                try (Zone outer = Tickline.beginZone("outer", "work", "Work.java", 10)) {
                    Tickline.beginZone(new String("inner"), "work", "Work.java", 11).close();
                }
            }
        });
        // Equal hashes, and then each part of a site differing alone.
        Tickline.beginZone("Aa", "f", "A.java", 1).close();
        Tickline.beginZone("BB", "f", "A.java", 1).close();
        Tickline.beginZone("part", "Aa", "Aa", 1).close();
        Tickline.beginZone("part", "BB", "Aa", 1).close();
        Tickline.beginZone("part", "Aa", "BB", 1).close();
        Tickline.beginZone("part", "Aa", "Aa", 2).close();

        System.out.print(new Throwable().getStackTrace()[0].getLineNumber() + 1);
        Tickline.beginZone("captured", true).close();
        Tickline.createChannel("gfx").beginZone("captured in a channel", true).close();
        Tickline.beginZone("not captured", false).close();
        try (Zone zone = Tickline.beginZone("details");
                Zone inner = Tickline.beginZone("old name")) {
            zone.addText("some text").addValue(Long.MIN_VALUE).setColor(0xff123456);
            zone.addValue("ratio", 0.5).addText("path", "a/b");
            inner.setName("new name");
        }
    }

    static void others() throws InterruptedException {
        Tickline.load();
        Tickline.reportAppInfo("version 1");
        Plot real = Tickline.createPlot("real").configure(Plot.Format.PERCENT, true, 0xabcdef);
        ContinuousFrame ticks = Tickline.createContinuousFrame("ticks");
        DiscontinuousFrame audio = Tickline.createDiscontinuousFrame("audio");
        MemoryPool pool = Tickline.createMemoryPool("buffers");
        for (int i = 1; i <= 10; i++) {
            Tickline.markFrame();
            ticks.mark();
            ticks.mark();
            audio.start();
            audio.end();
            real.setValue(i / 4.0);
            pool.malloc(i * 4096, 100);
        }
        Tickline.createPlot("integer").setValue(Long.MAX_VALUE);
        pool.free(4096);
        pool.malloc(1L << 40, 1L << 33);
        MemoryPool arena = Tickline.createMemoryPool("arena");
        arena.malloc(8, 8);
        arena.discard();
        Tickline.message("plain");
        Tickline.message("coloured", 0xff0000);
        Tickline.message(() -> "supplied");
        Tickline.message(() -> "both", 0x00ff00);
        Tickline.message(Severity.WARNING, "warned");
        Tickline.instant("moment");
        Tickline.beginFlow("job", 5);
        Tickline.beginAsync("request", 6);
        Scene.onThreads(1, () -> {
            Tickline.stepFlow(5);
            Tickline.endFlow(5);
            Tickline.endAsync(6);
        });
    }

    static void strings() {
        Tickline.load();
        Tickline.setThreadName("thread 🧵");
        Tickline.beginZone("zone é€😀", "function 𝒻", "file 📄.java", 1).close();
        Tickline.beginZone("nul\0 and lone \ud83d").close();
        Tickline.beginZone(null, null, null, -2).addText(null).addText(null, null).close();
        Tickline.message("a\0b");
        Tickline.message("\ude00 \ud83d \ud83d😀 \u007f\u0080\u07ff\u0800\uffff\udbff\udfff");
        Tickline.message("x" + "😀".repeat(1000)); // pairs across every boundary of a buffer
        Tickline.message("€".repeat(170));
        Tickline.message("€".repeat(171));
        Tickline.message("y".repeat(1 << 20));
        Tickline.message((String) null);
        Tickline.message((Supplier<String>) null);
        Tickline.message(null, "no severity");
        Tickline.reportAppInfo(null);
        Tickline.createPlot(null).configure(null, false, 0).setValue(1);
    }

    static void overlong() {
        Tickline.load();
        Tickline.beginZone("n".repeat(5000)).close();
        Tickline.message("y".repeat((1 << 20) + 1));
    }

    static void channels() {
        Tickline.load();
        Channel gfx = Tickline.createChannel("gfx");
        Channel net = Tickline.createChannel("net");
        Scene.check(gfx.isOn() && !net.isOn(), "the environment switches net off");
        try (Zone outer = Tickline.beginZone("same")) {
            gfx.beginZone("same").close();
            net.beginZone("same").addText("left out").close();
            net.message(Severity.INFO, () -> {
                throw new AssertionError("the text of a message that is off was asked for");
            }, 0);
            net.createPlot("left out").setValue(1);
            try (Zone begun = gfx.beginZone("same")) {
                gfx.setOn(false);
                gfx.beginZone("same").close();
            }
            net.setOn(true).message("kept");
        }
    }

    static void mistakes() throws InterruptedException {
        Tickline.load();
        Zone twice = Tickline.beginZone("twice", "f", "A.java", 1);
        twice.close();
        twice.close();
        Zone moved = Tickline.beginZone("moved", "f", "A.java", 2);
        Scene.onThreads(1, moved::close);
        Tickline.beginZone("afterwards").close();
    }

    private static long allocatedBy(Runnable task) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        task.run();
        long before = threads.getCurrentThreadAllocatedBytes();
        task.run();
        return threads.getCurrentThreadAllocatedBytes() - before;
    }

    static void allocation() {
        Tickline.load();
        String[] names = {"repeated", new String("repeated")};
        Runnable zones = () -> {
            for (int i = 0; i < 20_000; i++) {
                try (Zone zone = Tickline.beginZone(names[i & 1], "f", "A.java", 1)) {
                    zone.addValue(i);
                }
            }
        };
        // Asking for a method to be compiled allocates a little, once, on the thread that asks.
        long bytes = Long.MAX_VALUE;
        for (int round = 0; round < 5; round++) {
            bytes = Math.min(bytes, allocatedBy(zones));
        }
        Scene.check(bytes == 0, bytes + " bytes were allocated");
        Scene.check(allocatedBy(() -> names[1] = new String("new")) > 0, "the measure is blind");
    }

    /** Its heap is too small for all of these names. */
    static void endlessNames() {
        Tickline.load();
        String padding = "p".repeat(400);
        for (int i = 0; i < 100_000; i++) {
            Tickline.beginZone("name " + i + padding, "f", "A.java", 1).addValue(i).close();
        }
        // The zones of all sites that are not kept are one object.
        String late = "late" + padding + padding;
        Zone first = Tickline.beginZone(late);
        first.close();
        for (int i = 0; i < 999; i++) {
            Zone zone = Tickline.beginZone(late);
            zone.close();
            Scene.check(zone != first, "a site that comes again was not kept");
        }
        for (int i = 0; i < 20_000; i++) {
            Tickline.beginZone("twice " + i / 2 + padding).close();
        }
        // Now nothing more is kept.
        Plot plot = Tickline.createPlot("plot" + padding);
        plot.setValue(1);
        plot.setValue(2);
        Tickline.instant("instant 😀" + padding);
        Tickline.createChannel("gfx").beginZone("last" + padding, "g", "B.java", 2).close();
    }

    static void images() {
        Tickline.load();
        int[] quarters = {0xff0000ff, 0x00ff00ff, 0x0000ffff, 0x808080ff}; // support_image.h's card
        ByteBuffer heap = ByteBuffer.allocate(64 * 32 * 4);
        ByteBuffer upsideDown = ByteBuffer.allocateDirect(heap.capacity());
        for (int pixel = 0; pixel < 64 * 32; pixel++) { // and the positions end up at the end
            int quarter = pixel / (64 * 16) * 2 + pixel % 64 / 32;
            heap.putInt(quarters[quarter]);
            upsideDown.putInt(quarters[quarter ^ 2]);
        }
        Tickline.markFrame();
        for (ByteBuffer image : new ByteBuffer[] {upsideDown, heap, heap.asReadOnlyBuffer()}) {
            Tickline.frameImage(image, 64, 32, 0, image == upsideDown);
            Scene.check(!image.hasRemaining(), "the position moved");
            Tickline.markFrame();
        }
        Tickline.frameImage(null, 64, 32, 0, false);
        Tickline.frameImage(upsideDown, 64, 33, 0, false);
        Tickline.frameImage(upsideDown, 0, 32, 0, false);
        Tickline.frameImage(upsideDown, -64, -32, 0, false);
        Tickline.frameImage(upsideDown, 1 << 16, 1 << 16, 0, false);
        Tickline.frameImage(upsideDown, Integer.MAX_VALUE, Integer.MAX_VALUE, 0, true);
        Tickline.frameImage(upsideDown, 64, 32, -1, false);
    }

    static void gpu() throws InterruptedException {
        Tickline.load();
        GpuContext gpu = Tickline.createGpuContext(GpuApi.VULKAN, 1000, 2.0f).setName("GPU 🎮");
        for (int frame = 0; frame < 10; frame++) {
            gpu.beginZone(0, "frame", "draw", "Draw.java", 1);
            gpu.beginZone(1, "shadows", "draw", "Draw.java", 2);
            gpu.endZone(2);
            Scene.onThreads(1, () -> gpu.endZone(-1));
            long start = 2000 + 1000 * frame;
            gpu.submitQueryTimestamp(-1, start + 500);
            gpu.submitQueryTimestamp(1, start + 100);
            gpu.submitQueryTimestamp(0, start);
            gpu.submitQueryTimestamp(2, start + 300);
        }
        gpu.beginZone(0, "cancelled", null, null, 0);
        gpu.endZone(1);
        gpu.cancelQuery(0);
        gpu.cancelQuery(1);
        gpu.destroy();
        gpu.destroy();
        gpu.endZone(9);

        // Its clock turns out to be 1% slow, and wraps.
        GpuContext slow = Tickline.createGpuContext(GpuApi.CUDA, 0xfff00000L, 1.0, 32);
        Thread.sleep(5);
        long now = System.nanoTime();
        slow.calibrate(now, 0xffff0000L);
        slow.beginZone(0, "drifting", "", "", 0);
        slow.endZone(1);
        Thread.sleep(20);
        slow.submitQueryTimestamp(0, 0xffffff00L);
        slow.submitQueryTimestamp(1, 100_000 - 0x100);
        slow.calibrate(now + 10_100_000, 10_000_000 - 0x10000);

        Tickline.createGpuContext(null, 0, 0f).setName("ignored").beginZone(0, "", "", "", 0);
    }

    private interface Attempt {
        void run() throws IOException;
    }

    private static void printFailure(Attempt attempt) {
        try {
            attempt.run();
            throw new AssertionError("it did not fail");
        } catch (IOException | IllegalArgumentException failure) {
            System.out.println(failure);
        }
    }

    static void recording() throws IOException {
        Tickline.load();
        Scene.check(!Tickline.isRecording(), "it records unasked");
        Tickline.beginZone("in the file").addText("idle").close();
        printFailure(() -> Recording.start(Path.of("missing/t.tick")));
        printFailure(() -> Recording.start(Path.of("x".repeat(5000))));
        printFailure(() -> Recording.snapshot(Path.of("none.tick")));
        printFailure(() -> Recording.startRing(-1));

        Recording.start(Path.of("é😀.tick"));
        Scene.check(Tickline.isRecording(), "it does not record");
        printFailure(() -> Recording.start(Path.of("second.tick")));
        Tickline.beginZone("in the file").close();
        Recording.stop();

        Recording.startRing(1 << 20);
        Tickline.beginZone("in the ring").close();
        Recording.snapshot(Path.of("ring.tick"));
        Recording.stopRing();
        Scene.check(!Tickline.isRecording(), "it still records");
    }

    static void withNativeCode() {
        Guest.load(); // first, so that the jar's copy of the library is not the one that works
        Tickline.load();
        for (int i = 0; i < 100; i++) {
            try (Zone zone = Tickline.beginZone("outer")) {
                Guest.runInZone(() -> Tickline.beginZone("inner").close());
            }
        }
    }

    static void virtualThreads() throws Exception {
        Tickline.load();
        Tickline.setThreadName("main");
        ExecutorService threads = (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Future<?>[] tasks = new Future<?>[200];
        for (int i = 0; i < tasks.length; i++) {
            tasks[i] = threads.submit(() -> {
                Tickline.setThreadName("not the carrier's name");
                try (Zone request = Tickline.beginZone("request")) {
                    for (int step = 0; step < 5; step++) {
                        try (Zone zone = Tickline.beginZone("step")) {
                            TimeUnit.MILLISECONDS.sleep(1);
                            zone.addValue(step);
                        }
                    }
                    Tickline.message("done");
                }
                return null;
            });
        }
        for (Future<?> task : tasks) {
            task.get();
        }
        Tickline.beginZone("on a platform thread").close();
    }
}
