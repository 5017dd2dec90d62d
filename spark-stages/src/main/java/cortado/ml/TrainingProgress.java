package cortado.ml;

import cortado.ml.internal.distributed.journal.Progress;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Where a fit stands after a step.
 *
 * @param epoch the current epoch, counted from 1
 * @param step the steps taken so far
 * @param totalSteps the steps that the whole fit will take, unless it stops early
 * @param rowsSeen the rows trained on so far, each counted once for every epoch
 * @param loss the mean loss of the current epoch so far
 * @param accuracy the accuracy on the current epoch's rows so far, or NaN if the net measures none
 * @param validation the validation metrics, if this step ends an epoch of a fit that validates
 */
public record TrainingProgress(
    int epoch,
    long step,
    long totalSteps,
    long rowsSeen,
    double loss,
    double accuracy,
    Map<String, Double> validation) {

  /** Returns what tells any listener of a fit's steps. */
  static Consumer<Progress> to(@Nullable Consumer<TrainingProgress> listener) {
    return now -> {
      if (listener != null) {
        listener.accept(
            new TrainingProgress(
                now.epoch(),
                now.step(),
                now.totalSteps(),
                now.rowsSeen(),
                now.loss(),
                now.accuracy(),
                now.validation()));
      }
    };
  }
}
