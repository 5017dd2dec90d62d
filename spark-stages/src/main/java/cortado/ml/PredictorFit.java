package cortado.ml;

import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.Columns;
import cortado.ml.internals.HadoopStorage;
import cortado.ml.internals.Internals;
import cortado.ml.internals.Survey;
import cortado.ml.internals.Vocabularies;
import cortado.ml.metrics.ClassMeasure;
import cortado.ml.metrics.Decision;
import cortado.ml.metrics.Measure;
import cortado.ml.metrics.NumberMeasure;
import cortado.ml.metrics.TagMeasure;
import cortado.runtime.FineTuning;
import cortado.runtime.Inputs;
import cortado.runtime.Perceptron;
import cortado.runtime.PredictorNet;
import cortado.runtime.Target;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.TrainedNet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** One fit of a classifier or a regressor, from its Params and rows to its model's contents. */
final class PredictorFit {
  private final NeuralNetPredictorParams stage;
  private final Dataset<?> data;
  private final Target target;
  private final @Nullable Contents initial;
  private final Setup setup;
  private final Split rows;
  private final StructType schema;
  private @Nullable Survey survey;

  /** {@code stage} is a copy of the estimator, whose defaults may change to suit the data. */
  PredictorFit(
      NeuralNetPredictorParams stage, Dataset<?> data, Target target, @Nullable Contents initial) {
    this.stage = stage;
    this.data = data;
    this.target = target;
    this.initial = initial;
    schema = data.schema();
    setup = new Setup(stage, HadoopStorage.of(Internals.context(data)), initial);
    rows =
        Split.of(
            stage,
            setup.seed(),
            data,
            Stream.concat(
                    Stream.of(stage.getFeaturesCol(), stage.getLabelCol()),
                    Stream.of(stage.getCategoricalCols()))
                .toList());
  }

  /**
   * Trains.
   *
   * @param thresholds a classifier's, or none
   * @param balanced whether to give each class the same weight
   */
  Contents run(
      List<Double> thresholds, boolean balanced, @Nullable Consumer<TrainingProgress> listener) {
    boolean own = setup.hasNet();
    if (own && stage.isSet(stage.hiddenLayers())) {
      throw new BadInputException(
          "hiddenLayers is set beside a net or an initial model; expected one of them");
    }
    Encoding encoding = encoding(own);
    TrainedNet net = own ? ownNet(encoding) : defaultNet(encoding);
    var predictor = new PredictorNet(net.spec(), stage.getOutputBlob(), target, encoding.inputs());
    PredictorNet.Supervised training = predictor.training();
    Measure measure = measure(target, training, thresholds);
    Map<Integer, Double> classWeights = balanced ? classWeights(training.classes()) : Map.of();
    var readers = new Readers(stage, schema);
    Function<PredictorNet.Supervised, FitPlan.Phase> phase =
        supervised ->
            new FitPlan.Phase(
                supervised.blueprint(),
                (blueprint, field) ->
                    field.name().equals(supervised.label())
                        ? ColumnReader.of(schema, stage.getLabelCol(), field, supervised.classes())
                        : readers.ofPredictor(stage, encoding, blueprint, field));
    var plan =
        new FitPlan(
            net,
            phase.apply(training),
            () -> phase.apply(predictor.validation()),
            predictor.scoring(),
            new FitPlan.Labelling(stage.getLabelCol(), training, classWeights, measure));
    PlannedFit.Outcome outcome = new PlannedFit(stage, setup, plan).run(rows, listener);
    var fitted = new PredictorScoring(stage, new Contents(outcome.net(), encoding, null), target);
    Dataset<?> measured = Objects.requireNonNullElse(rows.validation(), rows.training());
    outcome.summary().evaluateBy(() -> fitted.evaluate(measured, thresholds));
    return new Contents(outcome.net(), encoding, outcome.summary());
  }

