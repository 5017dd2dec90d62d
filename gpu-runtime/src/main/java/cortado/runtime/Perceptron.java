package cortado.runtime;

import static java.util.stream.Collectors.joining;

import com.google.protobuf.TextFormat;
import cortado.kernels.Shape;
import cortado.runtime.spec.Blob;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.TrainedNet;
import cortado.runtime.spec.Weights;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The net for a fit that names none: ReLU layers on standardised features and embedded categories,
 * after two convolutions if the features are an image. The scaling is in frozen layers, so it goes
 * wherever the weights go.
 */
public final class Perceptron {
  private static final String SOURCE = "the default net";
  private static final String FROZEN = " param { lr_mult: 0 decay_mult: 0 }";
  private static final String BIAS_WITHOUT_DECAY = "param { } param { decay_mult: 0 } ";
  private static final String SCORES = "scores";

  /** The layers in which a regressor ends, with and without scaled targets. */
  private static final List<List<String>> REGRESSION_HEADS =
      List.of(
          List.of(
              SCORES, PredictorNet.PREDICTION, "label", "label/centred", "label/scaled", "loss"),
          List.of(SCORES, PredictorNet.PREDICTION, "label", "loss"));

  private static final int[] CONVOLUTIONS = {32, 64};
  private static final int MAX_EMBEDDING = 16;
  private static final int MAX_TABLE_VALUES = 1 << 20;
  private static final int MAX_FIRST_LAYER_VALUES = 1 << 24;

  private final StringBuilder text = new StringBuilder();
  private final Map<String, List<Blob>> weights = new LinkedHashMap<>();
  private final List<String> parts = new ArrayList<>();
  private long width;

