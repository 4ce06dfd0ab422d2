import dev.tickline.Plot;
import dev.tickline.Tickline;
import dev.tickline.Zone;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;

/**
 * What one kind of event costs a Java thread, by the method of ../events.c. Prints its ratio to the
 * floor, and the floor in nanoseconds.
 */
public final class Events {
    private static final int BURST = 16384;
    private static final int ROUNDS = 101;
    private static final long WARM_UP_NS = 500_000_000;

    private static final Plot PLOT = Tickline.createPlot("plot");

    /** Not final, or the compiler could fold the search for their site, as it seldom can in use. */
    private static String[] names = {"first", "second", "third", "fourth"};
    private static String function = "burst";
    private static String file = "Events.java";
    private static int serial;

    private static final Map<String, IntConsumer> CASES = Map.of(
            "zone", Events::zones,
            "caller", Events::capturingZones,
            "unique", Events::uniqueZones,
            "plot", Events::plots,
            "message", Events::messages);

    private Events() {}

    private static native void readTimerTwice(int times);

    private static void zones(int count) {
        for (int i = 0; i < count; i++) {
            try (Zone zone = Tickline.beginZone(names[i & 3], function, file, 1)) {
                continue;
            }
        }
    }

    private static void capturingZones(int count) {
        for (int i = 0; i < count; i++) {
            try (Zone zone = Tickline.beginZone(names[i & 3], true)) {
                continue;
            }
        }
    }

    /** Each at a site that never comes again, and so is not kept. */
    private static void uniqueZones(int count) {
        for (int i = 0; i < count; i++) {
            Tickline.beginZone(names[i & 3], function, file, ++serial).close();
        }
    }

    private static void plots(int count) {
        for (int i = 0; i < count; i++) {
            PLOT.setValue((double) i);
        }
    }

    private static void messages(int count) {
        for (int i = 0; i < count; i++) {
            Tickline.message("thirty-two bytes of message text");
        }
    }

    /** Under more than 16 frames, as in the C benchmark. Only the caller's capture could mind. */
    private static double timeNs(IntConsumer burst, int depth) {
        if (depth > 0) {
            return timeNs(burst, depth - 1);
        }
        long start = System.nanoTime();
        burst.accept(BURST);
        return System.nanoTime() - start;
    }

    private static double median(double[] values) {
        Arrays.sort(values);
        return values[values.length / 2];
    }

    private record Result(double ratio, double floorNs) {}

    private static Result measure(IntConsumer burst) {
        // Short calls, so that the method is compiled whole, and not only its loop.
        for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP_NS;) {
            burst.accept(64);
        }
        double[] ratios = new double[ROUNDS];
        double[] floorsNs = new double[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            double floorNs = timeNs(Events::readTimerTwice, 0);
            ratios[round] = timeNs(burst, 16) / floorNs;
            floorsNs[round] = floorNs / BURST;
        }
        return new Result(median(ratios), median(floorsNs));
    }

    public static void main(String[] arguments) {
        IntConsumer burst = arguments.length == 2 ? CASES.get(arguments[0]) : null;
        if (burst == null || !arguments[1].matches("[12]")) {
            System.err.println("usage: events zone|caller|unique|plot|message 1|2");
            System.exit(2);
        }
        System.load(System.getProperty("floor"));
        Tickline.load();
        CompletableFuture<Double> second = "2".equals(arguments[1])
                ? CompletableFuture.supplyAsync(() -> measure(burst).ratio())
                : CompletableFuture.completedFuture(0.0);
        Result first = measure(burst);
        System.out.printf(Locale.ROOT, "%.4f %.2f%n", Math.max(first.ratio(), second.join()),
                first.floorNs());
    }
}