  static Measure measure(Target target, PredictorNet.Supervised net, List<Double> thresholds) {
    Inputs.Classes classes = net.classes();
    if (classes == null) {
      return new NumberMeasure(net.outputs());
    }
    var decision = new Decision(net.outputs(), target instanceof Target.Tags, thresholds);
    return decision.tags()
        ? new TagMeasure(decision, classes.ignored())
        : new ClassMeasure(decision, classes.ignored());
  }

  private Encoding encoding(boolean ownNet) {
    List<String> labels =
        target instanceof Target.OneClass ? Labels.names(schema, stage.getLabelCol()) : List.of();
    boolean vector = Labels.areVectors(schema, stage.getLabelCol());
    if (initial == null) {
      return new Encoding(
          ownNet
              ? List.of()
              : Vocabularies.of(rows.training(), List.of(stage.getCategoricalCols())),
          labels,
          vector);
    }
    List<String> earlier = stage.getNewHead() ? List.of() : initial.encoding().labels();
    if (!labels.isEmpty() && !earlier.isEmpty() && !labels.equals(earlier)) {
      throw new BadInputException(
          "column \"%s\" numbers the classes as %s; expected the initial model's %s, or newHead"
              .formatted(stage.getLabelCol(), labels, earlier));
    }
    return new Encoding(
        initial.encoding().categories(), labels.isEmpty() ? earlier : labels, vector);
  }

  private TrainedNet ownNet(Encoding encoding) {
    TrainedNet net = setup.net();
    if (!stage.getNewHead()) {
      return net;
    }
    if (target instanceof Target.Numbers loss && Perceptron.isRegressor(net.spec())) {
      return Perceptron.withNewTargets(
          net, DefaultNet.scaling(stage, survey("", null).labels()), loss);
    }
    return FineTuning.withNewHeads(
        net,
        new PredictorNet(net.spec(), stage.getOutputBlob(), target, encoding.inputs()).scoresName(),
        (label, ignored) ->
            target instanceof Target.OneClass
                ? Labels.classCount(data, stage.getLabelCol(), ignored)
                : survey("", null).labels().means().length);
  }

  private TrainedNet defaultNet(Encoding encoding) {
    String features = stage.getFeaturesCol();
    boolean images = !features.isEmpty() && Columns.holdsImages(Columns.find(schema, features));
    Survey found =
        survey(
            images ? "" : features,
            target instanceof Target.Numbers
                ? null
                : target instanceof Target.Tags
                    ? new Inputs.Classes(2, false, null)
                    : new Inputs.Classes(ColumnReader.MAX_LABELS, true, null));
    int classes = 0;
    if (target instanceof Target.OneClass) {
      // A rare class may have no rows but those that are validated on.
      classes =
          Labels.declaredCount(schema, stage.getLabelCol())
              .orElseGet(
                  () ->
                      rows.validation() == null
                          ? Math.max(Collections.max(found.classes().keySet()) + 1, 2)
                          : Labels.classCount(data, stage.getLabelCol(), null));
    }
    var defaults = new DefaultNet(stage, found, encoding.categories(), images);
    defaults.tune();
    return setup.withGivenWeights(defaults.build(target, classes));
  }

  /** Each class that occurs gets an equal share of the total weight. */
  private Map<Integer, Double> classWeights(Inputs.@Nullable Classes classes) {
    if (classes == null || !classes.whole()) {
      throw new BadInputException(
          "classWeight is balanced, but a row has several labels; expected one class in each row");
    }
    Map<Integer, Double> totals = (survey == null ? survey("", classes) : survey).classes();
    totals
        .entrySet()
        .removeIf(entry -> entry.getValue() == 0 || entry.getKey().equals(classes.ignored()));
    double share = totals.values().stream().mapToDouble(total -> total).average().orElse(1);
    totals.replaceAll((label, total) -> share / total);
    return totals;
  }

  private Survey survey(String features, Inputs.@Nullable Classes classes) {
    survey =
        Survey.of(
            rows.training(),
            new Survey.Subject(
                schema, features, stage.getLabelCol(), stage.getWeightCol(), classes));
    return survey;
  }
}
