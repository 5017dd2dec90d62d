package cortado.ml.internal.fit;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.distributed.journal.Progress;
import cortado.ml.internal.explain.Background;
import cortado.ml.internal.fit.defaults.DefaultNet;
import cortado.ml.internal.fit.defaults.Scaling;
import cortado.ml.internal.fit.defaults.Version1Net;
import cortado.ml.internal.fit.rows.FitRows;
import cortado.ml.internal.fit.rows.PredictorRows;
import cortado.ml.internal.fit.rows.Split;
import cortado.ml.internal.input.ClassNames;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Columns;
import cortado.ml.internal.input.RawColumns;
import cortado.ml.internal.input.statistics.ClassSurvey;
import cortado.ml.internal.input.statistics.RowSample;
import cortado.ml.internal.input.statistics.Survey;
import cortado.ml.internal.input.statistics.TableSurvey;
import cortado.ml.internal.metrics.Measurement;
import cortado.ml.internal.metrics.Residuals;
import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.Explanations;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.Labels;
import cortado.ml.internal.model.PredictorColumns;
import cortado.ml.internal.model.PredictorScoring;
import cortado.ml.internal.model.Readers;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.ml.param.Stages;
import cortado.ml.tables.TableEncoder;
import cortado.runtime.BadInputException;
import cortado.runtime.Weights;
import cortado.runtime.data.Field;
import cortado.runtime.data.Inputs;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.FineTuning;
import cortado.runtime.model.FitEdits;
import cortado.runtime.model.Members;
import cortado.runtime.model.PerceptronEdits;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.SparseFeatures;
import cortado.runtime.model.SparseInputNet;
import cortado.runtime.model.Target;
import cortado.runtime.plan.Blueprint;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One fit of a classifier or a regressor, from its Params and rows to its model's contents. */
public final class PredictorFit {
  private static final Logger LOG = LoggerFactory.getLogger(PredictorFit.class);

  private final NeuralNetPredictorParams stage;
  private final Dataset<?> data;
  private final Target target;
  private final @Nullable FittedNet initial;
  private final FitSettings settings;

  /** Whether the default net is a {@link Version1Net}. */
  private final boolean version1;

  private PredictorFit(
      NeuralNetPredictorParams stage, Dataset<?> data, Target target, @Nullable FittedNet initial) {
    this.stage = stage;
    this.data = data;
    this.target = target;
    this.initial = initial;
    settings = FitSettings.forFit(stage, data, initial);
    version1 =
        !settings.hasNet()
            && stage.getFeaturesCols().length == 0
            && Version1Net.isIn(stage.getCheckpointDir(), data);
  }

  /** A net to start from, how its columns are read, and the factor on its last layer's rate. */
  private record Start(TrainedNet net, Encoding encoding, double scoresRate) {}

  /** {@code stage} is a copy of the estimator, whose defaults may change to suit the data. */
  public static FitOutcome run(
      NeuralNetPredictorParams stage,
      Dataset<?> data,
      Target target,
      @Nullable FittedNet initial,
      Consumer<Progress> listener) {
    return BaseModelSource.isUsed(stage, initial)
        ? new BaseModelFit(stage, data, target, initial).run(listener)
        : new PredictorFit(stage, data, target, initial).run(listener);
  }

