package cortado.ml.internal.fit;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.distributed.journal.Progress;
import cortado.ml.internal.fit.defaults.TuningDefaults;
import cortado.ml.internal.fit.rows.FitRows;
import cortado.ml.internal.fit.rows.PredictorRows;
import cortado.ml.internal.input.Centring;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.statistics.Survey;
import cortado.ml.internal.metrics.Measurement;
import cortado.ml.internal.model.BaseModelColumns;
import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.model.Labels;
import cortado.ml.internal.model.PredictorScoring;
import cortado.ml.internal.report.ColumnTables;
import cortado.ml.param.NeuralNetPredictorParams;
import cortado.ml.param.Stages;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.format.huggingface.Tuning;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.layout.Parameter;
import cortado.runtime.model.FitEdits;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.StandardizedTargets;
import cortado.runtime.model.Target;
import cortado.runtime.plan.Blueprint;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One fit of a classifier or a regressor that has a base model. */
final class BaseModelFit {
  private static final Logger LOG = LoggerFactory.getLogger(BaseModelFit.class);

  private final NeuralNetPredictorParams stage;
  private final Dataset<?> data;
  private final Target target;
  private final BaseModelSource source;
  private final HeadChoice heads;
  private final FitSettings settings;

  /** {@code stage} is a copy of the estimator, whose defaults change to suit the model and data. */
  BaseModelFit(
      NeuralNetPredictorParams stage, Dataset<?> data, Target target, @Nullable FittedNet initial) {
    this.stage = stage;
    this.data = data;
    this.target = target;
    source = new BaseModelSource(stage, initial, HadoopStorage.of(data.sparkSession()));
    heads = new HeadChoice(stage, source, target);
    settings = FitSettings.forFit(stage, data, null);
  }

  FitOutcome run(Consumer<Progress> listener) {
    if (stage.getFreezeBase() && stage.getLoraRank() > 0) {
      throw new BadInputException(
          "both freezeBase and loraRank are set; expected one of them. LoRA freezes the base"
              + " itself");
    }
    List<String> inputs = List.of(stage.getFeaturesCol(), stage.getTextPairCol());
    FitRows table =
        FitRows.of(stage, data, List.of(inputs.get(0), stage.getLabelCol(), inputs.get(1)), inputs);
    // A model that cannot be had is refused before any row is read.
    var unused = source.ownHead();
    return table.readOnce(stage, settings.seed(), List.of(), rows -> fit(rows, listener));
  }

  private FitOutcome fit(FitRows table, Consumer<Progress> listener) {
    var rows =
        new PredictorRows(
            stage, settings.seed(), heads.withClasses(table), "", target, null, false, false);
    if (standardizes()) {
      rows.dropOutliers();
    }
    rows.notes().forEach(LOG::warn);
    String label = stage.getLabelCol();
    boolean oneClass = target instanceof Target.OneClass;
    List<String> names =
        oneClass
            ? Labels.names(rows.schema(), label)
            : target instanceof Target.Tags ? Labels.slotNames(data.schema(), label) : List.of();
    Survey survey = rows.survey();
    TrainedNet net =
        heads.net(
            oneClass
                ? Labels.classCount(rows.split().all(), label, null)
                : survey.labels().centres().length,
            names);
    var run =
        new BaseModelRun(
            new BaseModelColumns(stage, stage.getFeaturesCol(), stage.getTextPairCol(), false),
            BaseModelSource.spec(net),
            rows.split());
    TuningDefaults.forLabels(stage, net, survey.rows(), stage.getFreezeBase());
    String head = BaseModelSource.spec(net).headLayer();
    boolean newHead = !net.weights().layers().containsKey(head);
    var encoding =
        Encoding.ofLabels(
            names.isEmpty() && !newHead ? source.classNames() : names,
            Labels.areVectors(rows.schema(), label),
            Labels.typeOfNames(rows.schema(), label));
    FitPlan plan = plan(trainable(net, run, survey), head, newHead, run, rows);
    FitOutcome outcome = run.train(settings, plan, encoding, listener);

    var scoring = PredictorScoring.scoresAlone(stage, target);
    Dataset<?> held = rows.split().validation();
    // Validation rows are measured now, because no later reading of the input need give the same.
    Measurement validated = held == null ? null : scoring.apply(outcome.fitted()).evaluate(held);
    Dataset<?> kept = data.filter(rows.kept());
    ColumnTables columns = ColumnReport.ofBaseModel(stage, data.schema());
    return new FitOutcome(
        outcome.fitted(),
        outcome.result(),
        Stream.concat(outcome.freshLayers().stream(), Stream.of(head).filter(name -> newHead))
            .distinct()
            .toList(),
        Stream.concat(rows.notes().stream(), outcome.notes().stream()).toList(),
        given -> validated != null ? validated : scoring.apply(given).evaluate(kept),
        given -> columns,
        false);
  }

