package cortado.runtime.collective;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;

/**
 * Keeps full-size frames for reuse, the latest first, while it is still in the cache. A frame that
 * is never given back is only garbage.
 */
final class FramePool {
  private final Deque<byte[]> free = new ConcurrentLinkedDeque<>();

  /** Returns an array of that length, with any content. */
  byte[] take(int length) {
    byte[] frame = length == Connection.MOST_FRAME_BYTES ? free.poll() : null;
    return frame == null ? new byte[length] : frame;
  }

  void give(byte[] frame) {
    if (frame.length == Connection.MOST_FRAME_BYTES) {
      free.push(frame);
    }
  }
}
