package cortado.runtime.model;

import static cortado.runtime.model.PerceptronInputs.blob;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.caffe.CaffeNetBuilder;
import cortado.runtime.format.caffe.LayerSpec;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The net for a fit that names none: dense layers on scaled and bounded features and embedded
 * categories, after two convolutions if the features are an image. It is one plain ReLU perceptron,
 * or an ensemble of {@link Members}. All its layers for numbers and categories are Caffe's own.
 */
public final class Perceptron {
  /** The layer that gives the scores. */
  public static final String SCORES = "scores";

  static final String SOURCE = "the default net";

  /** The product of the hidden layers' first gains in a flat start, where He's is 1. */
  private static final double GAIN = 0.16;

  private static final double DROPOUT = 0.1;

  private static final int MAX_FIRST_LAYER_VALUES = 1 << 24;

  private final CaffeNetBuilder net = new CaffeNetBuilder();
  private final Map<String, List<Blob>> weights = new LinkedHashMap<>();
  private final PerceptronInputs inputs;
  private final boolean ensemble;
  private boolean flat;
  private boolean version1;

  /** What the last dense layer reads, if the layers before it come from another net. */
  private @Nullable String body;

  /** Makes a net without layers, which is to be an ensemble or else a plain perceptron. */
  public Perceptron(boolean ensemble) {
    this.ensemble = ensemble;
    inputs = new PerceptronInputs(net, weights, ensemble);
  }

  /** Returns a net without layers that is to be as checkpoints of version 1 have it. */
  public static Perceptron version1() {
    var net = new Perceptron(false);
    net.version1 = true;
    return net;
  }

  /** Returns where its inputs are added. They come before all else. */
  public PerceptronInputs inputs() {
    return inputs;
  }

  /** Returns hidden layers that suit the inputs so far. */
  public int[] hiddenLayersFor(int outputs) {
    long wanted =
        Math.max(128, Math.min(512, Long.highestOneBit(4 * Math.max(inputs.width(), outputs) - 1)));
    int first =
        (int)
            Math.min(
                wanted, Math.max(32, Long.highestOneBit(MAX_FIRST_LAYER_VALUES / inputs.width())));
    return new int[] {first, first / 2};
  }

  /**
   * Has the layers to come start with small weights. A wide net then learns the strong, simple
   * effects before it fits any noise; a narrow one would only be slow to start.
   */
  public void startFlat() {
    flat = true;
  }

  /**
   * Ends the net with that many scores. Its loss is left to {@link PredictorNet}.
   *
   * @param priors if given, the scores start at these, and also read the inputs directly
   */
  public TrainedNet classifier(
      int[] hidden, Target target, int outputs, double @Nullable [] priors) {
    scores(hidden, outputs, target instanceof Target.OneClass && outputs > 1, priors);
    return finished();
  }

  /** Ends the net with a loss on standardised targets, and a prediction in their own units. */
  public TrainedNet regressor(int[] hidden, Spread targets, Target.Numbers loss) {
    int outputs = targets.centres().length;
    // The direct path carries a trend on where rows are few, and dropout does not damp it.
    String scores = scores(hidden, outputs, false, ensemble ? new double[outputs] : null);
    net.add(PredictorNet.PREDICTION, LayerSpec.SCALE_AND_SHIFT.frozen(2), scores);
    weights.put(
        PredictorNet.PREDICTION,
        List.of(blob(targets.scales(), d -> d), blob(targets.centres(), mean -> mean)));
    String label = inputs.standardised(inputs.input("label", outputs), targets);
    net.add("loss", ensemble ? loss.loss().onlyIn(Phase.TEST) : loss.loss(), scores, label);
    if (ensemble) {
      net.add(
          "members/loss",
          Members.averaged(loss.loss()).onlyIn(Phase.TRAIN),
          Members.SCORES,
          Members.copies(net, label, outputs));
    }
    return finished();
  }

