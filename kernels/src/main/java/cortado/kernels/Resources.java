package cortado.kernels;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Supplier;

/** Things to close together, last first. A failure in one neither stops nor hides the others. */
public final class Resources implements AutoCloseable {
  private final Deque<AutoCloseable> open = new ArrayDeque<>();

  public <T extends AutoCloseable> T add(T resource) {
    open.push(resource);
    return resource;
  }

  public void onClose(Runnable action) {
    open.push(action::run);
  }

  /** Runs a construction that adds resources, and closes them all if it fails. */
  public <T> T orClose(Supplier<T> construction) {
    try {
      return construction.get();
    } catch (RuntimeException | Error failure) {
      try {
        close();
      } catch (RuntimeException cleanup) {
        failure.addSuppressed(cleanup);
      }
      throw failure;
    }
  }

  @Override
  public void close() {
    RuntimeException first = null;
    while (!open.isEmpty()) {
      try {
        open.pop().close();
      } catch (Exception e) {
        if (first == null) {
          first =
              e instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(e);
        } else {
          first.addSuppressed(e);
        }
      }
    }
    if (first != null) {
      throw first;
    }
  }
}
