package dev.tickline;

import java.nio.ByteBuffer;
import java.util.function.Supplier;

/**
 * The profiler. Call {@link #load} once, mark zones, and run under {@code tickline run}.
 *
 * <pre>{@code
 * try (Zone zone = Tickline.beginZone("physics", "step", "World.java", 42)) {
 *     ...
 * }
 * }</pre>
 *
 * <p>Every method may be called from any thread, and does nothing before {@code load}. Objects that
 * were made before it work afterwards. A null string is an empty one. A colour is 0xRRGGBB, or 0
 * for none.
 */
public final class Tickline {
    private Tickline() {}

    /**
     * Loads the native library, unless that has been done. After a failure it may be tried again.
     *
     * @throws UnsatisfiedLinkError if it cannot be loaded
     */
    public static void load() throws UnsatisfiedLinkError {
        Library.load();
    }

    /** Whether {@link #load} has succeeded. */
    public static boolean isAvailable() {
        return Library.isLoaded();
    }

    /** Whether a recorder, a file or a flight recorder is taking events now. */
    public static boolean isRecording() {
        return Library.isLoaded() && Native.isRecording();
    }

    /** Begins a zone that has no place in the source. */
    public static Zone beginZone(String name) {
        return Channel.DEFAULT.beginZone(name);
    }

    /**
     * Begins a zone, and if asked to, finds the caller's method, file and line for it. That walks
     * the stack, which allocates and costs far more than the zone, but only while it is recorded.
     */
    public static Zone beginZone(String name, boolean captureSource) {
        return Channel.DEFAULT.beginZone(name, captureSource);
    }

    /** Begins a zone at the given place. After its first time, this allocates nothing. */
    public static Zone beginZone(String name, String function, String file, int line) {
        return Channel.DEFAULT.beginZone(name, function, file, line);
    }

    /** Ends one frame of the main set and starts the next. */
    public static void markFrame() {
        if (Library.isLoaded()) {
            Native.markFrame(Channel.DEFAULT.unnamed.handle());
        }
    }

    /**
     * Copies a picture of a frame of the main set. One that is not as described here is left out,
     * and reported by {@code tickline info}.
     *
     * @param image RGBA with no padding, at most 32 MiB, from index 0 whatever its position and
     *     limit. Any kind of buffer will do
     * @param offset 0 for the frame under way, 1 for the one before, and so on
     * @param flip whether the rows go from the bottom
     */
    public static void frameImage(
            ByteBuffer image, int width, int height, int offset, boolean flip) {
        if (Channel.DEFAULT.isOn()) {
            FrameImages.record(image, width, height, offset, flip);
        }
    }

    /** Names the calling thread, unless it is virtual. */
    public static void setThreadName(String name) {
        if (Library.isLoaded() && VirtualThreads.fiber() == 0) {
            Native.threadName(name);
        }
    }

    /** Also puts it in a group, which {@code --thread} matches as it does a name. */
    public static void setThreadName(String name, String group) {
        setThreadName(name);
        if (Library.isLoaded() && VirtualThreads.fiber() == 0) {
            Native.threadGroup(group);
        }
    }

    /** The same, with a number for the group's name. 0 is no group. */
    public static void setThreadName(String name, int group) {
        setThreadName(name, group == 0 ? "" : Integer.toString(group));
    }

    /** Says anything about the program, such as its version, for {@code tickline info}. */
    public static void reportAppInfo(String text) {
        if (Library.isLoaded()) {
            Native.appInfo(text);
        }
    }

    /** Puts a line of text on the thread's timeline. */
    public static void message(String text) {
        message(text, 0);
    }

    /** The same, in a colour. */
    public static void message(String text, int color) {
        Channel.DEFAULT.message(Severity.INFO, text, color);
    }

    /** The same, with a severity. */
    public static void message(Severity severity, String text) {
        Channel.DEFAULT.message(severity, text, 0);
    }

    /** The same, but the text is asked for only if it will be recorded. */
    public static void message(Supplier<String> text) {
        message(text, 0);
    }

    /** The same, in a colour. */
    public static void message(Supplier<String> text, int color) {
        Channel.DEFAULT.message(Severity.INFO, text, color);
    }

    /** Marks a moment of the calling thread. */
    public static void instant(String name) {
        Channel.DEFAULT.instant(name);
    }

    /** Starts an arrow in the open zone. Do so before another thread can pick the work up. */
    public static void beginFlow(String name, long id) {
        if (Library.isLoaded()) {
            Native.beginFlow(VirtualThreads.fiber(), Channel.DEFAULT.site(name), id);
        }
    }

    /** Leads that arrow through the open zone. */
    public static void stepFlow(long id) {
        if (Library.isLoaded()) {
            Native.stepFlow(VirtualThreads.fiber(), Channel.DEFAULT.unnamed.handle(), id);
        }
    }

    /** Ends that arrow in the open zone. Its id can then be used again. */
    public static void endFlow(long id) {
        if (Library.isLoaded()) {
            Native.endFlow(VirtualThreads.fiber(), Channel.DEFAULT.unnamed.handle(), id);
        }
    }

    /** Begins a zone that need not nest, such as the life of a future. */
    public static void beginAsync(String name, long id) {
        if (Library.isLoaded()) {
            Native.beginAsync(VirtualThreads.fiber(), Channel.DEFAULT.site(name), id);
        }
    }

    /** Ends that zone, on any thread. Its id can then be used again. */
    public static void endAsync(long id) {
        if (Library.isLoaded()) {
            Native.endAsync(VirtualThreads.fiber(), Channel.DEFAULT.unnamed.handle(), id);
        }
    }

    /** Makes a channel, for events that can be switched off together. */
    public static Channel createChannel(String name) {
        return new Channel(name);
    }

    /** Makes a plot. */
    public static Plot createPlot(String name) {
        return Channel.DEFAULT.createPlot(name);
    }

    /** Makes a pool, to record an allocator's blocks in. */
    public static MemoryPool createMemoryPool(String name) {
        return Channel.DEFAULT.createMemoryPool(name);
    }

    /** Makes another set of frames, each of which starts as the one before ends. */
    public static ContinuousFrame createContinuousFrame(String name) {
        return new ContinuousFrame(new Name("", name));
    }

    /** Makes another set of frames, each with its own start and end. */
    public static DiscontinuousFrame createDiscontinuousFrame(String name) {
        return new DiscontinuousFrame(new Name("", name));
    }

    /**
     * Makes a GPU timeline. With a period that is not above 0, it ignores all calls, and one line
     * on standard error says so.
     *
     * @param gpuTimestamp what the GPU's counter reads now
     * @param gpuPeriod the nanoseconds that one of its ticks takes
     */
    public static GpuContext createGpuContext(GpuApi api, long gpuTimestamp, float gpuPeriod) {
        return createGpuContext(api, gpuTimestamp, gpuPeriod, Long.SIZE);
    }

    /** The same, for a counter that wraps after {@code validBits}, from 1 to 64. */
    public static GpuContext createGpuContext(
            GpuApi api, long gpuTimestamp, double gpuPeriod, int validBits) {
        return new GpuContext(api, gpuTimestamp, gpuPeriod, validBits);
    }
}
