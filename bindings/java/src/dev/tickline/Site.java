package dev.tickline;

import java.util.Objects;

/** A registered site: an entry of {@link Sites}. */
final class Site {
    final long handle;
    final Site next;
    final Zone.Shared zones = new Zone.Shared();

    private final int hash;
    private final int line;
    private final String channel;
    private final String name;
    private final String function;
    private final String file;

    Site(int hash, String channel, String name, String function, String file, int line,
            long handle, Site next) {
        this.hash = hash;
        this.channel = channel;
        this.name = name;
        this.function = function;
        this.file = file;
        this.line = line;
        this.handle = handle;
        this.next = next;
    }

    boolean is(int hash, String channel, String name, String function, String file, int line) {
        return this.hash == hash && this.line == line && same(this.name, name)
                && same(this.function, function) && same(this.file, file)
                && same(this.channel, channel);
    }

    /** Objects.equals tests identity too, but is compiled by what all its callers pass. */
    private static boolean same(String kept, String given) {
        return kept == given || Objects.equals(kept, given);
    }
}
