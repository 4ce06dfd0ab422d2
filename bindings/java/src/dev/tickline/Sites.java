package dev.tickline;

import java.util.Objects;

/**
 * The cache of sites. Finding one takes no lock and allocates nothing.
 *
 * <p>A registered site is never freed, here or in the library, so names without end must not all
 * become one. The first half of a budget goes to whatever comes, and the second only to sites that
 * come again, so that a flood of names leaves room for code that runs later. Any other site is
 * recorded just the same, but its strings are copied each time.
 */
final class Sites {
    /** A quarter of the library's catalog, which C code and other class loaders share. */
    private static final long BUDGET_BYTES = 8 << 20;
    private static final int OVERHEAD_BYTES = 128;

    /** Bounds the search among names that all have one hash. */
    private static final int LONGEST_CHAIN = 16;

    /**
     * Read without the lock. That is safe since all of a site's fields are final, and a
     * reader that misses a new one looks again with the lock.
     */
    private static final Site[] CHAINS = new Site[1 << 15];

    /** The hashes of sites that were turned away. A race here only delays one's admission. */
    private static final int[] SEEN = new int[1 << 14];

    private static volatile long spentBytes;

    private Sites() {}

    /** A handle for exactly one call of {@link Native}. */
    static long handle(String channel, String name, String function, String file, int line) {
        Site site = find(channel, name, function, file, line);
        return site != null ? site.handle : oneOff(channel, name, function, file, line);
    }

    static long oneOff(String channel, String name, String function, String file, int line) {
        return Native.oneOff(channel, name, function, file, Math.max(line, 0));
    }

    /** Null if it is not one to keep. */
    static Site find(String channel, String name, String function, String file, int line) {
        int mixed = ((Objects.hashCode(name) * 61 + Objects.hashCode(function)) * 61
                + Objects.hashCode(file) + line * 0x632be5ab + channel.hashCode()) * 0x9e3779b9;
        int hash = mixed ^ mixed >>> 16;
        for (Site site = CHAINS[hash & CHAINS.length - 1]; site != null; site = site.next) {
            if (site.is(hash, channel, name, function, file, line)) {
                return site;
            }
        }
        return isWorthKeeping(hash, size(channel, name, function, file))
                ? add(hash, channel, name, function, file, line)
                : null;
    }

    /** At three bytes a character, the most that UTF-8 takes. */
    private static long size(String channel, String name, String function, String file) {
        return OVERHEAD_BYTES
                + 3 * (length(channel) + length(name) + length(function) + length(file));
    }

    private static long length(String text) {
        return text == null ? 0 : text.length();
    }

    private static boolean isWorthKeeping(int hash, long size) {
        long total = spentBytes + size;
        if (total <= BUDGET_BYTES / 2 || total > BUDGET_BYTES) {
            return total <= BUDGET_BYTES;
        }
        int slot = hash & SEEN.length - 1;
        boolean cameBefore = SEEN[slot] == hash;
        SEEN[slot] = hash;
        return cameBefore;
    }

    private static synchronized Site add(
            int hash, String channel, String name, String function, String file, int line) {
        int index = hash & CHAINS.length - 1;
        int length = 0;
        for (Site site = CHAINS[index]; site != null; site = site.next, length++) {
            if (site.is(hash, channel, name, function, file, line)) {
                return site;
            }
        }
        if (length == LONGEST_CHAIN) {
            return null;
        }
        long handle = Native.register(channel, name, function, file, Math.max(line, 0));
        if (handle == 0) {
            spentBytes = BUDGET_BYTES; // the library will take no later one either
            return null;
        }
        spentBytes += size(channel, name, function, file);
        CHAINS[index] = new Site(hash, channel, name, function, file, line, handle, CHAINS[index]);
        return CHAINS[index];
    }
}
