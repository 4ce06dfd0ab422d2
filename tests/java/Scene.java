import java.lang.reflect.InvocationTargetException;

/** Runs the static method that its argument names, as in "Events.zones". */
public final class Scene {
    private Scene() {}

    public static void main(String[] arguments) throws Throwable {
        // A failure on any thread fails the test.
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        String[] names = arguments[0].split("\\.");
        try {
            Class.forName(names[0]).getDeclaredMethod(names[1]).invoke(null);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }

    static void check(boolean holds, String what) {
        if (!holds) {
            throw new AssertionError(what);
        }
    }

    /** Runs that many threads at once, and waits for them. */
    static void onThreads(int count, Runnable task) throws InterruptedException {
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            threads[i] = new Thread(task);
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }
}
