package cortado.ml.internal.fit;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.distributed.journal.Progress;
import cortado.ml.internal.fit.defaults.TuningDefaults;
import cortado.ml.internal.fit.rows.Split;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.input.Tokenizing;
import cortado.ml.internal.model.BaseModelColumns;
import cortado.ml.internal.model.Encoding;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.param.BaseModelParams;
import cortado.runtime.data.Field;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.format.huggingface.Tuning;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.StandardizedTargets;
import cortado.runtime.plan.Blueprint;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the fits of a base model share, on labels or on pairs: its reader, and the training. */
final class BaseModelRun {
  private static final Logger LOG = LoggerFactory.getLogger(BaseModelRun.class);

  private final BaseModelColumns columns;
  private final Split split;
  private final Tokenizing.@Nullable Shared tokenizing;

  BaseModelRun(BaseModelColumns columns, HuggingFaceNet spec, Split split) {
    this.columns = columns;
    this.split = split;
    columns.require(split.all().schema(), spec);
    SparkContext context = SparkInternals.context(split.all());
    tokenizing =
        spec.readsImages()
            ? null
            : Tokenizing.Shared.of(
                context,
                spec.textEncoder(columns.stage().getMaxTokens()),
                context.longAccumulator("Cortado: truncated texts"));
  }

  /** Returns the net with the adapters that the stage asks for, if any. */
  TrainedNet adapted(TrainedNet net) {
    int rank = columns.stage().getLoraRank();
    return rank > 0 ? Tuning.withLora(net, rank) : net;
  }

  ColumnReader reader(Blueprint blueprint, Field field) {
    return columns.reader(split.all().schema(), blueprint, field, () -> requireNonNull(tokenizing));
  }

  /** Trains, and returns a net that has nothing left of the fit. */
  FitOutcome train(
      FitSettings settings, FitPlan plan, Encoding encoding, Consumer<Progress> listener) {
    BaseModelParams stage = columns.stage();
    TuningDefaults.keepBestEpoch(stage, split);
    FitOutcome outcome = new PlannedFit(stage, settings, plan).run(split, listener);
    TrainedNet net = Tuning.finished(StandardizedTargets.unwrapped(outcome.fitted().net()));
    long truncated = tokenizing == null ? 0 : tokenizing.truncated().sum();
    List<String> notes =
        tokenizing == null || truncated == 0
            ? List.of()
            : List.of(
                "%d rows had more than %d tokens, and were truncated (maxTokens)"
                    .formatted(truncated, tokenizing.encoder().maxTokens()));
    notes.forEach(LOG::warn);
    return new FitOutcome(
        new FittedNet(net, encoding),
        outcome.result(),
        outcome.freshLayers().stream().filter(net.spec().layerNames()::contains).toList(),
        notes,
        null,
        null,
        false);
  }
}
