package cortado.runtime.model;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.data.ColumnEncoding;
import cortado.runtime.data.TableEncoding;
import cortado.runtime.format.caffe.CaffeNetBuilder;
import cortado.runtime.format.caffe.LayerSpec;
import cortado.runtime.nn.Segments;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * The first layers of a {@link Perceptron}, which turn each kind of column into numbers of about
 * one size. The scaling is in frozen layers, so it goes wherever the weights go.
 */
public final class PerceptronInputs {
  /** No scaled feature lies further from 0. */
  public static final int BOUND = 10;

  /** The layer that scales the long tails of features, if the net has one. */
  public static final String TAILS = "features/tails";

  /** The factor on the weight decay of an ensemble's embeddings, each of which few rows teach. */
  static final double EMBEDDING_DECAY = 5;

  private static final int[] CONVOLUTIONS = {32, 64};
  private static final int MAX_EMBEDDING = 16;
  private static final int MAX_SHARED_EMBEDDING = 8;
  private static final int MAX_INTERACTING = 6;

  /**
   * The products reach the scores divided by this, and with this as their first weight, which steps
   * then hardly change. A weight that moved freely would either fall to 0 or let the vectors escape
   * their weight decay.
   */
  static final int PRODUCT_WEIGHT = 32;

  private static final int MAX_TABLE_VALUES = 1 << 20;

  private final CaffeNetBuilder net;
  private final Map<String, List<Blob>> weights;
  private final boolean ensemble;
  private final List<String> parts = new ArrayList<>();
  private final List<String> products = new ArrayList<>();
  private long width;
  private int productValues;

  PerceptronInputs(CaffeNetBuilder net, Map<String, List<Blob>> weights, boolean ensemble) {
    this.net = net;
    this.weights = weights;
    this.ensemble = ensemble;
  }

  /** Returns the name of a categorical input. They count from 0. */
  public static String category(int index) {
    return "category" + (index + 1);
  }

  /** Adds features as they are. */
  public void addFeatures(int count) {
    parts.add(input("features", count));
    width += count;
  }

  /** Adds features that are scaled, but not bounded. */
  public void addFeatures(Spread spread) {
    parts.add(standardised(input("features", spread.centres().length), spread));
    width += spread.centres().length;
  }

  /**
   * Adds features that are scaled and bounded.
   *
   * @param tails if given, wider scales for a second view of the features, which shows what the
   *     first cuts off
   */
  public void addFeatures(Spread spread, double @Nullable [] tails, @Nullable Bins bins) {
    String x = input("features", spread.centres().length);
    String centred = centred(x, spread.centres());
    addBounded(x + "/bounded", scaled(x + "/scaled", centred, spread.scales()));
    width += spread.centres().length;
    if (bins != null) {
      parts.add(bins.addTo(net, weights, x + "/bounded"));
      width += bins.size();
    }
    if (tails != null) {
      addBounded(TAILS + "/bounded", scaled(TAILS, centred, tails));
      width += tails.length;
    }
  }

  /** Adds features that are fed as the (index, value) pairs of those that are not 0. */
  public void addFeatures(String input, SparseFeatures features, double valuesPerRow) {
    parts.add(features.addTo(net, input, weights, valuesPerRow));
    width += features.size();
  }

  /** Adds a square colour image, whose values are centred if they are from 0 to 1. */
  public void addImage(int side, boolean centre) {
    String x = input("features", 3, side, side);
    if (centre) {
      x = net.add("features/scaled", LayerSpec.affine(4, -2), x);
    }
    int extent = side;
    for (int i = 0; i < CONVOLUTIONS.length; i++, extent = (extent + 1) / 2) {
      LayerSpec convolution = LayerSpec.convolution(3, CONVOLUTIONS[i]).pad(1).msra();
      x = net.add("conv" + (i + 1), convolution.withoutBiasDecay(), x);
      x = net.add(x + "/relu", LayerSpec.RELU, x);
      x = net.add("pool" + (i + 1), LayerSpec.maxPooling(2).stride(2), x);
    }
    parts.add(net.add("features/flat", LayerSpec.FLATTEN, x));
    width += (long) CONVOLUTIONS[CONVOLUTIONS.length - 1] * extent * extent;
  }

  /** Adds a table with that many rows. A long table is narrower, to bound its size. */
  public void addCategory(int index, int slots) {
    int size = Math.min(slots, embeddingSize(slots));
    String x = input(category(index));
    parts.add(net.add(x + "/embedding", table(slots, size), x));
    width += size;
  }

