package dev.tickline;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Path;

/**
 * Recording from inside the program: to a file of its own, or to a flight recorder. None of this is
 * needed under {@code tickline run}. Like all other calls, these do nothing before {@link
 * Tickline#load}.
 */
public final class Recording {
    private static final long SMALLEST_RING = 64L << 10;
    private static final long LARGEST_RING = 4L << 30;

    private Recording() {}

    /** Starts writing a trace, as {@code TICKLINE_OUTPUT} does. */
    public static void start(Path file) throws IOException {
        if (Library.isLoaded()) {
            check(Native.start(bytesOf(file)), "cannot start a recording to " + file);
        }
    }

    /** Finishes that file, if there is one. A program that simply exits need not. */
    public static void stop() throws IOException {
        if (Library.isLoaded()) {
            check(Native.stop(), "cannot finish the recording");
        }
    }

    /** Keeps the newest events in this many bytes, as {@code TICKLINE_RING} does. */
    public static void startRing(long size) throws IOException {
        if (!Library.isLoaded()) {
            return;
        }
        if (size < SMALLEST_RING || size > LARGEST_RING) {
            throw new IllegalArgumentException(
                    "a flight recorder takes from 64 KiB to 4 GiB, not " + size + " bytes");
        }
        check(Native.startRing(size), "cannot start a flight recorder");
    }

    /** Gives the flight recorder's memory back. */
    public static void stopRing() {
        if (Library.isLoaded()) {
            Native.stopRing();
        }
    }

    /** Saves what the flight recorder holds, on the calling thread. */
    public static void snapshot(Path file) throws IOException {
        if (Library.isLoaded()) {
            check(Native.snapshot(bytesOf(file)), "cannot save a snapshot to " + file);
        }
    }

    /** The one that Java itself uses for file names and the system's messages. */
    private static Charset systemCharset() {
        return Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"));
    }

    /** toFile refuses a path of another file system, such as a zip file's. */
    private static byte[] bytesOf(Path file) {
        return file.toFile().getPath().getBytes(systemCharset());
    }

    private static void check(int error, String what) throws IOException {
        if (error != 0) {
            throw new IOException(what + ": " + new String(Native.explain(error), systemCharset()));
        }
    }
}
