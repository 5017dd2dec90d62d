package cortado.ml.internal.fit;

import cortado.ml.internal.distributed.journal.TrainingHistory;
import cortado.ml.internal.input.ColumnReader;
import cortado.ml.internal.scoring.LossProbe;
import cortado.runtime.BadInputException;
import cortado.runtime.Weights;
import cortado.runtime.exec.ScoringTask;
import cortado.runtime.model.Blueprints;
import cortado.runtime.plan.Blueprint;
import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.Dataset;

/**
 * Fails a fit whose loss blew up and whose net did not recover. A loss may also jump on one odd
 * batch, so the net's first and last weights are compared on all rows.
 */
record Divergence(FitInputs inputs, Dataset<?> rows, TrainingHistory history) {
  /** A loss that never grew by this factor is not looked into. */
  private static final double SUSPICIOUS = 100;

  /** Losses below this are all good, whatever their ratio. */
  private static final double SMALL_LOSS = 0.1;

  void check(Weights first, Weights last) {
    double limit = SUSPICIOUS * Math.max(Math.abs(history.firstLoss()), SMALL_LOSS);
    if (history.peakLoss() <= limit) {
      return;
    }
    List<ColumnReader> readers;
    List<ScoringTask> tasks;
    try {
      FitPlan.Phase phase = inputs.plan().validation().get();
      Blueprint blueprint = inputs.weighted(Blueprints.withScores(phase.blueprint()));
      readers = inputs.readers(phase, blueprint);
      tasks = List.of(ScoringTask.of(blueprint, first), ScoringTask.of(blueprint, last));
    } catch (BadInputException noLossInTheTestPhase) {
      double[] losses = history.losses();
      if (losses[losses.length - 1] > limit) {
        throw failure("did not come back");
      }
      return;
    }
    LossProbe before = LossProbe.of(rows, tasks.get(0), readers, inputs.stage().getDevice());
    if (history.peakLoss() <= SUSPICIOUS * Math.abs(before.loss())) {
      return;
    }
    LossProbe after = LossProbe.of(rows, tasks.get(1), readers, inputs.stage().getDevice());
    if (after.commonest() - before.commonest() > 0.5) {
      throw failure(
          String.format(
              Locale.ROOT,
              "left a dead net, which gives the same output for %.0f%% of the rows",
              100 * after.commonest()));
    }
    if (after.loss() > 2 * Math.max(Math.abs(before.loss()), SMALL_LOSS)) {
      throw failure("left a net that is worse than before the fit");
    }
  }

  private BadInputException failure(String outcome) {
    return new BadInputException(
        String.format(
            Locale.ROOT,
            "the fit diverged: its loss rose from %.3g to %.3g, and %s; expected a loss that falls."
                + " Lower learningRate, or set clipGradients",
            history.firstLoss(),
            history.peakLoss(),
            outcome));
  }
}