  private FitOutcome run(Consumer<Progress> listener) {
    if (settings.hasNet() && stage.isSet(stage.hiddenLayers())) {
      throw new BadInputException(
          "hiddenLayers is set beside a net or an initial model; expected one of them");
    }
    TrainedNet own = settings.hasNet() ? settings.net() : null;
    List<String> raw =
        initial == null
            ? List.of(stage.getFeaturesCols())
            : initial.encoding().tableEncoding().names();
    if (!raw.isEmpty()) {
      List<String> packed = List.of(RawColumns.PACKED);
      Dataset<?> table =
          RawColumns.pack(
              data,
              raw,
              List.of(
                  stage.getLabelCol(), stage.getWeightCol(), stage.getValidationIndicatorCol()));
      return FitRows.of(stage, table, List.of(RawColumns.PACKED, stage.getLabelCol()), packed)
          .readOnce(stage, settings.seed(), List.of(), rows -> fit(rows, "", own, false, listener));
    }
    StructType schema = data.schema();
    List<String> inputs = new ArrayList<>(List.of(stage.getFeaturesCol()));
    if (own != null) {
      List<String> categories = initial == null ? List.of() : initial.encoding().inputs();
      var net = new PredictorNet(own.spec(), stage.getOutputBlob(), target, categories);
      inputs = new ArrayList<>(new PredictorColumns(stage, net).columns(schema, Phase.TRAIN));
      inputs.addAll(new PredictorColumns(stage, net).columns(schema, Phase.TEST));
    }
    String features = inputs.contains(stage.getFeaturesCol()) ? stage.getFeaturesCol() : "";
    inputs.addAll(List.of(stage.getCategoricalCols()));
    List<String> columns = new ArrayList<>(inputs);
    columns.add(Math.min(1, columns.size()), stage.getLabelCol());
    FitRows table = FitRows.of(stage, data, columns, inputs);
    boolean onePass =
        own != null
            && !scalesTargets(own)
            && !Split.isAskedFor(stage)
            && !stage.getNewHead()
            && !ClassWeights.areBalanced(stage)
            && Labels.typeOfNames(schema, stage.getLabelCol()) == null
            && stage.getContribPredictionCol().isEmpty()
            && TableEncoder.unfilledValues(schema, features) == 0;
    Function<FitRows, FitOutcome> fit = rows -> fit(rows, features, own, onePass, listener);
    return onePass ? fit.apply(table) : table.readOnce(stage, settings.seed(), List.of(), fit);
  }

  private FitOutcome fit(
      FitRows table,
      String features,
      @Nullable TrainedNet own,
      boolean onePass,
      Consumer<Progress> listener) {
    var rows =
        new PredictorRows(
            stage,
            settings.seed(),
            withClasses(table),
            features,
            target,
            own == null ? null : own.spec(),
            own != null
                || settings.weightFiles().isEmpty()
                || SparseFeatures.of(settings.givenWeights()).isPresent(),
            version1);
    if (scalesTargets(own)) {
      rows.dropOutliers();
    }
    Start start = own == null ? defaultNet(rows) : keptSparse(ownNet(own, rows), rows);
    rows.notes().forEach(LOG::warn);
    Encoding encoding = start.encoding;
    FitPlan plan = plan(start, rows);
    if (!stage.getContribPredictionCol().isEmpty()) {
      Blueprint scores = plan.scoring();
      Explanations.requireExplainable(
          target,
          scores,
          Inputs.fields(scores).stream()
              .map(field -> plan.training().reader().apply(scores, field))
              .toList());
    }
    FitOutcome outcome = new PlannedFit(stage, settings, plan).run(rows.split(), listener);
    boolean unbiased = own == null && scalesTargets(null) && target.equals(new Target.Numbers(0));
    TrainedNet trained = SparseInputNet.restored(outcome.fitted().net());
    TrainedNet net = unbiased ? unbiased(trained, encoding, rows) : trained;
    PredictorScoring fitted = scoring(net, encoding);
    Dataset<?> held = rows.split().validation();
    // Validation rows are measured now, because no later reading of the input need give the same.
    Measurement validated = held == null ? null : fitted.evaluate(held);
    Background background =
        !onePass
            ? new Explanations(fitted, rows.schema()).background(rows.split().training())
            : initial == null ? Background.NONE : initial.background();
    Dataset<?> kept = data.filter(rows.kept());
    var scoring = PredictorScoring.scoresAlone(stage, target);
    return new FitOutcome(
        new FittedNet(net, encoding, background),
        outcome.result(),
        outcome.freshLayers(),
        rows.notes(),
        given -> validated != null ? validated : scoring.apply(given).evaluate(kept),
        scoring.andThen(ColumnReport.later(fitted, kept, held)),
        unbiased);
  }

  /**
   * Names the classes of a label of text or booleans: as the weights so far do, or else as the rows
   * do.
   */
  private FitRows withClasses(FitRows table) {
    StructField label = Columns.find(table.data().schema(), stage.getLabelCol());
    if (!ClassNames.areIn(label)) {
      return table;
    }
    List<String> earlier =
        stage.getNewHead()
            ? List.of()
            : initial != null ? initial.encoding().labels() : settings.givenLabels();
    return table.withClasses(
        label, earlier.isEmpty() ? ClassSurvey.names(table.data(), label) : earlier);
  }

