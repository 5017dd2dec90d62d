package cortado.ml.internal.distributed.worker;

import cortado.ml.internal.catalyst.ProgressMeter;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.distributed.cluster.TaskError;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.runtime.exec.ExecutorRuntime;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.util.LongAccumulator;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/**
 * One task for each shard, whose result is what its work returns, or a {@link TaskError}. Unlike
 * {@code mapPartitions}, it fetches a shard only if the work asks for it, and it can say where a
 * task had best run.
 */
public final class WorkerRdd extends RDD<byte[]> {
  private static final long serialVersionUID = 1;

  /** What one task does. */
  public interface Work extends Serializable {
    Assignment assignment();

    Serializable run(int worker, Supplier<Iterator<ByteBuffer>> rows);
  }

  private final RDD<ByteBuffer> shards;
  private final Work work;
  private final LongAccumulator signs;
  private final transient Map<Integer, String> homes;

  /** {@code homes} has the preferred location of some workers. */
  public WorkerRdd(JavaRDD<ByteBuffer> shards, Work work, Map<Integer, String> homes) {
    super(shards.rdd(), ClassTag.apply(byte[].class));
    this.shards = shards.rdd();
    this.work = work;
    this.homes = homes;
    signs = ProgressMeter.accumulator(this.shards.sparkContext());
  }

  @Override
  public Partition[] getPartitions() {
    return shards.partitions();
  }

  @Override
  public Seq<String> getPreferredLocations(Partition split) {
    return CollectionConverters.asScala(Stream.ofNullable(homes.get(split.index())).toList())
        .toList();
  }

  @Override
  public scala.collection.Iterator<byte[]> compute(Partition split, TaskContext task) {
    Serializable result;
    Duration timeout = Duration.ofSeconds(work.assignment().config().workerTimeoutSeconds());
    try (var meter = ProgressMeter.start(signs, timeout)) {
      Supplier<Iterator<ByteBuffer>> fetch =
          () -> CollectionConverters.asJava(shards.iterator(split, task));
      result = work.run(split.index(), () -> meter.whileSparkWaits(fetch));
    } catch (RuntimeException e) {
      if (!ExecutorRuntime.isForUsers(e)) {
        throw e;
      }
      result = new TaskError(String.valueOf(e.getMessage()));
    }
    return CollectionConverters.asScala(List.of(SparkInternals.toBytes(result)).iterator());
  }
}
