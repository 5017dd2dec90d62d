package cortado.runtime.format.caffe;

import cortado.kernels.Shape;
import cortado.runtime.format.caffe.layers.CaffeLayer;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Input;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The inputs, losses and accuracies that a fit adds to a graph from any front end. */
public final class Supervision {
  private static final String LOSS = "cortado/loss";
  private static final String ACCURACY = "cortado/accuracy";

  private Supervision() {}

  /** Returns an input of floats, whose only output has the layer's name. */
  public static Input input(String name, Shape shape, String place) {
    LayerParameter.Builder layer = layer("Input", name);
    IntStream.of(shape.dims()).forEach(layer.getInputParamBuilder().addShapeBuilder()::addDim);
    return new CaffeInput(new CaffeNet.Located(layer.build(), place));
  }

  /**
   * Adds a cross-entropy.
   *
   * @param logits whether each score is a logit of its own; else the classes lie along {@code axis}
   */
  public static Graph withCrossEntropy(
      Graph graph, Edge scores, Edge label, boolean logits, int axis) {
    LayerParameter.Builder loss =
        layer(logits ? "SigmoidCrossEntropyLoss" : "SoftmaxWithLoss", LOSS);
    loss.getSoftmaxParamBuilder().setAxis(axis);
    return plus(graph, loss, scores, label);
  }

  /** Adds Huber's loss, or the squared one if {@code huberDelta} is 0. */
  public static Graph withRegressionLoss(Graph graph, Edge scores, Edge label, double huberDelta) {
    LayerParameter.Builder loss = layer(huberDelta > 0 ? "HuberLoss" : "EuclideanLoss", LOSS);
    loss.getHuberLossParamBuilder().setDelta((float) huberDelta);
    return plus(graph, loss, scores, label);
  }

  /**
   * Adds a loss on scores of [rows, members, outputs], each against a copy of its row's label.
   *
   * @param labels the members and the values of one label
   */
  public static Graph withMembersLoss(
      Graph graph, Edge scores, Edge label, Shape labels, LayerSpec loss) {
    Graph rows = plus(graph, LOSS + "/label", LayerSpec.reshape(1, labels.dim(1)), label);
    Graph copies = plus(rows, LOSS + "/labels", LayerSpec.tile(1, labels.dim(0)), rows.last());
    return plus(copies, LOSS, loss, scores, copies.last());
  }

  /** Adds the top-1 accuracy of scores as {@link #withCrossEntropy} takes them. */
  public static Graph withAccuracy(
      Graph graph, Edge scores, Edge label, boolean logits, int axis, @Nullable Integer ignored) {
    LayerParameter.Builder accuracy = layer(logits ? "BinaryAccuracy" : "Accuracy", ACCURACY);
    accuracy.getAccuracyParamBuilder().setAxis(axis);
    if (ignored != null) {
      accuracy.getAccuracyParamBuilder().setIgnoreLabel(ignored);
    }
    return plus(graph, accuracy, scores, label);
  }

  private static Graph plus(Graph graph, String name, LayerSpec spec, Edge... bottoms) {
    return plus(graph, layer(spec.type(), name).mergeFrom(spec.options()), bottoms);
  }

  private static Graph plus(Graph graph, LayerParameter.Builder layer, Edge... bottoms) {
    Stream.of(bottoms).forEach(bottom -> layer.addBottom(bottom.name()));
    return graph.plus(layer.getName(), new CaffeLayer(layer.build(), false), bottoms);
  }

  private static LayerParameter.Builder layer(String type, String name) {
    return LayerParameter.newBuilder().setType(type).setName(name).addTop(name);
  }
}