  private boolean standardizes() {
    return target instanceof Target.Numbers && stage.getStandardization();
  }

  private TrainedNet trainable(TrainedNet given, BaseModelRun run, Survey survey) {
    String head = BaseModelSource.spec(given).headLayer();
    TrainedNet net = stage.getFreezeBase() ? Tuning.withFrozenBase(given) : run.adapted(given);
    if (target instanceof Target.Numbers) {
      net = heads.scaledTo(net, survey.labels().centres()[0], survey.labels().scales()[0]);
    }
    if (target instanceof Target.Tags && !net.weights().layers().containsKey(head)) {
      return startingAtPriors(net, head, survey);
    }
    return target instanceof Target.Numbers loss && standardizes()
        ? StandardizedTargets.around(
            net,
            head,
            StandardizedTargets.Affine.of(survey.labels().centres(), survey.labels().scales()),
            loss.huberDelta())
        : net;
  }

  /** Otherwise the first steps would bend the whole base to say that most labels are absent. */
  private TrainedNet startingAtPriors(TrainedNet net, String head, Survey survey) {
    Blueprint scoring = new PredictorNet(net.spec(), "", target, List.of()).scoring();
    List<Parameter> own = scoring.parameters().layers().getOrDefault(head, List.of());
    double[] shares = survey.labels().centres();
    double row = 1.0 / (double) survey.rows();
    List<Blob> blobs =
        List.of(
            own.get(0).filled(i -> 0),
            own.get(1).filled(i -> Math.log((shares[i] + row) / (1 - shares[i] + row))));
    Weights weights = net.weights();
    return new TrainedNet(
        net.spec(), weights.plus(new Weights(weights.source(), Map.of(head, blobs))));
  }

  private FitPlan plan(
      TrainedNet net, String head, boolean newHead, BaseModelRun run, PredictorRows rows) {
    var predictor = new PredictorNet(net.spec(), "", target, List.of());
    if (stage.getOutputBlobs().length > 0) {
      // A blob that cannot be a column is refused before the fit, not after it.
      var unused = predictor.scoring(List.of(stage.getOutputBlobs()));
    }
    PredictorNet.Supervised training = predictor.training();
    // Adapters and a lone head have a high rate already.
    boolean faster = newHead && stage.getLoraRank() == 0 && !stage.getFreezeBase();
    return new FitPlan(
        net,
        phase(
            training,
            faster
                ? FitEdits.withRateFactor(training.blueprint(), head, TuningDefaults.NEW_HEAD_RATE)
                : training.blueprint(),
            run,
            rows),
        () -> {
          PredictorNet.Supervised validation = predictor.validation();
          return phase(validation, validation.blueprint(), run, rows);
        },
        predictor.scoring(),
        new FitPlan.Labelling(
            stage.getLabelCol(),
            Centring.NONE,
            training,
            ClassWeights.areBalanced(stage)
                ? ClassWeights.balanced(rows::survey, training.classes())
                : Map.of(),
            PredictorScoring.measure(target, training, Stages.thresholds(stage))));
  }

  private FitPlan.Phase phase(
      PredictorNet.Supervised net, Blueprint planned, BaseModelRun run, PredictorRows rows) {
    return new FitPlan.Phase(
        planned,
        (blueprint, field) ->
            field.name().equals(net.label())
                ? ColumnReader.of(rows.schema(), stage.getLabelCol(), field, net.classes())
                : run.reader(blueprint, field));
  }
}
