/** The methods of guest.c. */
final class Guest {
    private Guest() {}

    static void load() {
        System.load(System.getProperty("guest"));
    }

    static native void runInZone(Runnable task);

    static native void crash();
}