  /** Adds the columns of {@link TableEncoding#CATEGORIES}, whose vectors lie in one table. */
  public void addCategories(List<ColumnEncoding> columns) {
    IntSummaryStatistics slots =
        columns.stream().mapToInt(ColumnEncoding::indices).summaryStatistics();
    int rows = Math.toIntExact(slots.getSum());
    int size = Math.min(Math.min(slots.getMax(), MAX_SHARED_EMBEDDING), embeddingSize(rows));
    String x = input(TableEncoding.CATEGORIES, columns.size());
    String vectors = net.add(x + "/embedding", table(rows, size), x);
    parts.add(net.add(x + "/flat", LayerSpec.FLATTEN, vectors));
    width += (long) size * columns.size();
  }

  /**
   * Adds a vector for each column of ids, or the mean of those of a list. The first few interact as
   * in a factorization machine: the products of each pair's vectors are inputs too, and are also
   * added up into the scores.
   *
   * @param rate the factor on the tables' learning rate
   * @param decay gives the factor on each table's weight decay
   */
  public void addIds(
      List<ColumnEncoding> columns, double rate, ToDoubleFunction<ColumnEncoding> decay) {
    int size = embeddingSize(columns.stream().mapToInt(ColumnEncoding::indices).max().orElse(1));
    List<String> vectors = new ArrayList<>();
    for (ColumnEncoding column : columns) {
      boolean list = column.kind() == ColumnEncoding.Kind.LIST;
      String x = list ? net.add(column.input(), LayerSpec.sequenceInput()) : input(column.input());
      LayerSpec table =
          list
              ? LayerSpec.embeddingBag(column.indices(), size, Segments.Pooling.MEAN)
              : LayerSpec.embed(column.indices(), size);
      vectors.add(
          net.add(
              x + "/embedding",
              table.gaussian(0.05).factors(rate, decay.applyAsDouble(column)),
              x));
    }
    parts.addAll(vectors);
    width += (long) size * vectors.size();
    for (int second = 1; second < Math.min(vectors.size(), MAX_INTERACTING); second++) {
      for (int first = 0; first < second; first++) {
        String name = columns.get(first).input() + "*" + columns.get(second).input();
        parts.add(net.add(name, LayerSpec.PRODUCT, vectors.get(first), vectors.get(second)));
        products.add(net.add(name + "/scaled", LayerSpec.affine(1f / PRODUCT_WEIGHT, 0), name));
        width += size;
        productValues += size;
      }
    }
  }

  private static int embeddingSize(int slots) {
    return Math.min(MAX_EMBEDDING, Math.max(MAX_TABLE_VALUES / slots, 4));
  }

  /** Returns the number of values that the first hidden layer reads. */
  public long width() {
    return width;
  }

  /** Returns the blob that the first hidden layer reads. Call it once, after the last input. */
  String join() {
    return parts.size() == 1
        ? parts.get(0)
        : net.add("inputs", LayerSpec.CONCAT, parts.toArray(String[]::new));
  }

  /** Returns the blobs with the products of the ids' vectors, which the scores also read. */
  List<String> products() {
    return products;
  }

  int productValues() {
    return productValues;
  }

  String standardised(String x, Spread spread) {
    return Arrays.stream(spread.centres()).allMatch(centre -> centre == 0)
            && Arrays.stream(spread.scales()).allMatch(scale -> scale == 1)
        ? x
        : scaled(x + "/scaled", centred(x, spread.centres()), spread.scales());
  }

  /** Subtracting before scaling keeps the digits of values far from 0. */
  private String centred(String x, double[] centres) {
    weights.put(x + "/centred", List.of(blob(centres, centre -> -centre)));
    return net.add(x + "/centred", LayerSpec.BIAS.frozen(1), x);
  }

  /** A value that never varied becomes 0. */
  private String scaled(String name, String x, double[] scales) {
    weights.put(name, List.of(blob(scales, scale -> scale < Float.MIN_NORMAL ? 0 : 1 / scale)));
    return net.add(name, LayerSpec.SCALE.frozen(1), x);
  }

  private void addBounded(String name, String x) {
    parts.add(net.add(name, LayerSpec.clip(-BOUND, BOUND), x));
  }

  /** Members learn faster from categories that start well apart. */
  private LayerSpec table(int rows, int size) {
    LayerSpec table = LayerSpec.embed(rows, size);
    return ensemble ? table.gaussian(0.3).factors(1, EMBEDDING_DECAY) : table.gaussian(0.05);
  }

  String input(String name, int... row) {
    return net.add(name, LayerSpec.input(row));
  }

  static Blob blob(double[] values, DoubleUnaryOperator function) {
    return Blob.of(Shape.of(values.length), i -> function.applyAsDouble(values[i]));
  }
}
