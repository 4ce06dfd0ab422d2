package dev.tickline;

/**
 * Records what an allocator does. It allocates nothing itself. An address may be any number, such
 * as an offset, but 0 is ignored.
 *
 * @see Tickline#createMemoryPool
 */
public final class MemoryPool {
    private final Name name;

    MemoryPool(Name name) {
        this.name = name;
    }

    /** Goes after an allocation. */
    public void malloc(long pointer, long size) {
        if (Library.isLoaded()) {
            Native.alloc(VirtualThreads.fiber(), name.handle(), pointer, Math.max(size, 0));
        }
    }

    /** Goes before a block is freed. */
    public void free(long pointer) {
        if (Library.isLoaded()) {
            Native.free(VirtualThreads.fiber(), name.handle(), pointer);
        }
    }

    /** Goes where all of the pool is freed at once. */
    public void discard() {
        if (Library.isLoaded()) {
            Native.discard(VirtualThreads.fiber(), name.handle());
        }
    }
}
