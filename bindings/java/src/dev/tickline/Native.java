package dev.tickline;

import java.nio.ByteBuffer;

/**
 * The C library's functions. None may be called until {@link Library#isLoaded}.
 *
 * <p>A site, set, series, pool or key is a handle from {@link Sites}. A fiber is from {@link
 * VirtualThreads#fiber}. Strings may be null.
 */
final class Native {
    private Native() {}

    /** A handle that lasts for ever, or 0 if the library has no room. */
    static native long register(
            String channel, String name, String function, String file, int line);

    /** A handle that must be passed to exactly one call, which frees it. */
    static native long oneOff(String channel, String name, String function, String file, int line);

    static native boolean isOn(long site);

    /** Only for a registered site on a platform thread. */
    static native int beginZoneQuickly(long site);

    static native void endZoneQuickly(int tag);

    /** The zone's tag, or 0 if it did not begin. */
    static native int beginZone(long fiber, long site);

    static native void endZone(long fiber, int tag);

    static native void zoneName(long fiber, int tag, String name);

    static native void zoneText(long fiber, int tag, String text);

    static native void zoneColor(long fiber, int tag, int color);

    static native void zoneInt(long fiber, int tag, long key, long value);

    static native void zoneReal(long fiber, int tag, long key, double value);

    static native void zoneString(long fiber, int tag, long key, String text);

    static native void markFrame(long set);

    static native void beginFrame(long set);

    static native void endFrame(long set);

    /** The buffer is direct and large enough, or null to report a bad image. */
    static native void frameImage(
            long set, ByteBuffer pixels, int width, int height, int framesAgo, boolean flip);

    static native void plotReal(long series, double value);

    static native void plotInt(long series, long value);

    static native void configurePlot(long series, int format, boolean steps, int color);

    static native void message(long fiber, long site, int severity, int color, String text);

    static native void instant(long fiber, long site);

    static native void beginFlow(long fiber, long site, long id);

    static native void stepFlow(long fiber, long site, long id);

    static native void endFlow(long fiber, long site, long id);

    static native void beginAsync(long fiber, long site, long id);

    static native void endAsync(long fiber, long site, long id);

    static native void alloc(long fiber, long pool, long address, long size);

    static native void free(long fiber, long pool, long address);

    static native void discard(long fiber, long pool);

    static native void threadName(String name);

    static native void threadGroup(String group);

    static native void appInfo(String text);

    /** The context's id, or 0 if the period or the bits are impossible. */
    static native int createGpu(int api, long cpuNs, long ticks, double periodNs, int validBits);

    static native void nameGpu(int gpu, String name);

    static native void calibrateGpu(int gpu, long cpuNs, long ticks);

    static native void destroyGpu(int gpu);

    static native void beginGpuZone(long fiber, long site, int gpu, int query);

    static native void endGpuZone(int gpu, int query);

    static native void gpuTimestamp(int gpu, int query, long ticks);

    static native void cancelGpuQuery(int gpu, int query);

    static native boolean isRecording();

    static native void switchChannel(String name, boolean on);

    /** 0 or an errno value, as are the results of the next ones. */
    static native int start(byte[] path);

    static native int stop();

    static native int startRing(long size);

    static native void stopRing();

    static native int snapshot(byte[] path);

    static native byte[] explain(int error);
}
