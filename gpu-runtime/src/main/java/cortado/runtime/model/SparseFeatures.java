package cortado.runtime.model;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.caffe.CaffeNetBuilder;
import cortado.runtime.format.caffe.LayerSpec;
import cortado.runtime.graph.TrainedNet;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;

/**
 * The start of a default net for wide vectors with few values: the sum of a learned vector for each
 * value, times that value. Time and memory follow the values that are not 0.
 *
 * @param scales for each index, what its values are multiplied by; 0 if it has no vector
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record SparseFeatures(float[] scales) {
  /** The layer that has the vectors. */
  public static final String EMBEDDING = "features/embedding";

  /** Indices from here on share the entries of those that are a multiple of it lower. */
  public static final int MAX_INDICES = 1 << 20;

  /** The input of a net that has no other sparse one. */
  public static final String INPUT = "features";

  // The suffixes that turn an input's name into the names of its layers.
  private static final String VECTORS = "/embedding";
  private static final String SCALES = "/scaled";
  private static final String LOOKUP = "/lookup";

  private static final String SCALED = INPUT + SCALES;

  /** The standard deviation of a row's sum before training. */
  private static final double FIRST_DEVIATION = 0.1;

  private static final float DROPOUT = 0.3f;

  /** Counts and amounts are often many times the usual value, so only a wild one is cut off. */
  private static final float BOUND = 100;

  private static final int MAX_SIZE = 128;
  private static final int MIN_SIZE = 16;
  private static final int MAX_TABLE_VALUES = 1 << 22;
  private static final int MAX_DENSE_VALUES = 1 << 27;

  /**
   * Returns the features of the weights that {@link #densified} gave, or nothing for any others.
   */
  public static Optional<SparseFeatures> of(Weights dense) {
    return Optional.ofNullable(dense.layers().get(SCALED))
        .filter(unused -> dense.layers().containsKey(EMBEDDING))
        .map(blobs -> blobs.get(0).values())
        .map(
            scales ->
                new SparseFeatures(Arrays.copyOf(scales, Math.min(scales.length, MAX_INDICES))));
  }

  private int[] used() {
    return IntStream.range(0, scales.length).filter(index -> scales[index] != 0).toArray();
  }

  /** Returns the table's rows. If more indices are used, they share the rows round-robin. */
  private int rows() {
    return Math.max(1, Math.min(used().length, MAX_TABLE_VALUES / MIN_SIZE));
  }

  /** Returns the length of the vectors, which is less for a long table. */
  int size() {
    return Math.min(Integer.highestOneBit(MAX_TABLE_VALUES / rows()), MAX_SIZE);
  }

  /** Adds the layers, and returns the last. */
  String addTo(
      CaffeNetBuilder net, String input, Map<String, List<Blob>> weights, double valuesPerRow) {
    int[] used = used();
    int rows = rows();
    Blob lookup = Blob.zeros(Shape.of(scales.length, 2));
    for (int i = 0; i < used.length; i++) {
      lookup.values()[2 * used[i]] = (float) (i % rows);
      lookup.values()[2 * used[i] + 1] = scales[used[i]];
    }
    weights.put(input + LOOKUP, List.of(lookup));
    String pairs = net.add(input, LayerSpec.sequenceInput(2));
    String weighted =
        net.add(
            input + LOOKUP, LayerSpec.sparseLookup(scales.length, BOUND, DROPOUT).frozen(1), pairs);
    LayerSpec bag = LayerSpec.weightedSum(rows, size());
    String sums =
        net.add(
            input + VECTORS,
            bag.gaussian(FIRST_DEVIATION / Math.sqrt(Math.max(valuesPerRow, 1))),
            weighted);
    return net.add(input + VECTORS + "/dropout", LayerSpec.dropout(DROPOUT), sums);
  }

  /** Returns the weights of the dense form as those of this one. */
  public Weights fromDense(Weights dense) {
    Blob matrix = requireNonNull(dense.layers().get(EMBEDDING)).get(0);
    int[] used = used();
    int size = matrix.shape().dim(0);
    Blob table =
        Blob.of(
            Shape.of(Math.min(rows(), used.length), size),
            i -> matrix.values()[i % size * matrix.shape().dim(1) + used[i / size]]);
    return dense
        .without(Set.of(SCALED))
        .plus(new Weights(dense.source(), Map.of(EMBEDDING, List.of(table))));
  }

  /** Whether a net takes an input as (index, value) pairs. */
  public static boolean feeds(TrainedNet net, String input) {
    return net.weights().layers().containsKey(input + LOOKUP);
  }

  /** Returns the net that gives the same for whole vectors of a width, in layers that Caffe has. */
  public static TrainedNet densified(TrainedNet sparse, String input, int width) {
    Map<String, List<Blob>> layers = new LinkedHashMap<>(sparse.weights().layers());
    Blob lookup = requireNonNull(layers.remove(input + LOOKUP)).get(0);
    Blob table = requireNonNull(layers.get(input + VECTORS)).get(0);
    int size = table.shape().dim(1);
    if ((long) size * width > MAX_DENSE_VALUES) {
      throw new BadInputException(
          "an export takes whole vectors, and their %d features would need %d weights; expected at most %d features"
              .formatted(width, (long) size * width, MAX_DENSE_VALUES / size));
    }
    IntBinaryOperator at = (index, column) -> 2 * (index % lookup.shape().dim(0)) + column;
    layers.put(
        input + SCALES,
        List.of(Blob.of(Shape.of(width), i -> lookup.values()[at.applyAsInt(i, 1)])));
    layers.put(
        input + VECTORS,
        List.of(
            Blob.of(
                Shape.of(size, width),
                i ->
                    table
                        .values()[
                        Math.round(lookup.values()[at.applyAsInt(i % width, 0)]) * size
                            + i / width])));
    var net = new CaffeNetBuilder();
    net.addLayersUpTo((CaffeNet) sparse.spec(), input);
    String scaled =
        net.add(input + SCALES, LayerSpec.SCALE.frozen(1), net.add(input, LayerSpec.input(width)));
    net.add(
        input + VECTORS,
        LayerSpec.dense(size).withoutBias(),
        net.add(input + "/bounded", LayerSpec.clip(-BOUND, BOUND), scaled));
    net.addLayersAfter((CaffeNet) sparse.spec(), input + VECTORS);
    return new TrainedNet(
        net.build(sparse.spec().source()), new Weights(sparse.weights().source(), layers));
  }
}
