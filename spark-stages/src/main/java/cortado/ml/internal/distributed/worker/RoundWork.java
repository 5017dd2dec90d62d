package cortado.ml.internal.distributed.worker;

import cortado.ml.internal.catalyst.StoredFloats;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.runtime.FloatSource;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.function.Supplier;
import org.apache.spark.broadcast.Broadcast;

/**
 * One task of a round: it trains alone on its parts of the batches from {@code from} to {@code to}.
 */
public record RoundWork(
    Assignment assignment,
    StoredFloats frozen,
    Broadcast<float[]> start,
    Broadcast<ShardCache> shardCache,
    long from,
    long to)
    implements WorkerRdd.Work {
  @Override
  public RoundResult run(int index, Supplier<Iterator<ByteBuffer>> rows) {
    long begin = System.nanoTime();
    return shardCache
        .value()
        .lend(
            index,
            () -> new ShuffledShard(assignment, index, rows.get()),
            entry -> {
              long spooled = System.nanoTime() - begin;
              RoundResult result =
                  entry
                      .worker(
                          assignment.hardware().placement(),
                          () -> new RoundWorker(this, index, entry.shard))
                      .train(this, spooled);
              if (to == assignment.schedule().batches()) {
                entry.closeWorker();
              }
              return result;
            });
  }

  FloatSource firstState() {
    return FloatSource.of(start.value());
  }
}
