package cortado.runtime.layout;

import static java.util.Objects.requireNonNull;

import cortado.runtime.autograd.RowGradient;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Where each learned parameter has its gradient. A large table that only lookups read has a {@link
 * RowGradient}. The others lie in the flat gradient, in the order of the weights.
 */
public final class GradientLayout implements Serializable {
  private static final long serialVersionUID = 1;

  private static final int BUCKET_FLOATS = 1 << 18;

  /** Up to this size, going over a whole table costs less than sorting out its rows. */
  private static final int SMALL_TABLE_FLOATS = 1 << 14;

  /** A range of the flat gradient that is exchanged in one piece. */
  public record Bucket(int from, int to) {}

  private final List<Parameter> flat = new ArrayList<>();
  private final List<Parameter> tables = new ArrayList<>();
  private final Map<Integer, Integer> places = new HashMap<>();
  private final int size;
  private final int weights;

  /** {@code lookedUp} has the offsets of the parameters that only lookups read. */
  public GradientLayout(ParameterTable table, Set<Integer> lookedUp) {
    int at = 0;
    for (Parameter p : table.distinct()) {
      if (lookedUp.contains(p.offset()) && p.shape().count() > SMALL_TABLE_FLOATS) {
        tables.add(p);
      } else if (p.isLearned()) {
        flat.add(p);
        places.put(p.offset(), at);
        at += p.paddedCount();
      }
    }
    size = at;
    weights = table.size();
  }

  /** Returns the number of floats in the flat gradient. */
  public int size() {
    return size;
  }

  /** Returns the parameters in the flat gradient. */
  public List<Parameter> flat() {
    return List.copyOf(flat);
  }

  /** Returns the parameters that have row gradients. */
  public List<Parameter> tables() {
    return List.copyOf(tables);
  }

  public boolean isFlat(Parameter parameter) {
    return places.containsKey(parameter.offset());
  }

  /** Returns a parameter's place in the flat gradient. */
  public int placeOf(Parameter parameter) {
    return requireNonNull(places.get(parameter.offset()), parameter.owner());
  }

  /** Lays a whole gradient out as the weights are, with zeros for all that has none. */
  public float[] spread(float[] flatGradient, List<SparseRows> rowGradients) {
    float[] all = new float[weights];
    flat.forEach(
        p -> System.arraycopy(flatGradient, placeOf(p), all, p.offset(), p.shape().count()));
    for (int table = 0; table < tables.size(); table++) {
      SparseRows rows = rowGradients.get(table);
      for (int i = 0; i < rows.indices().length; i++) {
        int at = tables.get(table).offset() + rows.indices()[i] * rows.width();
        System.arraycopy(rows.values(), i * rows.width(), all, at, rows.width());
      }
    }
    return all;
  }

  /** Cuts up the flat gradient, last range first, as the backward pass fills it. */
  public List<Bucket> buckets() {
    return IntStream.iterate(size, to -> to > 0, to -> to - BUCKET_FLOATS)
        .mapToObj(to -> new Bucket(Math.max(to - BUCKET_FLOATS, 0), to))
        .toList();
  }
}
