import dev.tickline.Tickline;
import dev.tickline.Zone;

/** The scenes of test_java_signals.c. */
final class Signals {
    private Signals() {}

    private static void zones(int count) {
        for (int i = 0; i < count; i++) {
            Tickline.beginZone("zone", "f", "A.java", 1).close();
        }
    }

    private static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    private static void recurseInZones() {
        try (Zone zone = Tickline.beginZone("deep")) {
            recurseInZones();
        }
    }

    private static boolean throwsError(Runnable task, Class<? extends Throwable> kind) {
        try {
            task.run();
            return false;
        } catch (StackOverflowError | NullPointerException | ArithmeticException thrown) {
            return kind.isInstance(thrown);
        }
    }

    /** The interpreter leaves each of these to the processor, and so takes a signal. */
    private static void fault() {
        int[] none = null;
        int[] zero = {0};
        for (int i = 0; i < 100; i++) {
            zones(100);
            Scene.check(throwsError(() -> none[0]++, NullPointerException.class), "null");
            Scene.check(throwsError(() -> zero[0] /= zero[0], ArithmeticException.class), "zero");
        }
        for (int i = 0; i < 5; i++) {
            Scene.check(throwsError(() -> recurse(0), StackOverflowError.class), "overflow");
        }
    }

    static void faults() throws InterruptedException {
        Tickline.load();
        fault();
        Scene.onThreads(2, Signals::fault);
        Thread.sleep(200); // for -Xcheck:jni and Tickline's own thread to look at the handlers
        fault();
    }

    static void overflowInZones() {
        Tickline.load();
        Scene.check(throwsError(Signals::recurseInZones, StackOverflowError.class), "overflow");
        zones(10);
    }

    static void crash() {
        Tickline.load();
        Guest.load();
        zones(1000);
        try (Zone zone = Tickline.beginZone("fatal")) {
            Guest.crash();
        }
    }

    static void exit() {
        Tickline.load();
        zones(100_000);
        System.exit(3);
    }

    static void await() throws InterruptedException {
        Tickline.load();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> zones(11)));
        zones(100_000);
        System.out.println("ready " + ProcessHandle.current().pid() + ".");
        Thread.sleep(60_000);
    }
}
