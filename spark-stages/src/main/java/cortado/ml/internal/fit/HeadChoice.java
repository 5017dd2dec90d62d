package cortado.ml.internal.fit;

import cortado.ml.internal.fit.rows.FitRows;
import cortado.ml.internal.input.ClassNames;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.statistics.ClassSurvey;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.format.huggingface.HeadLabels;
import cortado.runtime.format.huggingface.HeadLabels.Problem;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Target;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.StructField;

/**
 * Decides whether a fit goes on with a base model's head, or gives it a new one. Unless {@code
 * newHead} is set, an initial model keeps its head, and so do a classifier whose classes are the
 * labels' and a regressor whose one target the head's one output can stand for.
 */
record HeadChoice(NeuralNetPredictorParams stage, BaseModelSource source, Target target) {
  private static final double MOST_SPARE_REACH = 100;

  /** Names the classes of a label of text or booleans, in the order of the head that is kept. */
  FitRows withClasses(FitRows table) {
    StructField label = Columns.find(table.data().schema(), stage.getLabelCol());
    if (!ClassNames.areIn(label)) {
      return table;
    }
    List<String> own = stage.getNewHead() ? List.of() : source.classNames();
    if (source.hasInitial() && !own.isEmpty()) {
      return table.withClasses(label, own);
    }
    List<String> found = ClassSurvey.names(table.data(), label);
    boolean same = own.size() == found.size() && new HashSet<>(own).containsAll(found);
    return table.withClasses(label, same ? own : found);
  }

  /**
   * Returns the net with its head.
   *
   * @param outputs the classes, labels or targets that the rows have
   * @param names those of the classes, if the rows give any
   */
  TrainedNet net(int outputs, List<String> names) {
    Problem problem =
        target instanceof Target.OneClass
            ? Problem.SINGLE_LABEL
            : target instanceof Target.Tags ? Problem.MULTI_LABEL : Problem.REGRESSION;
    if (outputs > ClassNames.MAX_CLASSES) {
      throw new BadInputException(
          "column \"%s\" asks for %d outputs; expected at most %d. NeuralNetRegressor predicts amounts"
              .formatted(stage.getLabelCol(), outputs, ClassNames.MAX_CLASSES));
    }
    HeadLabels wanted =
        names.size() == outputs
            ? new HeadLabels(names, problem)
            : HeadLabels.numbered(outputs, problem);
    HeadLabels own = stage.getNewHead() ? null : source.ownHead().orElse(null);
    if (own != null && fits(own, wanted, names)) {
      return source.keepingHead();
    }
    if (own != null && source.hasInitial()) {
      throw new BadInputException(
          "column \"%s\" has other labels than the initial model's %d outputs are for; expected newHead"
              .formatted(stage.getLabelCol(), own.names().size()));
    }
    return source.withNewHead(wanted);
  }

  /**
   * Scales a published head with one output to targets that are in other units than its own. It
   * ranks rows as before, and the fit need not bend the base to reach the targets.
   */
  TrainedNet scaledTo(TrainedNet net, double mean, double deviation) {
    String head = BaseModelSource.spec(net).headLayer();
    List<Blob> blobs = net.weights().layers().get(head);
    if (blobs == null || source.hasInitial() || blobs.get(1).count() != 1) {
      return net;
    }
    // With inputs of about 1 in size, the output lies within this of the bias.
    float[] w = blobs.get(0).values();
    double reach = IntStream.range(0, w.length).mapToDouble(i -> Math.abs(w[i])).sum();
    boolean sameUnits =
        Math.abs(mean - blobs.get(1).values()[0]) <= reach
            && deviation <= reach
            && deviation >= reach / MOST_SPARE_REACH;
    if (sameUnits || reach == 0) {
      return net;
    }
    List<Blob> scaled =
        List.of(
            Blob.of(blobs.get(0).shape(), i -> w[i] * 2 * deviation / reach),
            Blob.of(blobs.get(1).shape(), i -> mean));
    Weights weights = net.weights();
    return new TrainedNet(
        net.spec(),
        weights.plus(new Weights(weights.source(), Map.of(head, scaled))),
        net.images());
  }

  private boolean fits(HeadLabels own, HeadLabels wanted, List<String> names) {
    int has = own.names().size();
    int needs = wanted.names().size();
    if (wanted.problem() == Problem.SINGLE_LABEL && has == 1) {
      // A reranker's one logit is that of a match, which only the labels 1 and true are known to
      // be.
      return needs == 2
          && (names.isEmpty() || names.equals(List.of("false", "true")) || source.hasInitial());
    }
    if (own.problem() != wanted.problem()) {
      return false;
    }
    if (source.hasInitial()) {
      List<String> earlier = source.classNames();
      return (has == needs && (names.isEmpty() || earlier.isEmpty() || names.equals(earlier)))
          || (own.problem() == Problem.SINGLE_LABEL && names.isEmpty() && needs < has);
    }
    if (own.problem() == Problem.REGRESSION && has == 1) {
      return needs == 1;
    }
    // Numbered labels, and the order of another's targets, may mean anything.
    return names.equals(own.names());
  }
}
