package dev.tickline;

/**
 * A set of frames with no gaps between them.
 *
 * @see Tickline#createContinuousFrame
 */
public final class ContinuousFrame {
    private final Name name;

    ContinuousFrame(Name name) {
        this.name = name;
    }

    /** Ends one frame and starts the next. */
    public void mark() {
        if (Library.isLoaded()) {
            Native.markFrame(name.handle());
        }
    }
}
