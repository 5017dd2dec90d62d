package cortado.runtime.data;

import cortado.kernels.Shape;
import cortado.runtime.graph.Input;
import cortado.runtime.plan.Blueprint;
import java.util.ArrayList;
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

  /** Cuts a batch into runs of rows within the limit. A longer row stands alone. */
  List<int[]> parts(Batch batch, RaggedInputs ragged) {
    long limit = (long) size * Math.max(ragged.inputs().size(), 1);
    List<int[]> parts = new ArrayList<>();
    int from = 0;
    long used = 0;
    for (int row = 0; row < batch.rows() && !equals(NONE); row++) {
      long own = ragged.isEmpty() ? 1 : 0;
      for (RaggedInputs.Input input : ragged.inputs()) {
        own += batch.length(input.column(), row);
      }
      if (row > from && used + own > limit) {
        parts.add(IntStream.range(from, row).toArray());
        from = row;
        used = 0;
      }
      used += own;
    }
    parts.add(IntStream.range(from, batch.rows()).toArray());
    return parts;
  }

  private static long activations(Blueprint blueprint, int rows) {
    Map<String, Shape> shapes = new HashMap<>();
    blueprint.inputs().keySet().forEach(name -> shapes.put(name, blueprint.withRows(name, rows)));
    return blueprint.activationBytes(shapes);
  }
}
