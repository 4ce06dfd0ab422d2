package dev.tickline;

import java.lang.StackWalker.StackFrame;
import java.util.function.Supplier;

/**
 * A group of events that can be switched off and on: from here, by {@code TICKLINE_CHANNELS}, or by
 * a recorder. Channels of one name are one channel, also with those of native code.
 *
 * @see Tickline#createChannel
 */
public final class Channel {
    /** That of the methods of {@link Tickline}. It has no switch. */
    static final Channel DEFAULT = new Channel("");

    /** The site of its events that have no name, which is also that of the main frame set. */
    final Name unnamed;

    private final String name;

    /** For its sites that are not kept, which all have one tag. */
    private final Zone.Shared oneOffZones = new Zone.Shared();

    Channel(String name) {
        this.name = name == null ? "" : name;
        unnamed = new Name(this.name, "");
    }

    /** A handle for exactly one call of {@link Native}. */
    long site(String siteName) {
        return Sites.handle(name, siteName, "", "", 0);
    }

    /** Whether its events are being recorded now. */
    public boolean isOn() {
        return Library.isLoaded() && Native.isOn(unnamed.handle());
    }

    /** Switches it. Zones that have begun still end. */
    public Channel setOn(boolean on) {
        if (Library.isLoaded() && !name.isEmpty()) {
            Native.switchChannel(name, on);
        }
        return this;
    }

    /** As {@link Tickline#beginZone(String)}. */
    public Zone beginZone(String zoneName) {
        return beginZone(zoneName, "", "", 0);
    }

    /** As {@link Tickline#beginZone(String, boolean)}. */
    public Zone beginZone(String zoneName, boolean captureSource) {
        if (captureSource && !isOn()) {
            return Zone.NONE;
        }
        StackFrame at = captureSource ? Caller.find() : null;
        return at == null
                ? beginZone(zoneName)
                : beginZone(zoneName, at.getMethodName(), at.getFileName(), at.getLineNumber());
    }

    /** As {@link Tickline#beginZone(String, String, String, int)}. */
    public Zone beginZone(String zoneName, String function, String file, int line) {
        if (!Library.isLoaded()) {
            return Zone.NONE;
        }
        Site site = Sites.find(name, zoneName, function, file, line);
        if (site == null) {
            return beginOneOffZone(zoneName, function, file, line);
        }
        long fiber = VirtualThreads.fiber();
        int tag = fiber == 0
                ? Native.beginZoneQuickly(site.handle)
                : Native.beginZone(fiber, site.handle);
        return site.zones.of(tag);
    }

    private Zone beginOneOffZone(String zoneName, String function, String file, int line) {
        if (!isOn()) {
            return Zone.NONE;
        }
        long site = Sites.oneOff(name, zoneName, function, file, line);
        return oneOffZones.of(Native.beginZone(VirtualThreads.fiber(), site));
    }

    /** As {@link Tickline#message(String)}. */
    public void message(String text) {
        message(Severity.INFO, text, 0);
    }

    /** As {@link Tickline#message(Severity, String)}, with a colour or 0. */
    public void message(Severity severity, String text, int color) {
        if (Library.isLoaded()) {
            int code = (severity == null ? Severity.INFO : severity).code;
            Native.message(VirtualThreads.fiber(), unnamed.handle(), code, color, text);
        }
    }

    /** The same, but the text is asked for only if it will be recorded. */
    public void message(Severity severity, Supplier<String> text, int color) {
        if (isOn()) {
            message(severity, text == null ? null : text.get(), color);
        }
    }

    /** As {@link Tickline#instant}. */
    public void instant(String instantName) {
        if (Library.isLoaded()) {
            Native.instant(VirtualThreads.fiber(), site(instantName));
        }
    }

    /** As {@link Tickline#createPlot}. */
    public Plot createPlot(String plotName) {
        return new Plot(new Name(name, plotName));
    }

    /** As {@link Tickline#createMemoryPool}. */
    public MemoryPool createMemoryPool(String poolName) {
        return new MemoryPool(new Name(name, poolName));
    }
}
