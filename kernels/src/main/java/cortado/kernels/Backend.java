package cortado.kernels;

import java.nio.FloatBuffer;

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

  /**
   * Does all the work that depends only on shapes and addresses. Every tensor of the operation must
   * be bound to memory and hold at least one element.
   */
  Kernel prepare(Op op, Engine engine);

  /**
   * Queues a copy of the first {@code to.count()} values of {@code from} into a row-major tensor.
   * The caller may reuse {@code from} at once; its position is neither used nor changed.
   */
  void upload(FloatBuffer from, Tensor to);

  /** Waits for the queue, then copies a row-major tensor to the start of {@code to}. */
  void download(Tensor from, FloatBuffer to);

  /** Waits until all queued work is done. */
  void synchronize();

  /** Frees the backend's scratch memory. Close its kernels first. */
  @Override
  void close();
}
