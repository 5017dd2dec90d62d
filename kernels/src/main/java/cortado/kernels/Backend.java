package cortado.kernels;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.List;

/**
 * An ordered queue of work on one {@link Device}. One thread uses it at a time, though not always
 * the same one. Every backend of a device can use all of that device's memory.
 */
public interface Backend extends AutoCloseable {
  /** Which code runs an operation where both a vendor's library and Cortado have some. */
  enum Engine {
    FASTEST,
    OWN
  }

  /** Returns the layout in which convolution and pooling are fastest. Both layouts are right. */
  Layout imageLayout();

  /** Likewise for a convolution's weights. */
  default Layout filterLayout() {
    return Layout.ROW_MAJOR;
  }

  /** Whether it takes an {@link Op.FusedEpilogue} that has an activation. */
  default boolean fusesGelu() {
    return false;
  }

  /** Returns how many host threads compute, which may be fewer than were asked for. */
  default int threads() {
    return 1;
  }

  /** Returns how many of a {@link #sequence}'s kernels may run at once. */
  default int concurrency() {
    return 1;
  }

  /** Lets the operations that are prepared from now on round as far as that. */
  default void allow(Precision precision) {}

  /**
   * Says which operands may be bfloat16 under the precision that is allowed. It is asked before the
   * tensors have memory, and asked again once some of them have been narrowed.
   */
  default Bfloat16Operands bfloat16Operands(Op op, Engine engine) {
    return Bfloat16Operands.NONE;
  }

  /**
   * Does all the work that depends only on shapes, addresses and {@link Buffer#constants}. Every
   * tensor of the operation must be bound to memory and hold at least one element. Its outputs may
   * be overwritten, by trials.
   *
   * @throws IllegalArgumentException if the operation does not take its tensors' types
   */
  Kernel prepare(Op op, Engine engine);

  /**
   * Joins prepared kernels into one that has the effect of running them in order. They stay the
   * caller's to close, after it.
   */
  default Kernel sequence(List<Kernel> kernels) {
    return Kernel.inTurn(kernels);
  }

  /**
   * Queues a copy of the first {@code to.count()} values of {@code from} into a row-major tensor.
   * The caller may reuse {@code from} at once; its position is neither used nor changed.
   */
  void upload(FloatBuffer from, Tensor to);

  /** Likewise for a tensor of any type, whose elements {@code from} holds in native order. */
  void upload(ByteBuffer from, Tensor to);

  /** Like {@link #upload}, for a batch: the values may travel while earlier work still runs. */
  default void feed(FloatBuffer from, Tensor to) {
    upload(from, to);
  }

  default void feed(ByteBuffer from, Tensor to) {
    upload(from, to);
  }

  /** Waits for the queue, then copies a row-major tensor to the start of {@code to}. */
  void download(Tensor from, FloatBuffer to);

  /** Likewise for a tensor of any type, whose elements arrive in native order. */
  void download(Tensor from, ByteBuffer to);

  /** Waits until all queued work is done. */
  void synchronize();

  /** Frees the backend's scratch memory. Close its kernels first. */
  @Override
  void close();
}
