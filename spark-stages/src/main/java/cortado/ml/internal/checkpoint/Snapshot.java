package cortado.ml.internal.checkpoint;

import cortado.runtime.FloatSource;
import cortado.runtime.exec.TrainingTask;
import java.util.List;
import java.util.Map;

/**
 * All that a fit needs to go on from the end of a step. Nothing changes it.
 *
 * @param state the weights that the fit changes, followed by each of the solver's histories
 * @param batches the batches trained on, which with {@code workers} gives the place in the data
 */
public record Snapshot(
    FloatSource state,
    int workers,
    long batches,
    List<EpochSums> epochs,
    Times times,
    EarlyStopping earlyStopping) {

  public static Snapshot first(TrainingTask task, FloatSource weights, int workers) {
    return new Snapshot(
        FloatSource.placed(
            (int) task.stateSize(), Map.of(0, task.blueprint().state().changingOf(weights))),
        workers,
        0,
        List.of(),
        Times.NONE,
        EarlyStopping.NONE);
  }
}