  private FitPlan plan(Start start, PredictorRows rows) {
    Encoding encoding = start.encoding;
    var predictor =
        new PredictorNet(start.net.spec(), stage.getOutputBlob(), target, encoding.inputs());
    PredictorNet.Supervised training = predictor.training();
    var columns = new PredictorColumns(stage, predictor);
    columns.requireLabelCol(training.label());
    Inputs.Classes classes = training.classes();
    if (encoding.labelType() != null
        && classes != null
        && classes.count() != encoding.labels().size()) {
      throw new BadInputException(
          "column \"%s\" has %d different labels; expected one for each of the net's %d classes, or newHead"
              .formatted(stage.getLabelCol(), encoding.labels().size(), classes.count()));
    }

    if (stage.getOutputBlobs().length > 0) {
      // A blob that cannot be a column is refused before the fit, not after it.
      var unused = predictor.scoring(List.of(stage.getOutputBlobs()));
    }
    var readers = new Readers(stage, rows.schema());
    Function<PredictorNet.Supervised, BiFunction<Blueprint, Field, ColumnReader>> reader =
        supervised ->
            (blueprint, field) ->
                field.name().equals(supervised.label())
                    ? ColumnReader.of(
                        rows.schema(),
                        stage.getLabelCol(),
                        field,
                        supervised.classes(),
                        encoding.targets())
                    : readers.ofPredictor(columns, encoding, blueprint, field, column -> null);
    return new FitPlan(
        start.net,
        new FitPlan.Phase(
            start.scoresRate == 1
                ? training.blueprint()
                : FitEdits.withRateFactor(
                    training.blueprint(),
                    PerceptronEdits.lastDense(start.net.spec()),
                    (float) start.scoresRate),
            reader.apply(training)),
        () -> {
          PredictorNet.Supervised validation = predictor.validation();
          return new FitPlan.Phase(validation.blueprint(), reader.apply(validation));
        },
        predictor.scoring(),
        new FitPlan.Labelling(
            stage.getLabelCol(),
            encoding.targets(),
            training,
            ClassWeights.areBalanced(stage)
                ? ClassWeights.balanced(
                    () -> settings.hasNet() ? rows.survey(classes) : rows.survey(), classes)
                : Map.of(),
            PredictorScoring.measure(target, training, Stages.thresholds(stage))));
  }

  /** Whether the net, or the default net if it is null, is a regressor that scales its targets. */
  private boolean scalesTargets(@Nullable TrainedNet own) {
    return target instanceof Target.Numbers
        && stage.getStandardization()
        && (own == null ? !version1 : PerceptronEdits.isRegressor(own.spec()));
  }

  /**
   * Makes the mean prediction the mean target. An epoch that is best by its validation loss may be
   * far from that, above all where a few large targets make up most of the mean.
   */
  private TrainedNet unbiased(TrainedNet net, Encoding encoding, PredictorRows rows) {
    if (stage.getFrozenLayers().length > 0
        || !stage.getFreezeUpTo().isEmpty()
        || !stage.getOutputBlob().isEmpty()) {
      return net;
    }
    PredictorScoring scoring = scoring(net, encoding);
    var residuals = new Residuals(scoring.outputs());
    return PerceptronEdits.shifted(
        net, residuals.means(scoring.measured(rows.givenForTraining(), residuals).sums()));
  }

  private PredictorScoring scoring(TrainedNet net, Encoding encoding) {
    return PredictorScoring.scoresAlone(stage, target).apply(new FittedNet(net, encoding));
  }

  private Encoding encoding(
      List<List<String>> categories, PredictorRows rows, Supplier<Survey> survey) {
    Encoding earlier = initial == null ? Encoding.NONE : initial.encoding();
    List<String> labels =
        target instanceof Target.OneClass
            ? Labels.names(rows.schema(), stage.getLabelCol())
            : List.of();
    List<String> classes = stage.getNewHead() ? List.of() : earlier.labels();
    if (!labels.isEmpty() && !classes.isEmpty() && !labels.equals(classes)) {
      throw new BadInputException(
          "column \"%s\" numbers the classes as %s; expected the initial model's %s, or newHead"
              .formatted(stage.getLabelCol(), labels, classes));
    }
    int unfilled = rows.unfilled();
    TableSurvey table = rows.table();
    List<Double> fills = earlier.fills();
    if (fills.isEmpty() && unfilled > 0) {
      RowSample features = survey.get().features();
      fills =
          version1
              ? new Version1Net(stage, rows).fills()
              : IntStream.range(0, unfilled).mapToObj(i -> features.at(i).median()).toList();
    }
    return new Encoding(
        categories,
        labels.isEmpty() ? classes : labels,
        Labels.areVectors(rows.schema(), stage.getLabelCol()),
        fills,
        earlier.featureOffsets(),
        stage.getNewHead() ? List.of() : earlier.targetOffsets(),
        earlier.sparseWidth(),
        Labels.typeOfNames(rows.schema(), stage.getLabelCol()),
        table == null ? earlier.table() : table.table().columns());
  }

