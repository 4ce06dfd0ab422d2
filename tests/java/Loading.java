import dev.tickline.GpuApi;
import dev.tickline.GpuContext;
import dev.tickline.MemoryPool;
import dev.tickline.Plot;
import dev.tickline.Recording;
import dev.tickline.Severity;
import dev.tickline.Tickline;
import dev.tickline.Zone;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.Phaser;

/** The scenes of test_java_loading.c. */
final class Loading {
    private Loading() {}

    private static void useGpu(GpuContext gpu) {
        gpu.beginZone(0, "on the GPU", "", "", 0);
        gpu.endZone(1);
        gpu.submitQueryTimestamp(0, 100);
        gpu.submitQueryTimestamp(1, 200);
    }

    static void before() throws IOException {
        Scene.check(!Tickline.isAvailable() && !Tickline.isRecording(), "it is there unasked");
        Zone early = Tickline.beginZone("early", "f", "A.java", 1);
        early.addText("t").addText("k", "t").addValue(1).addValue("k", 1.0);
        early.setColor(1).setName("n");
        Tickline.beginZone("early", true).close();
        Tickline.markFrame();
        Tickline.frameImage(ByteBuffer.allocateDirect(64), 4, 4, 0, false);
        Tickline.setThreadName("early", 1);
        Tickline.reportAppInfo("early");
        Tickline.message(Severity.ERROR, "early");
        Tickline.message(() -> {
            throw new AssertionError("the text was asked for");
        });
        Tickline.instant("early");
        Tickline.beginFlow("early", 1);
        Tickline.stepFlow(1);
        Tickline.endFlow(1);
        Tickline.beginAsync("early", 1);
        Tickline.endAsync(1);
        Scene.check(!Tickline.createChannel("gfx").setOn(true).isOn(), "a channel is on");
        Tickline.createContinuousFrame("early").mark();
        Tickline.createDiscontinuousFrame("early").start();
        Tickline.createDiscontinuousFrame("early").end();
        Plot plot = Tickline.createPlot("plot").configure(Plot.Format.BYTES, true, 1);
        plot.setValue(1.0);
        plot.setValue(1);
        MemoryPool pool = Tickline.createMemoryPool("pool");
        pool.malloc(8, 8);
        pool.free(8);
        pool.discard();
        GpuContext gpu = Tickline.createGpuContext(GpuApi.OPENGL, 0, 1f).setName("named early");
        useGpu(gpu);
        gpu.cancelQuery(5);
        gpu.calibrate(300);
        Tickline.createGpuContext(GpuApi.OPENGL, 0, 1f).destroy();
        Recording.start(Path.of("early.tick"));
        Recording.stop();
        Recording.startRing(1 << 20);
        Recording.snapshot(Path.of("early.tick"));
        Recording.stopRing();

        Tickline.load();
        Scene.check(Tickline.isAvailable() && Tickline.isRecording(), "it is not there");
        early.addText("late").close();
        plot.setValue(2);
        pool.malloc(8, 8);
        useGpu(gpu);
    }

    static void together() throws InterruptedException {
        Phaser start = new Phaser(8);
        Scene.onThreads(8, () -> {
            start.arriveAndAwaitAdvance();
            Tickline.load();
            Tickline.load();
            for (int i = 0; i < 1000; i++) {
                Tickline.beginZone("zone", "f", "A.java", i).close();
            }
        });
    }

    static void one() {
        Tickline.load();
        Tickline.beginZone("zone").close();
    }

    static void again() {
        try {
            Tickline.load();
        } catch (UnsatisfiedLinkError error) {
            System.out.println(error.getMessage());
        }
        Scene.check(!Tickline.isAvailable(), "it loaded");
        Tickline.beginZone("zone").close();
        System.clearProperty("tickline.library");
        System.setProperty("tickline.tmpdir", ".");
        one();
    }

    /** As an application server does. The first loader's library outlives it, and does the work. */
    static void loaders() throws Exception {
        URL[] jar = {Tickline.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int i = 0; i < 40; i++) {
            try (URLClassLoader loader = new URLClassLoader(jar, null)) {
                Class<?> tickline = loader.loadClass(Tickline.class.getName());
                tickline.getMethod("load").invoke(null);
                Object zone = tickline.getMethod("beginZone", String.class).invoke(null, "zone");
                ((AutoCloseable) zone).close();
            }
            if (i % 8 == 7) {
                System.gc();
                Thread.sleep(20); // libraries are unloaded on another thread
            }
        }
        Tickline.load();
        Scene.onThreads(1, Loading::one);
        Tickline.message("through a plugin");
        useGpu(Tickline.createGpuContext(GpuApi.OPENGL, 0, 1f));
    }
}
