package cortado.runtime.data;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.BadInputException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Heap memory for what is made of one batch. It grows to the largest batch's needs. */
final class BatchArena {
  private static final int MAX_BYTES = Integer.MAX_VALUE - 8;

  private byte[] bytes = new byte[0];
  private long used;

  /** Takes back all that was handed out. */
  void reset() {
    if (used > bytes.length && bytes.length < MAX_BYTES) {
      bytes = new byte[(int) Math.min(used, MAX_BYTES)];
    }
    used = 0;
  }

  /** Returns room for a tensor, with any contents. */
  ByteBuffer take(DataType type, Shape shape) {
    long size = type.bytes(shape.count());
    if (size > MAX_BYTES) {
      throw new BadInputException(
          "an input of shape %s takes %d bytes; the limit is 2 GiB, so use a smaller batchSize"
              .formatted(shape, size));
    }
    long start = used;
    used += (size + Long.BYTES - 1) / Long.BYTES * Long.BYTES;
    ByteBuffer room =
        used <= bytes.length
            ? ByteBuffer.wrap(bytes).slice((int) start, (int) size)
            : ByteBuffer.allocate((int) size);
    return room.order(ByteOrder.LITTLE_ENDIAN);
  }

  ByteBuffer zeros(DataType type, Shape shape) {
    ByteBuffer room = take(type, shape);
    Arrays.fill(room.array(), room.arrayOffset(), room.arrayOffset() + room.limit(), (byte) 0);
    return room;
  }
}
