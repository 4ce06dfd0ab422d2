package dev.tickline;

import java.lang.StackWalker.StackFrame;
import java.util.Set;

/** Finds the place in the source that called into this package. */
final class Caller {
    /** The first batch of frames then reaches the caller, and goes no further. */
    private static final int ESTIMATED_DEPTH = 6;

    private static final StackWalker WALKER = StackWalker.getInstance(Set.of(), ESTIMATED_DEPTH);

    private Caller() {}

    /** Null if there is none, as when native code calls on a thread of its own. */
    static StackFrame find() {
        return WALKER.walk(frames -> frames.filter(Caller::isOutside).findFirst()).orElse(null);
    }

    private static boolean isOutside(StackFrame frame) {
        String name = frame.getClassName();
        return !name.equals(Caller.class.getName()) && !name.equals(Channel.class.getName())
                && !name.equals(Tickline.class.getName());
    }
}
