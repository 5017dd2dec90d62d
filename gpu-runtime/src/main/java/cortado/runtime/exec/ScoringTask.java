package cortado.runtime.exec;

import cortado.runtime.FloatSource;
import cortado.runtime.Weights;
import cortado.runtime.data.Field;
import cortado.runtime.data.GroupLimit;
import cortado.runtime.data.Inputs;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.plan.Blueprint;
import java.io.Serializable;
import java.util.List;
import java.util.UUID;

/**
 * A net's outputs and the weights that compute them.
 *
 * @param id the same in every copy, so that an executor loads the weights once
 * @param weights flat; only {@link #with} a serializable source can the task leave its JVM
 */
public record ScoringTask(
    UUID id, Blueprint blueprint, List<Field> fields, RaggedInputs ragged, FloatSource weights)
    implements Serializable {
  private static final int CACHED_VALUES = 1 << 20;
  private static final int MAX_CACHED_ROWS = 512;
  private static final int MAX_BATCH_ROWS = 4096;
  private static final long MAX_BATCH_BYTES = 256 << 20;
  private static final int BATCHES_AHEAD = 64;
  private static final int MAX_VALUES_AHEAD = 1 << 23;

  /** Packed rows are computed all at once, or in groups of a power of 2 tokens. */
  private static final int MAX_PACKED_POSITIONS = 1 << 14;

  /** Refuses outputs that mix rows, and layers without weights. */
  public static ScoringTask of(Blueprint blueprint, Weights weights) {
    blueprint.requireRowByRowOutputs();
    blueprint.requireAnyBatchSize();
    blueprint.parameters().requireComplete(weights);
    return of(blueprint, blueprint.parameters().flat(weights, 0));
  }

  static ScoringTask of(Blueprint blueprint, FloatSource weights) {
    return new ScoringTask(
        UUID.randomUUID(),
        blueprint,
        Inputs.fields(blueprint),
        new RaggedInputs(blueprint),
        weights);
  }

  /** Returns this task with the same weights in another place. */
  public ScoringTask with(FloatSource same) {
    return new ScoringTask(id, blueprint, fields, ragged, same);
  }

  /**
   * Returns how many rows' blobs fit a processor's cache. A small net scores faster in such
   * batches.
   */
  public int cachedRows() {
    long values =
        blueprint.goal().edges(blueprint.graph()).stream()
            .mapToLong(edge -> blueprint.shape(edge).count())
            .sum();
    int planned = blueprint.inputs().keySet().stream().mapToInt(blueprint::rows).max().orElse(1);
    return Integer.highestOneBit(
        (int) Math.min((long) CACHED_VALUES * planned / Math.max(values, 1), MAX_CACHED_ROWS));
  }

  /**
   * Returns the rows to score at once. A batch that suited training may be far larger than scoring
   * needs.
   */
  public int batchRows(int asked) {
    long rowBytes = Float.BYTES * fields().stream().mapToLong(Field::width).sum();
    return blueprint.takesOneRow()
        ? 1
        : (int)
            Math.max(
                1,
                Math.min(Math.min(asked, MAX_BATCH_ROWS), MAX_BATCH_BYTES / Math.max(rowBytes, 1)));
  }

  /** Returns how many rows to read before scoring, so that its groups fill up. */
  public int rowsAhead(int batchRows) {
    if (groupsByTokens()) {
      return batchRows(MAX_BATCH_ROWS);
    }
    return ragged.needsGroups() ? batchRows(BATCHES_AHEAD * batchRows) : batchRows;
  }

  /** Whether the net is a base model, in which every row is much work. */
  public boolean isLarge() {
    return GroupLimit.applies(blueprint);
  }

  /** Whether tokens, and not rows, decide how much is computed at once. */
  public boolean groupsByTokens() {
    return isLarge() && !ragged.isEmpty() && !ragged.needsGroups();
  }

  /** Returns the sum of ragged rows' lengths at which to stop reading, which bounds the memory. */
  public int positionsAhead() {
    if (ragged.isEmpty()) {
      return Integer.MAX_VALUE;
    }
    int fitting = (int) Math.max(MAX_VALUES_AHEAD / ragged.valuesPerPosition(), 1);
    return ragged.needsGroups() ? fitting : Math.min(fitting, MAX_PACKED_POSITIONS);
  }
}
