package cortado.ml.internal.fit;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.distributed.Fit;
import cortado.ml.internal.distributed.journal.Progress;
import cortado.ml.internal.fit.rows.Split;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.param.NeuralNetParams;
import cortado.ml.param.Stages;
import cortado.runtime.BadInputException;
import cortado.runtime.FloatSource;
import cortado.runtime.Weights;
import cortado.runtime.exec.TrainingTask;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.FineTuning;
import cortado.runtime.plan.Blueprint;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.sql.Dataset;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks that a plan can be trained, and runs it with the settings of its estimator. */
record PlannedFit(NeuralNetParams stage, FitSettings settings, FitPlan plan) {
  private static final Logger LOG = LoggerFactory.getLogger(PlannedFit.class);

  /** Trains the net, and returns it with its new weights. */
  FitOutcome run(Split rows, Consumer<Progress> listener) {
    if (stage.getPatience() > 0 && rows.validation() == null) {
      throw new BadInputException(
          "patience is set, but no rows are validated on; expected validationFraction or"
              + " validationIndicatorCol");
    }
    TrainedNet net = plan.net();
    Blueprint scoring = plan.scoring();
    var inputs = new FitInputs(stage, rows.training().schema(), plan);
    Blueprint training = inputs.training();
    settings.warnOfIgnoredFields();
    var task =
        new TrainingTask(
            FineTuning.freezing(training, List.of(stage.getFrozenLayers()), stage.getFreezeUpTo())
                .withPrecision(stage.getPrecision()),
            settings.solver(),
            settings.seed());
    List<String> fresh = freshLayers(net, training);
    FineTuning.requireSomethingToLearn(task.blueprint(), fresh);
    FloatSource start = training.parameters().flat(net.weights(), task.seed());
    TrainedNet first = net.updated(training.parameters().weights("the train phase", start));
    Weights atStart = first.weights();
    ModelSizeLimit.require(atStart);
    List<String> untrained = scoring.parameters().missingFrom(atStart);
    if (!untrained.isEmpty()) {
      throw new BadInputException(
          "%s: the outputs need the layers %s, which no loss trains; expected a loss after them, weights for them, or other outputs"
              .formatted(net.spec().source(), untrained));
    }
    scoring.parameters().requireComplete(atStart);
    scoring.requireAnyBatchSize();
    Dataset<?> held = rows.validation();
    List<ColumnReader> readers = inputs.readers(plan.training(), training);
    List<String> images =
        readers.stream()
            .filter(ColumnReader::readsImages)
            .map(reader -> reader.field().name())
            .toList();
    var fit =
        new Fit(
            task,
            inputs.rows(rows.training(), training, readers),
            held == null ? null : inputs.held(held, training, first),
            Stages.batchSize(stage, net.spec(), true),
            settings.length(),
            settings.distributedConfig());
    try (var log =
        new EpochLog(
            stage.uid(),
            stage.getTensorBoardDir(),
            HadoopStorage.settings(rows.training().sparkSession()))) {
      Fit.Result result = fit.run(start, log.andThen(listener));
      log.finish();
      if (result.skippedRows() > 0) {
        LOG.warn("{} invalid rows were skipped", result.skippedRows());
      }
      TrainedNet trained = net.updated(result.weights()).withImages(images);
      new Divergence(inputs, rows.training(), result.history()).check(atStart, trained.weights());
      return new FitOutcome(
          new FittedNet(trained, Encoding.NONE), result, fresh, List.of(), null, null, false);
    }
  }

  private List<String> freshLayers(TrainedNet net, Blueprint training) {
    Weights given = net.weights();
    List<String> fresh = training.parameters().missingFrom(given);
    if (!fresh.isEmpty()
        && (!settings.weightFiles().isEmpty()
            || (settings.hasNet() && !given.layers().isEmpty()))) {
      List<String> unused =
          given.layers().keySet().stream()
              .filter(name -> !training.parameters().layers().containsKey(name))
              .toList();
      if (unused.size() == given.layers().size()) {
        throw new BadInputException(
            "%s has no layer to take over: besides any old head it has %s; expected some of %s"
                .formatted(given.source(), unused, fresh));
      }
      LOG.warn(
          "These layers start fresh: {}. These layers of {} are not used: {}",
          fresh,
          given.source(),
          unused);
    }
    List<String> unfilled = FineTuning.unfilled(training, fresh);
    if (!unfilled.isEmpty()) {
      LOG.warn(
          "The layers {} have no weight_filler, so their weights start at 0 as in Caffe and they"
              + " may never learn",
          unfilled);
    }
    return fresh;
  }
}
