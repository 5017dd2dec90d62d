package cortado.ml;

/**
 * Where a fit stands after a step.
 *
 * @param epoch the current epoch, counted from 1
 * @param step the steps taken so far
 * @param totalSteps the steps that the whole fit will take
 * @param rowsSeen the rows trained on so far, each counted once for every epoch
 * @param loss the mean loss of the current epoch so far
 * @param accuracy the accuracy on the current epoch's rows so far, or NaN if the net measures none
 */
public record TrainingProgress(
    int epoch, long step, long totalSteps, long rowsSeen, double loss, double accuracy) {}
