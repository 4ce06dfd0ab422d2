package dev.tickline;

/**
 * One GPU clock and its timeline. Zones begin and end as one stack, from any threads. Each begin
 * and each end names a query: a number that the program chooses, and that is free again once its
 * timestamp has been submitted or cancelled. Mistakes are reported by {@code tickline info}.
 *
 * @see Tickline#createGpuContext(GpuApi, long, float)
 */
public final class GpuContext {
    /** The library's id for no context, which it ignores. */
    private static final int NONE = 0;
    private static final int NOT_YET = -1;

    private final GpuApi api;
    private final long firstCpuNs = System.nanoTime();
    private final long firstTicks;
    private final double periodNs;
    private final int validBits;

    private volatile int id = NOT_YET;
    private String earlyName;

    GpuContext(GpuApi api, long ticks, double periodNs, int validBits) {
        this.api = api == null ? GpuApi.INVALID : api;
        this.firstTicks = ticks;
        this.periodNs = periodNs;
        this.validBits = validBits;
        exists();
    }

    /** One that was made before the library was loaded comes into being at its first use after. */
    private boolean exists() {
        if (id == NOT_YET && Library.isLoaded()) {
            create();
        }
        return id > NONE;
    }

    private synchronized void create() {
        if (id != NOT_YET) {
            return;
        }
        int made = Native.createGpu(api.code, firstCpuNs, firstTicks, periodNs, validBits);
        if (made == NONE) {
            System.err.println("tickline: a GPU context needs a period above 0 and at most 64 valid"
                    + " bits, not " + periodNs + " and " + validBits + "; ignoring it");
        } else if (earlyName != null) {
            Native.nameGpu(made, earlyName);
        }
        id = made;
    }

    /** Names its track. */
    public synchronized GpuContext setName(String name) {
        if (exists()) {
            Native.nameGpu(id, name);
        } else {
            earlyName = name;
        }
        return this;
    }

    /** Goes where the query for a zone's start is issued. */
    public void beginZone(int query, String name, String function, String file, int line) {
        if (exists()) {
            long site = Sites.handle("", name, function, file, line);
            Native.beginGpuZone(VirtualThreads.fiber(), site, id, query);
        }
    }

    /** Goes where the query for the end of the innermost open zone is issued. */
    public void endZone(int query) {
        if (exists()) {
            Native.endGpuZone(id, query);
        }
    }

    /** Gives a query's result, in ticks. They may come in any order. */
    public void submitQueryTimestamp(int query, long timestamp) {
        if (exists()) {
            Native.gpuTimestamp(id, query, timestamp);
        }
    }

    /** Says that a query's result is not to come. Its zone is left out. */
    public void cancelQuery(int query) {
        if (exists()) {
            Native.cancelGpuQuery(id, query);
        }
    }

    /** Says what the GPU's counter reads now. Drift between such readings is corrected. */
    public void calibrate(long gpuTimestamp) {
        calibrate(System.nanoTime(), gpuTimestamp);
    }

    /** Says what it read at a time of {@link System#nanoTime}, which is the trace's clock. */
    public void calibrate(long nanoTime, long gpuTimestamp) {
        if (exists()) {
            Native.calibrateGpu(id, nanoTime, gpuTimestamp);
        }
    }

    /** Goes after its last timestamp. Later calls do nothing. */
    public synchronized void destroy() {
        int gone = id;
        id = NONE;
        if (gone > NONE) {
            Native.destroyGpu(gone);
        }
    }
}
