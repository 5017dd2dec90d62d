package cortado.runtime.plan;

import cortado.kernels.Tensor;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a blob's rows relate to the rows of the batch.
 *
 * @param selections the row indices of each Filter that the blob has come through, in order
 * @param mixedBy the first layer after which a row depends on other rows
 */
record Lineage(List<Tensor> selections, @Nullable String mixedBy) {
  static final Lineage INPUT = new Lineage(List.of(), null);

  /** Returns the lineage of what a layer computes from both. */
  Lineage and(Lineage other, String layer) {
    if (mixedBy == null && other.mixedBy != null) {
      return other;
    }
    return selections.equals(other.selections) ? this : mixed(layer);
  }

  Lineage mixed(String layer) {
    return mixedBy == null ? new Lineage(selections, layer) : this;
  }

  Lineage selected(Tensor indices) {
    return new Lineage(Stream.concat(selections.stream(), Stream.of(indices)).toList(), mixedBy);
  }
}
