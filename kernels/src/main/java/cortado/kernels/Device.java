package cortado.kernels;

import java.nio.ByteBuffer;
import java.util.Optional;

/** A place that holds memory and computes on it. Thread-safe. */
public interface Device extends AutoCloseable {
  /** Returns {@code portable}, {@code cpu} or {@code cuda}. */
  String name();

  /** Says in one line what the hardware and its libraries are. */
  String description();

  /**
   * Reserves room for so many bytes, whose contents are undefined.
   *
   * @throws DeviceException if there is no room
   */
  Memory allocate(String owner, long bytes);

  /** Returns the size of all live allocations, the backends' own scratch included. */
  long bytesInUse();

  /** Returns how much more memory of its own the device has; 0 if it shares the host's. */
  default long freeBytes() {
    return 0;
  }

  /**
   * Returns a direct buffer, whose elements are in native order, as this device's memory, if its
   * kernels can read that. The buffer stays its owner's to free.
   */
  default Optional<Memory> adopt(ByteBuffer values) {
    return Optional.empty();
  }

  /** Whether all further use of it, even closing, would throw {@link DeviceLostException}. */
  default boolean isLost() {
    return false;
  }

  /** Opens a queue of work that may use up to {@code threads} host threads. */
  Backend open(int threads);

  /** Releases the device, and throws {@link IllegalStateException} if memory is still allocated. */
  @Override
  void close();
}
