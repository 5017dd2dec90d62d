package cortado.ml.internal.distributed.journal;

import cortado.ml.internal.catalyst.Hardware;
import cortado.runtime.data.Field;
import cortado.runtime.exec.TrainingTask;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What every worker of a fit is told.
 *
 * @param fields the form in which the training rows arrive
 * @param heldRows the validation rows of all workers; each one's come first in its shard
 */
public record Assignment(
    TrainingTask task,
    List<Field> fields,
    Schedule schedule,
    Hardware hardware,
    DistributedConfig config,
    @Nullable Validation validation,
    long heldRows)
    implements Serializable {
  /** Whether to validate once that many batches are done. */
  public boolean validatesAfter(long done) {
    return validation != null && schedule.closesEpoch(done);
  }
}
