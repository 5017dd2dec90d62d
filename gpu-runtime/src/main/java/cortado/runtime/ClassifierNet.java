package cortado.runtime;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Edge;
import cortado.runtime.plan.Goal;
import cortado.runtime.plan.Wiring;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.schema.Caffe.AccuracyParameter;
import cortado.runtime.spec.schema.Caffe.BlobShape;
import cortado.runtime.spec.schema.Caffe.InputParameter;
import cortado.runtime.spec.schema.Caffe.LayerParameter;
import cortado.runtime.spec.schema.Caffe.Phase;
import cortado.runtime.spec.schema.Caffe.SoftmaxParameter;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads a net as a classifier: which blobs are its features, its label and its scores. */
public final class ClassifierNet {

  private final NetSpec spec;
  private final String scoresName;

  /** {@code outputBlob} names the scores; if it is empty, the net's losses or its Softmax do. */
  public ClassifierNet(NetSpec spec, String outputBlob) {
    this.spec = spec;
    scoresName =
        outputBlob.isEmpty() ? Scores.defaultName(Wiring.of(spec, Phase.TRAIN)) : outputBlob;
  }

  /** Returns the name of the blob that holds the scores. */
  public String scoresName() {
    return scoresName;
  }

  /** Returns the test phase, pruned to the scores. Its only input is the features. */
  public Blueprint scoring() {
    Blueprint blueprint = scoresAlone(Wiring.of(spec, Phase.TEST));
    blueprint.requireRowByRowOutputs();
    return blueprint;
  }

  /** Returns the number of scores in a row. One score is the logit of class 1. */
  public static int scoresPerRow(Blueprint scoring) {
    return Blueprints.width(scoring, scoring.goal().outputs().get(0));
  }

  /** Returns the train phase, with a loss if it had none and with its top-1 accuracy. */
  public Training training() {
    Wiring wiring = Wiring.of(spec, Phase.TRAIN);
    Blueprint alone = scoresAlone(wiring);
    Scores found = Scores.find(wiring, scoresName);
    Edge scores = found.logits();
    String features = alone.inputs().keySet().iterator().next();
    Shape shape = alone.shape(scores);
    boolean logit = scoresPerRow(alone) == 1;
    int axis = IntStream.range(1, shape.rank()).filter(i -> shape.dim(i) > 1).findFirst().orElse(0);
    found.requireClassLosses(wiring, logit);
    int rows = requireNonNull(alone.inputs().get(features)).dim(0);
    Edge label = label(wiring, features);
    if (label == null) {
      wiring =
          wiring.plus(
              layer("Input", "cortado/label")
                  .setInputParam(
                      InputParameter.newBuilder().addShape(BlobShape.newBuilder().addDim(rows))));
      label = wiring.last();
    }
    if (wiring.nodes().stream().noneMatch(node -> node.isLoss() && node.lossWeight(0) != 0)) {
      wiring =
          wiring.plus(
              layer(logit ? "SigmoidCrossEntropyLoss" : "SoftmaxWithLoss", "cortado/loss")
                  .setSoftmaxParam(SoftmaxParameter.newBuilder().setAxis(axis)),
              scores,
              label);
    }
    Integer ignored = ignoredLabel(wiring);
    AccuracyParameter.Builder accuracy = AccuracyParameter.newBuilder().setAxis(axis);
    if (ignored != null) {
      accuracy.setIgnoreLabel(ignored);
    }
    // Behind a Filter, the labels that match the scores are those that their loss reads.
    Edge matching =
        found.losses(wiring).stream().map(node -> node.bottoms().get(1)).findFirst().orElse(label);
    wiring =
        wiring.plus(
            layer(logit ? "BinaryAccuracy" : "Accuracy", "cortado/accuracy")
                .setAccuracyParam(accuracy),
            scores,
            matching);
    Shape labelShape = wiring.declaredShape(label);
    if (labelShape.rank() == 0 || labelShape.count(1, labelShape.rank()) != 1) {
      throw wiring
          .producer(label)
          .located()
          .fault(
              "the label \""
                  + label.name()
                  + "\" has shape "
                  + labelShape
                  + "; expected one value in each row");
    }
    var blueprint = new Blueprint(wiring, Goal.training(List.of(wiring.last())));
    return new Training(
        blueprint, features, new Intake.Classes(Math.max(scoresPerRow(alone), 2), true, ignored));
  }

  /** A classifier's train phase. Its blueprint has two inputs: {@code features}, and the label. */
  public record Training(Blueprint blueprint, String features, Intake.Classes classes) {}

  private Blueprint scoresAlone(Wiring wiring) {
    Edge scores = Scores.find(wiring, scoresName).logits();
    var blueprint = new Blueprint(wiring, Goal.inference(List.of(scores)));
    if (blueprint.inputs().size() != 1 || blueprint.shape(scores).rank() == 0) {
      throw new BadInputException(
          "%s: the scores \"%s\" have shape %s and are computed from the inputs %s; expected rows of scores from one input, the features"
              .formatted(
                  spec.source(), scoresName, blueprint.shape(scores), blueprint.inputs().keySet()));
    }
    Shape shape = blueprint.shape(scores);
    if (shape.with(blueprint.rowAxis(scores), 1).squeezed().rank() > 1) {
      throw new BadInputException(
          "%s: the scores \"%s\" have shape %s; expected one score for each class in each row. NeuralNet takes any output"
              .formatted(spec.source(), scoresName, shape));
    }
    return blueprint;
  }

  private @Nullable Edge label(Wiring wiring, String features) {
    Set<Edge> used = wiring.ancestry(wiring.losses());
    List<Edge> others =
        wiring.inputs().stream()
            .filter(input -> used.contains(input) && !input.name().equals(features))
            .toList();
    if (others.size() > 1) {
      throw new BadInputException(
          "%s: besides the features \"%s\", the losses need the inputs %s; expected only a label"
              .formatted(spec.source(), features, others.stream().map(Edge::name).toList()));
    }
    return others.isEmpty() ? null : others.get(0);
  }

  /** A label may lie outside the classes only if every loss ignores it. */
  private static @Nullable Integer ignoredLabel(Wiring wiring) {
    Set<@Nullable Integer> ignored = new HashSet<>();
    wiring.nodes().stream()
        .filter(node -> node.isLoss() && node.lossWeight(0) != 0)
        .forEach(node -> ignored.add(node.ignoredLabel()));
    return ignored.size() == 1 ? ignored.iterator().next() : null;
  }

  private static LayerParameter.Builder layer(String type, String name) {
    return LayerParameter.newBuilder().setType(type).setName(name).addTop(name);
  }
}
