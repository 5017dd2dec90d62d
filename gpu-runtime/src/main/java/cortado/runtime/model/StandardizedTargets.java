package cortado.runtime.model;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.caffe.Supervision;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.ParameterOptions;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A regressor for the length of a fit, whose last dense layer learns targets of mean 0 and
 * deviation 1. Its label and its {@link PredictorNet#PREDICTION} keep the targets' own units.
 *
 * @param head the last layer of {@code inner}, with weights [targets, inputs] and a bias
 * @param restore turns a standardized value into a target
 */
public record StandardizedTargets(NetSpec inner, String head, Affine restore, double huberDelta)
    implements NetSpec {
  private static final String LABEL = "cortado/target";

  /** Gives {@code scale x + shift} for each target. */
  public record Affine(List<Double> scales, List<Double> shifts) implements Layer {
    /** A target that never changes keeps its scale. */
    public static Affine of(double[] means, double[] deviations) {
      return new Affine(
          IntStream.range(0, means.length)
              .mapToObj(i -> (float) deviations[i] > Float.MIN_NORMAL ? (float) deviations[i] : 1.0)
              .toList(),
          IntStream.range(0, means.length).mapToObj(i -> (double) (float) means[i]).toList());
    }

    Affine inverse() {
      return new Affine(
          scales.stream().map(scale -> 1 / scale).toList(),
          IntStream.range(0, scales.size()).mapToObj(i -> -shifts.get(i) / scales.get(i)).toList());
    }

    @Override
    public String type() {
      return "Affine";
    }

    @Override
    public String definition() {
      return toString();
    }

    @Override
    public void apply(LayerContext context) {
      Shape row = Shape.of(1, scales.size());
      Value scaled = context.input(0).times(context.literal(Blob.of(row, scales::get)));
      context.output(0, scaled.plus(context.literal(Blob.of(row, shifts::get))));
    }

    /** Returns the weights in which a dense layer, if it has any, is followed by this. */
    Weights folded(Weights weights, String layer) {
      List<Blob> blobs = weights.layers().get(layer);
      if (blobs == null) {
        return weights;
      }
      float[] w = blobs.get(0).values();
      float[] b = blobs.get(1).values();
      int inputs = w.length / b.length;
      List<Blob> changed =
          List.of(
              Blob.of(blobs.get(0).shape(), i -> w[i] * scales.get(i / inputs)),
              Blob.of(blobs.get(1).shape(), i -> b[i] * scales.get(i) + shifts.get(i)));
      return weights.plus(new Weights(weights.source(), Map.of(layer, changed)));
    }
  }

  /** Returns the net to train, which predicts what the given one does. */
  public static TrainedNet around(TrainedNet net, String head, Affine restore, double huberDelta) {
    return new TrainedNet(
        new StandardizedTargets(net.spec(), head, restore, huberDelta),
        restore.inverse().folded(net.weights(), head));
  }

  /** Returns the inner net with a head that gives the targets' own units; any other as it is. */
  public static TrainedNet unwrapped(TrainedNet net) {
    return net.spec() instanceof StandardizedTargets spec
        ? new TrainedNet(spec.inner, spec.restore.folded(net.weights(), spec.head), net.images())
        : net;
  }

  @Override
  public Graph graph(Phase phase) {
    Graph graph = inner.graph(phase);
    Edge scores = graph.last();
    Shape labels =
        Shape.of(graph.declaredShape(graph.inputs().get(0)).dim(0), restore.scales.size());
    graph = graph.plus(PredictorNet.PREDICTION, restore, scores);
    graph = graph.plus(LABEL, Supervision.input(LABEL, labels, source()));
    graph = graph.plus(LABEL + " standardized", restore.inverse(), graph.last());
    return Supervision.withRegressionLoss(graph, scores, graph.last(), huberDelta);
  }

  @Override
  public String source() {
    return inner.source();
  }

  @Override
  public String name() {
    return inner.name();
  }

  @Override
  public List<String> layerNames() {
    return inner.layerNames();
  }

  @Override
  public List<String> inputNames() {
    return Stream.concat(inner.inputNames().stream(), Stream.of(LABEL)).toList();
  }

  @Override
  public List<Map.Entry<String, List<ParameterOptions>>> parameterOptions() {
    return inner.parameterOptions();
  }

  @Override
  public NetSpec withHead(String layer, int outputs) {
    throw new IllegalStateException("the head is sized before the targets are standardized");
  }
}
