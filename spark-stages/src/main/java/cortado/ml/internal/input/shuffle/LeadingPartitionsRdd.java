package cortado.ml.internal.input.shuffle;

import java.util.Arrays;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import scala.collection.immutable.Seq;

/**
 * The first partitions of a shuffle. It depends on the shuffle itself, since a barrier stage
 * refuses a parent with another number of partitions.
 */
final class LeadingPartitionsRdd<T> extends RDD<T> {
  private static final long serialVersionUID = 1;

  private final RDD<T> shuffled;
  private final int count;

  LeadingPartitionsRdd(RDD<T> shuffled, int count) {
    super(shuffled.context(), shuffled.dependencies(), shuffled.elementClassTag());
    this.shuffled = shuffled;
    this.count = count;
  }

  @Override
  public Partition[] getPartitions() {
    return Arrays.copyOf(shuffled.partitions(), count);
  }

  @Override
  public Seq<String> getPreferredLocations(Partition split) {
    return shuffled.preferredLocations(split);
  }

  @Override
  public scala.collection.Iterator<T> compute(Partition split, TaskContext task) {
    return shuffled.compute(split, task);
  }
}
