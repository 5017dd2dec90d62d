package cortado.ml.internal.checkpoint;

import cortado.ml.internal.catalyst.StoredFloats;
import cortado.runtime.FloatSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/** Where the driver keeps a fit's states: small ones in its heap, and large ones on its disk. */
public final class SnapshotStore implements AutoCloseable {
  private static final int MOST_HEAP_FLOATS = 1 << 24;

  private final @Nullable SparkContext context;
  private final List<StoredFloats> stored = new ArrayList<>();

  /** Without a context, all stay in the heap. */
  public SnapshotStore(@Nullable SparkContext context) {
    this.context = context;
  }

  /** Reads values once, in order, and returns a copy that holds until it is not retained. */
  public FloatSource keep(FloatSource values) throws IOException {
    try {
      if (context == null || values.size() <= MOST_HEAP_FLOATS) {
        return FloatSource.of(values.toArray());
      }
      StoredFloats copy = StoredFloats.of(context, values);
      stored.add(copy);
      return copy;
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  /** Frees all that a snapshot does not hold. */
  public void retain(Snapshot snapshot) {
    freeAllBut(List.of(snapshot.state(), snapshot.earlyStopping().weights()));
  }

  @Override
  public void close() {
    freeAllBut(List.of());
  }

  private void freeAllBut(List<FloatSource> needed) {
    for (StoredFloats copy : List.copyOf(stored)) {
      if (context != null && !needed.contains(copy)) {
        stored.remove(copy);
        copy.destroy(context);
      }
    }
  }
}
