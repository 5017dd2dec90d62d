package cortado.ml.internal.distributed.journal;

import java.util.Map;

/** Where a fit stands after a step. Listeners get it as a {@code TrainingProgress}. */
public record Progress(
    int epoch,
    long step,
    long totalSteps,
    long rowsSeen,
    double loss,
    double accuracy,
    Map<String, Double> validation) {}
