package cortado.ml.internal.distributed.worker;

import cortado.ml.internal.catalyst.StoredFloats;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.runtime.FloatSource;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.function.Supplier;
import org.apache.spark.broadcast.Broadcast;

/** One task of the job that follows an epoch's last round: it measures the averaged weights. */
public record ValidationWork(
    Assignment assignment,
    StoredFloats frozen,
    Broadcast<float[]> trained,
    Broadcast<ShardCache> shardCache)
    implements WorkerRdd.Work {
  @Override
  public double[] run(int index, Supplier<Iterator<ByteBuffer>> rows) {
    FloatSource weights =
        assignment.task().blueprint().state().weights(frozen, FloatSource.of(trained.value()));
    return shardCache
        .value()
        .lend(
            index,
            () -> new ShuffledShard(assignment, index, rows.get()),
            entry -> entry.shard.holdout().measure(weights, assignment.hardware().placement()));
  }
}
