package dev.tickline;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** Tells virtual threads from others, in code that is compiled for a Java that has none. */
final class VirtualThreads {
    /** Null before Java 19. As a constant, it costs compiled code no more than a direct call. */
    private static final MethodHandle IS_VIRTUAL = findTest();

    private VirtualThreads() {}

    private static MethodHandle findTest() {
        try {
            return MethodHandles.publicLookup()
                    .findVirtual(Thread.class, "isVirtual", MethodType.methodType(boolean.class));
        } catch (NoSuchMethodException | IllegalAccessException absent) {
            return null;
        }
    }

    /** The fiber that stands for the calling thread if that is virtual, and otherwise 0. */
    static long fiber() {
        if (IS_VIRTUAL == null) {
            return 0;
        }
        Thread thread = Thread.currentThread();
        try {
            return (boolean) IS_VIRTUAL.invokeExact(thread) ? thread.getId() : 0;
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable undeclared) {
            throw new AssertionError(undeclared);
        }
    }
}
