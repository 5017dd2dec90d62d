package cortado.ml.internal.distributed.worker;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.input.shuffle.RowPartitioner;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import cortado.runtime.data.Shard;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.TaskContext;

/** Writes a task's rows to its executor's disk. */
final class Spooler {
  private Spooler() {}

  /** Spools the next {@code count} rows. */
  static Shard spool(Iterator<ByteBuffer> rows, int count, List<Field> fields) {
    var spooled =
        new Shard(fields, SparkInternals.localFolder(), SparkInternals.encryptsLocalFiles());
    boolean whole = false;
    try {
      while (spooled.rows() < count) {
        Worker.stopIfKilled();
        if (!rows.hasNext()) {
          throw changed(String.valueOf(spooled.rows()), count);
        }
        spooled.append(rows.next());
      }
      whole = true;
      return spooled;
    } finally {
      if (!whole) {
        spooled.close();
      }
    }
  }

  /** The error for a task whose rows are not as many as were counted. */
  static BadInputException changed(String found, int expected) {
    return new BadInputException(
        "worker %d got %s rows; expected %d. %s"
            .formatted(TaskContext.getPartitionId(), found, expected, RowPartitioner.CHANGED));
  }
}
