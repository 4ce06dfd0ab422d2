package dev.tickline;

import java.nio.ByteBuffer;

/**
 * Hands frame images to the library by way of a buffer of our own. Native code thus never reads
 * the program's, which may be on the heap, too small, or over memory whose arena has been closed.
 */
final class FrameImages {
    private static final int BYTES_A_PIXEL = 4;
    private static final long MOST_PIXELS = (32 << 20) / BYTES_A_PIXEL; // the library's limit

    private static ByteBuffer copy = ByteBuffer.allocateDirect(0);

    private FrameImages() {}

    static synchronized void record(
            ByteBuffer image, int width, int height, int framesAgo, boolean flip) {
        long pixels = (long) width * height;
        boolean isValid = image != null && width > 0 && height > 0 && framesAgo >= 0
                && pixels <= Math.min(MOST_PIXELS, image.capacity() / BYTES_A_PIXEL);
        if (isValid) {
            int size = (int) pixels * BYTES_A_PIXEL;
            if (copy.capacity() < size) { // doubling, since old ones wait for the collector
                copy = ByteBuffer.allocateDirect(Integer.highestOneBit(size - 1) << 1);
            }
            copy.put(0, image.duplicate().clear(), 0, size);
        }
        Native.frameImage(Channel.DEFAULT.unnamed.handle(), isValid ? copy : null, width, height,
                framesAgo, flip);
    }
}
