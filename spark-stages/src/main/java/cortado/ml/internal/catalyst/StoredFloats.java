package cortado.ml.internal.catalyst;

import cortado.runtime.FloatSource;
import cortado.runtime.Floats;
import cortado.runtime.PagedFloats;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.storage.BlockData;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BroadcastBlockId;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.io.ChunkedByteBuffer;
import scala.Option;
import scala.reflect.ClassTag;

/**
 * Floats in Spark's block managers, a block for each page. They spread as a broadcast's pieces do,
 * and go with an empty broadcast. But no JVM ever has them whole in its heap, where a broadcast
 * would have them three times.
 */
public final class StoredFloats extends PagedFloats implements Serializable {
  private static final long serialVersionUID = 1;

  /** The tasks of an executor start together, and each would fetch a page for itself. */
  private static final Object[] FETCHING =
      IntStream.range(0, 16).mapToObj(i -> new Object()).toArray();

  private static final Method PUT_BYTES =
      Arrays.stream(BlockManager.class.getMethods())
          .filter(method -> method.getName().equals("putBytes"))
          .findFirst()
          .orElseThrow();

  private final Broadcast<byte[]> anchor;
  private final int size;

  private StoredFloats(Broadcast<byte[]> anchor, int size) {
    this.anchor = anchor;
    this.size = size;
  }

  /**
   * Reads the values once, in order. They stay until {@link #destroy}, or until this is garbage.
   */
  public static StoredFloats of(SparkContext context, FloatSource values) {
    var stored =
        new StoredFloats(
            JavaSparkContext.fromSparkContext(context).broadcast(new byte[0]), values.size());
    try {
      values.forEachPiece(
          (at, piece, count) -> {
            ByteBuffer bytes = ByteBuffer.allocate(Float.BYTES * count);
            bytes.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().put(piece, 0, count);
            stored.put(stored.block(at / PIECE), new ChunkedByteBuffer(bytes));
          });
    } catch (Exception e) { // Scala throws checked exceptions without declaring them.
      stored.destroy(context);
      throw e;
    }
    return stored;
  }

  @Override
  public int size() {
    return size;
  }

  public void destroy(SparkContext context) {
    SparkInternals.destroy(context, anchor);
  }

  @Override
  protected float[] fetch(int index, int count) throws IOException {
    synchronized (FETCHING[index % FETCHING.length]) {
      return fetch(block(index), count);
    }
  }

  private float[] fetch(BlockId block, int count) throws IOException {
    BlockManager blocks = SparkEnv.get().blockManager();
    Option<BlockData> local = blocks.getLocalBytes(block);
    if (local.isDefined()) {
      try (InputStream in = local.get().toInputStream()) {
        return Floats.read(in, count);
      } finally {
        blocks.releaseLockAndDispose(block, local.get(), Option.apply(TaskContext.get()));
      }
    }
    Option<ChunkedByteBuffer> remote = blocks.getRemoteBytes(block);
    if (remote.isEmpty()) {
      throw new IOException("neither the driver nor an executor has the block " + block);
    }
    put(block, remote.get());
    return Floats.read(remote.get().toInputStream(false), count);
  }

  private BlockId block(int index) {
    return new BroadcastBlockId(anchor.id(), "floats" + index);
  }

  private void put(BlockId block, ChunkedByteBuffer bytes) {
    StorageLevel level =
        size <= PIECE ? StorageLevel.MEMORY_AND_DISK_SER() : StorageLevel.DISK_ONLY();
    if (!putBytes(block, bytes, level)) {
      throw new IllegalStateException("Spark could not store the block " + block);
    }
  }

  /** Spark 4.3 has more parameters than 4.0, so each after the first three gets Scala's default. */
  private static boolean putBytes(BlockId block, ChunkedByteBuffer bytes, StorageLevel level) {
    BlockManager blocks = SparkEnv.get().blockManager();
    List<Object> arguments = new ArrayList<>(List.of(block, bytes, level));
    try {
      while (arguments.size() < PUT_BYTES.getParameterCount() - 1) {
        String defaultValue = "putBytes$default$" + (arguments.size() + 1);
        arguments.add(BlockManager.class.getMethod(defaultValue).invoke(blocks));
      }
      arguments.add(ClassTag.Byte());
      return (Boolean) PUT_BYTES.invoke(blocks, arguments.toArray());
    } catch (InvocationTargetException e) {
      return ExceptionUtils.<Boolean>rethrow(e.getTargetException());
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(
          "this Spark stores blocks in a way that Cortado does not know", e);
    }
  }
}
