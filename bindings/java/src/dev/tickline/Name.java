package dev.tickline;

/**
 * The site of an object such as a plot. It is registered at its first use, so an object that was
 * made before the library was loaded works afterwards.
 */
final class Name {
    private final String channel;
    private final String text;
    private Site site; // threads that race here find the same one

    Name(String channel, String text) {
        this.channel = channel;
        this.text = text;
    }

    /** For exactly one call of {@link Native}. */
    long handle() {
        Site known = site;
        if (known == null) {
            known = Sites.find(channel, text, "", "", 0);
            site = known;
        }
        return known != null ? known.handle : Sites.oneOff(channel, text, "", "", 0);
    }
}
