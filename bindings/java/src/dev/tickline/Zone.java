package dev.tickline;

/**
 * A stretch of time on one thread, from {@code beginZone} until {@link #close}. Zones must nest,
 * and end on the thread where they began. One that does not is reported by {@code tickline info},
 * and recording goes on.
 *
 * <p>All the zones of one site are the same object, which has no state. Its methods act on the
 * calling thread's innermost open zone of that site.
 */
public final class Zone implements AutoCloseable {
    /** Stands for every zone that did not begin. */
    static final Zone NONE = new Zone(0);

    private final int tag;

    private Zone(int tag) {
        this.tag = tag;
    }

    /** Keeps the one object of a site, whose tag is not known until a zone of it has begun. */
    static final class Shared {
        private Zone zone = NONE; // any thread may replace it, since a zone is immutable

        Zone of(int tag) {
            if (tag == 0) {
                return NONE;
            }
            Zone known = zone;
            if (known.tag != tag) {
                known = new Zone(tag);
                zone = known;
            }
            return known;
        }
    }

    /** Adds a line of text. */
    public Zone addText(String text) {
        if (tag != 0) {
            Native.zoneText(VirtualThreads.fiber(), tag, text);
        }
        return this;
    }

    /** Adds an argument that is text. */
    public Zone addText(String key, String text) {
        if (tag != 0) {
            Native.zoneString(VirtualThreads.fiber(), tag, Channel.DEFAULT.site(key), text);
        }
        return this;
    }

    /** Adds an argument called "value". */
    public Zone addValue(long value) {
        return addValue("value", value);
    }

    /** Adds an argument that is an integer. */
    public Zone addValue(String key, long value) {
        if (tag != 0) {
            Native.zoneInt(VirtualThreads.fiber(), tag, Channel.DEFAULT.site(key), value);
        }
        return this;
    }

    /** Adds an argument that is a real number. */
    public Zone addValue(String key, double value) {
        if (tag != 0) {
            Native.zoneReal(VirtualThreads.fiber(), tag, Channel.DEFAULT.site(key), value);
        }
        return this;
    }

    /** Sets the colour, as 0xRRGGBB. The top byte is ignored, and 0 is no colour. */
    public Zone setColor(int color) {
        if (tag != 0) {
            Native.zoneColor(VirtualThreads.fiber(), tag, color);
        }
        return this;
    }

    /** Gives it a new name, under which it is counted. */
    public Zone setName(String name) {
        if (tag != 0) {
            Native.zoneName(VirtualThreads.fiber(), tag, name);
        }
        return this;
    }

    /** Ends the zone. Call it once. */
    @Override
    public void close() {
        if (tag == 0) {
            return;
        }
        long fiber = VirtualThreads.fiber();
        if (fiber == 0) {
            Native.endZoneQuickly(tag);
        } else {
            Native.endZone(fiber, tag);
        }
    }
}
