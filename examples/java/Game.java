import dev.tickline.Plot;
import dev.tickline.Severity;
import dev.tickline.Tickline;
import dev.tickline.Zone;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * A game loop of 120 frames that hands the loading of chunks to a worker. From the repository:
 *
 * <pre>
 * build/tickline run -o game.tick -- java -cp build/tickline.jar examples/java/Game.java
 * build/tickline view game.tick
 * </pre>
 */
public final class Game {
    private static final int FRAMES = 120;
    private static final long FRAME_NS = 4_000_000;
    private static final Plot ENERGY = Tickline.createPlot("energy");

    private final double[] heights = new Random(1).doubles(20_000, 0, 100).toArray();
    private final double[] speeds = new double[heights.length];
    private final ExecutorService loader = Executors.newSingleThreadExecutor();

    private Game() {}

    public static void main(String[] arguments) throws InterruptedException {
        Tickline.load();
        Tickline.setThreadName("main");
        Tickline.reportAppInfo("Java " + Runtime.version());
        new Game().play();
    }

    private void play() throws InterruptedException {
        loader.execute(() -> Tickline.setThreadName("loader", "workers"));
        for (int frame = 0; frame < FRAMES; frame++) {
            long due = System.nanoTime() + FRAME_NS;
            // With its place given, a zone is cheap enough for a hot loop.
            try (Zone zone = Tickline.beginZone("update", "play", "Game.java", 42)) {
                zone.addValue("frame", frame);
                simulate();
                if (frame % 10 == 0) {
                    requestChunk(frame / 10);
                }
            }
            try (Zone zone = Tickline.beginZone("wait")) {
                LockSupport.parkNanos(due - System.nanoTime());
            }
            Tickline.markFrame();
        }
        loader.shutdown();
        if (!loader.awaitTermination(1, TimeUnit.MINUTES)) {
            Tickline.message(Severity.ERROR, "the loader is stuck");
        }
    }

    private void simulate() {
        // Once a frame, finding the caller is cheap enough too.
        try (Zone zone = Tickline.beginZone("simulate", true)) {
            double energy = 0;
            for (int i = 0; i < heights.length; i++) {
                speeds[i] = heights[i] < 0 ? Math.abs(speeds[i]) * 0.7 : speeds[i] - 0.1;
                heights[i] += speeds[i];
                energy += speeds[i] * speeds[i] / 2;
            }
            ENERGY.setValue(energy);
        }
    }

    private void requestChunk(int chunk) {
        Tickline.beginFlow("chunk", chunk);
        loader.execute(() -> {
            try (Zone zone = Tickline.beginZone("load chunk", true)) {
                Tickline.endFlow(chunk);
                int highest = new Random(chunk).ints(200_000, 0, 256).max().orElse(0);
                zone.addText("chunk " + chunk).setColor(0x4e9a06);
                Tickline.message(() -> "chunk " + chunk + " reaches " + highest);
            }
        });
    }
}
