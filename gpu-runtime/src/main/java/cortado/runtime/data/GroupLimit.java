package cortado.runtime.data;

import cortado.kernels.Shape;
import cortado.runtime.graph.Input;
import cortado.runtime.plan.Blueprint;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * How much of a batch is computed at once, so that a large net's activations fit its device.
 *
 * @param size in tokens, as a mean over the packed inputs; without those, in rows
 */
public record GroupLimit(int size) {
  public static final GroupLimit NONE = new GroupLimit(Integer.MAX_VALUE);

  /** Enough tokens that memory for each outweighs the rounding of buffers. */
  private static final int TRIAL_TOKENS = 64;

  private static final int TRIAL_ROWS = 2;

  /** A part is closed once so many rows have not fitted it. */
  private static final int MAX_MISSES = 64;

  /**
   * Returns the largest power of 2 whose activations take no more than so many bytes, which is at
   * least 1. A net whose inputs do not {@link Input#allowsParts} has no limit.
   */
  public static GroupLimit of(Blueprint blueprint, RaggedInputs ragged, long bytes) {
    if (!applies(blueprint) || ragged.needsGroups()) {
      return NONE;
    }
    int trial = ragged.isEmpty() ? TRIAL_ROWS : TRIAL_TOKENS;
    long each = (activations(blueprint, 2 * trial) - activations(blueprint, trial)) / trial;
    long fitting = Math.min(bytes / Math.max(each, 1), Integer.MAX_VALUE);
    return new GroupLimit(Integer.highestOneBit((int) Math.max(fitting, 1)));
  }

  /** Whether a net's batches may be computed in parts. */
  public static boolean applies(Blueprint blueprint) {
    return blueprint.graph().nodes().stream()
        .anyMatch(node -> node.layer() instanceof Input input && input.allowsParts());
  }

  /**
   * Cuts a batch into parts within the limit. A longer row stands alone. Later rows fill what room
   * a part has left, so nearly all parts have one size, and compute no spare tokens.
   */
  List<int[]> parts(Batch batch, RaggedInputs ragged) {
    if (equals(NONE) || batch.rows() == 0) {
      return List.of(IntStream.range(0, batch.rows()).toArray());
    }
    List<int[]> parts = new ArrayList<>();
    var left = new BitSet();
    left.set(0, batch.rows());
    while (!left.isEmpty()) {
      IntStream.Builder part = IntStream.builder();
      long room = (long) size * Math.max(ragged.inputs().size(), 1);
      int first = left.nextSetBit(0);
      for (int row = first, misses = 0;
          row >= 0 && misses < MAX_MISSES;
          row = left.nextSetBit(row + 1)) {
        long own = sizeOf(batch, ragged, row);
        if (row == first || own <= room) {
          part.add(row);
          left.clear(row);
          room -= own;
        } else {
          misses++;
        }
      }
      parts.add(part.build().toArray());
    }
    return parts;
  }

  private static long sizeOf(Batch batch, RaggedInputs ragged, int row) {
    long size = ragged.isEmpty() ? 1 : 0;
    for (RaggedInputs.Input input : ragged.inputs()) {
      size += batch.length(input.column(), row);
    }
    return size;
  }

  private static long activations(Blueprint blueprint, int rows) {
    Map<String, Shape> shapes = new HashMap<>();
    blueprint.inputs().keySet().forEach(name -> shapes.put(name, blueprint.withRows(name, rows)));
    return blueprint.activationBytes(shapes);
  }
}
