package cortado.ml.internal.fit;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.distributed.journal.Progress;
import cortado.ml.internal.fit.defaults.TuningDefaults;
import cortado.ml.internal.fit.rows.FitRows;
import cortado.ml.internal.fit.rows.Split;
import cortado.ml.internal.model.BaseModelColumns;
import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.param.NeuralNetEmbedderParams;
import cortado.runtime.BadInputException;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.format.huggingface.Tuning;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Blueprints;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;

/** One fit of an embedder on pairs of texts, for which the other pairs of a batch are negatives. */
public final class EmbedderFit {
  /** Each worker holds several matrices with a float for every two pairs of a batch. */
  private static final int MAX_PAIRS = 4096;

  private EmbedderFit() {}

  /** {@code stage} is a copy of the estimator, whose defaults change to suit the model and data. */
  public static FitOutcome run(
      NeuralNetEmbedderParams stage,
      Dataset<?> data,
      @Nullable FittedNet initial,
      Consumer<Progress> listener) {
    if (stage.getTextPairCol().isEmpty()) {
      throw new BadInputException(
          "textPairCol is not set; expected a column of texts that match those in inputCol. To"
              + " embed without tuning, also in a Pipeline, use the model that pretrained() gives");
    }
    if (stage.getBatchSize() < 2 || stage.getBatchSize() > MAX_PAIRS) {
      throw new BadInputException(
          "batchSize is %d; expected from 2 to %d pairs, since they are each other's negatives"
              .formatted(stage.getBatchSize(), MAX_PAIRS));
    }
    if (stage.getNumWorkers() > stage.getBatchSize() / 2) {
      throw new BadInputException(
          "numWorkers is %d and batchSize is %d; expected at least 2 pairs for each worker"
              .formatted(stage.getNumWorkers(), stage.getBatchSize()));
    }
    List<String> texts = List.of(stage.getInputCol(), stage.getTextPairCol());
    FitRows table = FitRows.of(stage, data, texts, texts);
    var storage = HadoopStorage.of(data.sparkSession());
    TrainedNet base = new BaseModelSource(stage, initial, storage).embedder();
    var settings = FitSettings.forFit(stage, data, null);
    return table.readOnce(
        stage,
        settings.seed(),
        List.of(),
        rows -> fit(stage, settings, base, Split.of(stage, settings.seed(), rows), listener));
  }

  private static FitOutcome fit(
      NeuralNetEmbedderParams stage,
      FitSettings settings,
      TrainedNet base,
      Split split,
      Consumer<Progress> listener) {
    var columns = new BaseModelColumns(stage, stage.getInputCol(), stage.getTextPairCol(), true);
    var run = new BaseModelRun(columns, BaseModelSource.spec(base), split);
    long pairs = split.training().count();
    if (pairs < 2) {
      throw new BadInputException(
          "the DataFrame has %d pairs to train on; expected at least 2".formatted(pairs));
    }
    TuningDefaults.forPairs(stage, base, pairs);
    TrainedNet adapted = run.adapted(base);
    TrainedNet net = Tuning.withPairLoss(adapted);
    var plan =
        new FitPlan(
            net,
            new FitPlan.Phase(Blueprints.training(net.spec()), run::reader),
            () -> new FitPlan.Phase(Blueprints.validation(net.spec()), run::reader),
            Blueprints.scoring(adapted.spec(), List.of(HuggingFaceNet.EMBEDDING)),
            null);
    return run.train(settings, plan, Encoding.NONE, listener);
  }
}
