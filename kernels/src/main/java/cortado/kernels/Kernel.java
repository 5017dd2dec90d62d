package cortado.kernels;

/** A prepared operation. */
public interface Kernel extends AutoCloseable {
  /** Queues the operation. It allocates no device memory, and equal inputs give equal bits. */
  void run();

  @Override
  default void close() {}
}
