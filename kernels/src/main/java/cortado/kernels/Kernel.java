package cortado.kernels;

import java.util.List;

/** A prepared operation. */
public interface Kernel extends AutoCloseable {
  /** Queues the operation. It allocates no device memory, and equal inputs give equal bits. */
  void run();

  @Override
  default void close() {}

  /** Returns a kernel that runs others one after another, and does not close them. */
  static Kernel inTurn(List<Kernel> kernels) {
    List<Kernel> members = List.copyOf(kernels);
    return () -> members.forEach(Kernel::run);
  }
}