  /** The mean and the standard deviation of each value of a column. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  public record Spread(double[] means, double[] deviations) {
    /** Leaves that many values as they are. */
    public static Spread none(int count) {
      double[] ones = new double[count];
      Arrays.fill(ones, 1);
      return new Spread(new double[count], ones);
    }
  }

  /** Returns the name of a categorical input. They count from 0. */
  public static String category(int index) {
    return "category" + (index + 1);
  }

  public void addFeatures(Spread spread) {
    input("features", spread.means.length);
    parts.add(standardised("features", spread));
    width += spread.means.length;
  }

  /** Adds a square colour image, whose values are centred if they are from 0 to 1. */
  public void addImage(int side, boolean centre) {
    String x = input("features", 3, side, side);
    if (centre) {
      x = layer("Power", "features/scaled", "power_param { scale: 4 shift: -2 }", x);
    }
    int extent = side;
    for (int i = 0; i < CONVOLUTIONS.length; i++, extent = (extent + 1) / 2) {
      x =
          layer(
              "Convolution",
              "conv" + (i + 1),
              BIAS_WITHOUT_DECAY
                  + "convolution_param { num_output: "
                  + CONVOLUTIONS[i]
                  + " kernel_size: 3 pad: 1 weight_filler { type: 'msra' } }",
              x);
      x = layer("ReLU", x + "/relu", "", x);
      x =
          layer(
              "Pooling",
              "pool" + (i + 1),
              "pooling_param { pool: MAX kernel_size: 2 stride: 2 }",
              x);
    }
    parts.add(layer("Flatten", "features/flat", "", x));
    width += (long) CONVOLUTIONS[CONVOLUTIONS.length - 1] * extent * extent;
  }

  /**
   * Adds a table with that many rows. A long table is narrower, since workers exchange all of it.
   */
  public void addCategory(int index, int slots) {
    int size = Math.min(Math.min(slots, MAX_EMBEDDING), Math.max(MAX_TABLE_VALUES / slots, 4));
    String x = input(category(index));
    parts.add(
        layer(
            "Embed",
            x + "/embedding",
            "embed_param { input_dim: "
                + slots
                + " num_output: "
                + size
                + " bias_term: false weight_filler { type: 'gaussian' std: 0.05 } }",
            x));
    width += size;
  }

  /** Returns hidden layers that suit the inputs so far. */
  public int[] hiddenLayersFor(int outputs) {
    long wanted =
        Math.max(128, Math.min(512, Long.highestOneBit(4 * Math.max(width, outputs) - 1)));
    int first =
        (int) Math.min(wanted, Math.max(32, Long.highestOneBit(MAX_FIRST_LAYER_VALUES / width)));
    return new int[] {first, first / 2};
  }

  /** Ends the net with that many scores. Its loss is left to {@link PredictorNet}. */
  public TrainedNet classifier(int[] hidden, int outputs) {
    scores(hidden, outputs);
    return finished();
  }

  /** Ends the net with a loss on standardised targets, and a prediction in their own units. */
  public TrainedNet regressor(int[] hidden, Spread targets, Target.Numbers loss) {
    String scores = scores(hidden, targets.means.length);
    layer(
        "Scale",
        PredictorNet.PREDICTION,
        "scale_param { bias_term: true }" + FROZEN + FROZEN,
        scores);
    weights.put(
        PredictorNet.PREDICTION,
        List.of(blob(targets.deviations, d -> d), blob(targets.means, mean -> mean)));
    String label = standardised(input("label", targets.means.length), targets);
    if (loss.huberDelta() > 0) {
      layer(
          "HuberLoss",
          "loss",
          "huber_loss_param { delta: " + loss.huberDelta() + " }",
          scores,
          label);
    } else {
      layer("EuclideanLoss", "loss", "", scores, label);
    }
    return finished();
  }

  /** Whether a net ends as {@link #regressor} ends it. */
  public static boolean isRegressor(NetSpec spec) {
    return REGRESSION_HEADS.contains(head(spec));
  }

  /** Gives such a net a fresh head, with the scaling of other targets. */
  public static TrainedNet withNewTargets(TrainedNet net, Spread targets, Target.Numbers loss) {
    List<String> head = head(net.spec());
    List<NetSpec.Located> layers = net.spec().layers();
    int body = layers.size() - head.size();
    var next = new Perceptron();
    for (NetSpec.Located kept : layers.subList(0, body)) {
      next.text
          .append("layer { ")
          .append(TextFormat.printer().printToString(kept.layer()))
          .append("}\n");
    }
    next.weights.putAll(net.weights().without(Set.copyOf(head)).layers());
    next.parts.add(layers.get(body).layer().getBottom(0));
    return next.regressor(new int[0], targets, loss);
  }

  private static List<String> head(NetSpec spec) {
    return spec.layers().stream()
        .map(located -> located.layer().getName())
        .dropWhile(name -> !name.equals(SCORES))
        .toList();
  }

  private String scores(int[] hidden, int outputs) {
    String x =
        parts.size() == 1
            ? parts.get(0)
            : layer("Concat", "inputs", "", parts.toArray(String[]::new));
    for (int i = 0; i < hidden.length; i++) {
      x = dense("hidden" + (i + 1), hidden[i], "msra", x);
      x = layer("ReLU", x + "/relu", "", x);
    }
    return dense(SCORES, outputs, "xavier", x);
  }

  /**
   * Subtracting first keeps the digits of values far from 0. A value that never varied becomes 0.
   */
  private String standardised(String x, Spread spread) {
    if (Arrays.stream(spread.means).allMatch(mean -> mean == 0)
        && Arrays.stream(spread.deviations).allMatch(d -> d == 1)) {
      return x;
    }
    String centred = layer("Bias", x + "/centred", FROZEN, x);
    String scaled = layer("Scale", x + "/scaled", FROZEN, centred);
    weights.put(centred, List.of(blob(spread.means, mean -> -mean)));
    weights.put(scaled, List.of(blob(spread.deviations, d -> d < Float.MIN_NORMAL ? 0 : 1 / d)));
    return scaled;
  }

  private String dense(String name, int outputs, String filler, String x) {
    return layer(
        "InnerProduct",
        name,
        BIAS_WITHOUT_DECAY
            + "inner_product_param { num_output: "
            + outputs
            + " weight_filler { type: '"
            + filler
            + "' } }",
        x);
  }

  private String input(String name, int... row) {
    return layer(
        "Input",
        name,
        "input_param { shape { dim: 1"
            + IntStream.of(row).mapToObj(dim -> " dim: " + dim).collect(joining())
            + " } }");
  }

  private String layer(String type, String name, String options, String... bottoms) {
    text.append(
        "layer { name: '%s' type: '%s'%s top: '%s' %s }\n"
            .formatted(
                name,
                type,
                Stream.of(bottoms).map(bottom -> " bottom: '" + bottom + "'").collect(joining()),
                name,
                options));
    return name;
  }

  private TrainedNet finished() {
    return new TrainedNet(NetSpec.parse(SOURCE, text.toString()), new Weights(SOURCE, weights));
  }

  private static Blob blob(double[] values, DoubleUnaryOperator function) {
    Blob blob = Blob.zeros(Shape.of(values.length));
    for (int i = 0; i < values.length; i++) {
      blob.values()[i] = (float) function.applyAsDouble(values[i]);
    }
    return blob;
  }
}
