package dev.tickline;

/**
 * A set of frames that may have gaps between them.
 *
 * @see Tickline#createDiscontinuousFrame
 */
public final class DiscontinuousFrame {
    private final Name name;

    DiscontinuousFrame(Name name) {
        this.name = name;
    }

    /** Starts a frame. */
    public void start() {
        if (Library.isLoaded()) {
            Native.beginFrame(name.handle());
        }
    }

    /** Ends it, on any thread. */
    public void end() {
        if (Library.isLoaded()) {
            Native.endFrame(name.handle());
        }
    }
}