  /** Goes on from the layers of a net before its last dense one. */
  static Perceptron continuing(CaffeNet spec, String lastDense, Weights body) {
    var next = new Perceptron(Members.areIn(spec));
    next.body = next.net.addLayersBefore(spec, lastDense);
    next.weights.putAll(body.layers());
    return next;
  }

  /** {@code classes} says whether the outputs are the scores of several classes. */
  private String scores(int[] hidden, int outputs, boolean classes, double @Nullable [] priors) {
    LayerSpec last = dense(outputs).xavier();
    String x = body;
    if (x == null) {
      String joined = inputs.join();
      String each = ensemble ? Members.copies(net, joined, inputs.width()) : joined;
      List<String> read =
          new ArrayList<>(
              List.of(ensemble ? sharedLayers(each, hidden) : plainLayers(each, hidden)));
      long fanIn = hidden.length == 0 ? inputs.width() : hidden[hidden.length - 1];
      if (flat || ensemble) {
        last = dense(outputs).gaussian(0.5 / Math.sqrt((double) fanIn));
      }
      if (priors != null && hidden.length > 0) {
        read.add(each);
        fanIn += inputs.width();
      }
      read.addAll(inputs.products());
      x =
          read.size() == 1
              ? read.get(0)
              : net.add("shortcut", perMember(LayerSpec.CONCAT), read.toArray(String[]::new));
      if (priors != null || !inputs.products().isEmpty()) {
        startScores(fanIn, priors == null ? new double[outputs] : priors);
      }
    }
    net.add(lastDense(), perMember(last), x);
    return ensemble ? Members.mean(net, outputs, classes) : SCORES;
  }

  private String plainLayers(String first, int[] hidden) {
    String x = first;
    double gain = flat ? Math.pow(GAIN, 1.0 / hidden.length) : 1;
    for (int i = 0; i < hidden.length; i++) {
      double fanIn = i == 0 ? (double) inputs.width() : hidden[i - 1];
      LayerSpec layer = dense(hidden[i]);
      layer = version1 ? layer.msra() : layer.gaussian(gain * Math.sqrt(2 / fanIn));
      x = net.add("hidden" + (i + 1), layer, x);
      x = net.add(x + "/relu", LayerSpec.RELU, x);
    }
    return x;
  }

  private String sharedLayers(String first, int[] hidden) {
    String x = Members.signed(net, weights, Members.INPUTS, first, inputs.width());
    for (int i = 0; i < hidden.length; i++) {
      double fanIn = i == 0 ? (double) inputs.width() : hidden[i - 1];
      String name = "hidden" + (i + 1);
      x = net.add(name, perMember(dense(hidden[i]).gaussian(Math.sqrt(1 / (3 * fanIn)))), x);
      x = net.add(name + "/swish", LayerSpec.SWISH, x);
      x = net.add(name + "/dropout", LayerSpec.dropout(DROPOUT), x);
    }
    return Members.signed(net, weights, "members/outputs", x, hidden[hidden.length - 1]);
  }

  private LayerSpec perMember(LayerSpec layer) {
    return ensemble ? layer.axis(2) : layer;
  }

  private String lastDense() {
    return ensemble ? Members.SCORES : SCORES;
  }

  /** Has the scores start as their biases plus the products, which are shared out among them. */
  private void startScores(long otherInputs, double[] biases) {
    Blob matrix = Blob.zeros(Shape.checked(biases.length, otherInputs + inputs.productValues()));
    int row = matrix.shape().dim(1);
    for (int i = 0; i < inputs.productValues(); i++) {
      matrix.values()[i % biases.length * row + (int) otherInputs + i] =
          PerceptronInputs.PRODUCT_WEIGHT;
    }
    weights.put(lastDense(), List.of(matrix, blob(biases, bias -> bias)));
  }

  private static LayerSpec dense(int outputs) {
    return LayerSpec.dense(outputs).withoutBiasDecay();
  }

  private TrainedNet finished() {
    return new TrainedNet(net.build(SOURCE), new Weights(SOURCE, weights));
  }
}