  private Start keptSparse(Start start, PredictorRows rows) {
    if (SparseFeatures.feeds(start.net, SparseFeatures.INPUT)) {
      return start;
    }
    return new SparseFit(stage, rows.split().training(), initial)
        .form(start.net, target, start.encoding)
        .map(
            form ->
                new Start(
                    form.with(start.net.weights()),
                    start.encoding.withSparseWidth(form.width()),
                    start.scoresRate))
        .orElseGet(() -> new Start(start.net, start.encoding.withSparseWidth(0), start.scoresRate));
  }

  private Start ownNet(TrainedNet net, PredictorRows rows) {
    Encoding encoding =
        encoding(
            initial == null ? List.of() : initial.encoding().categories(),
            rows,
            () -> rows.survey(null));
    if (!stage.getNewHead()) {
      return new Start(net, encoding, 1);
    }
    if (target instanceof Target.Numbers loss
        && (PerceptronEdits.isRegressor(net.spec()) || Members.areIn(net.spec()))) {
      Scaling scaling = DefaultNet.targets(stage, rows.survey(), true);
      return new Start(
          PerceptronEdits.headless(net).regressor(new int[0], scaling.spread(), loss),
          encoding.withOffsets(encoding.featureOffsets(), scaling.offsets()),
          1);
    }
    if (Members.areIn(net.spec())) {
      int outputs =
          target instanceof Target.OneClass
              ? Labels.classCount(rows.split().all(), stage.getLabelCol(), null)
              : rows.survey(null).targets().width();
      return new Start(
          PerceptronEdits.headless(net).classifier(new int[0], target, outputs, null), encoding, 1);
    }
    return new Start(
        FineTuning.withNewHeads(
            net,
            new PredictorNet(net.spec(), stage.getOutputBlob(), target, encoding.inputs())
                .scoresName(),
            (label, ignored) ->
                target instanceof Target.OneClass
                    ? Labels.classCount(rows.split().all(), stage.getLabelCol(), ignored)
                    : rows.survey(null).targets().width()),
        encoding,
        1);
  }

  private Start defaultNet(PredictorRows rows) {
    Survey survey = rows.survey();
    Split split = rows.split();
    int classes = 0;
    if (target instanceof Target.OneClass) {
      // A rare class may have no rows but those that are validated on.
      classes =
          Labels.declaredCount(rows.schema(), stage.getLabelCol())
              .orElseGet(
                  () ->
                      Split.isAskedFor(stage)
                          ? Labels.classCount(split.all(), stage.getLabelCol(), null)
                          : Math.max(Collections.max(survey.classes().keySet()) + 1, 2));
    }
    var earlier = new Version1Net(stage, rows);
    Encoding encoding =
        encoding(
            version1
                ? earlier.vocabularies()
                : settings.givenCategories().orElseGet(rows::vocabularies),
            rows,
            () -> survey);
    Weights given = settings.givenWeights();
    var defaults = new DefaultNet(stage, rows, encoding.categories(), given);
    if (version1) {
      TrainedNet net = earlier.build(target, defaults.outputs(target, classes), encoding);
      return new Start(new TrainedNet(net.spec(), net.weights().plus(given)), encoding, 1);
    }
    defaults.tune(
        target,
        classes,
        split.validation() != null,
        settings.distributedConfig().expectedWorkers(SparkInternals.context(data).getConf()));
    DefaultNet.Built built = defaults.build(target, classes);
    return new Start(
        new TrainedNet(built.net().spec(), built.net().weights().plus(defaults.given())),
        encoding
            .withOffsets(built.featureOffsets(), built.targetOffsets())
            .withSparseWidth(defaults.sparseWidth()),
        built.scoresRate());
  }
}
