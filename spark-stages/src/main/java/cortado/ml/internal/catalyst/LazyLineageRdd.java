package cortado.ml.internal.catalyst;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.Dependency;
import org.apache.spark.NarrowDependency;
import org.apache.spark.Partition;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.rdd.RDD;
import org.apache.spark.serializer.SerializerInstance;
import scala.collection.immutable.Seq;
import scala.reflect.ClassTag;

/**
 * Another RDD's rows, to be cached. Every task of every later job deserialises its RDD's whole
 * lineage, which takes a second for a plan of thousands of columns. This one holds that as bytes,
 * which only a task that computes a partition reads.
 */
public final class LazyLineageRdd extends RDD<byte[]> {
  private static final long serialVersionUID = 1;
  private static final ClassTag<RDD<byte[]>> RDD_TAG = ClassTag.apply(RDD.class);

  private final byte[] parent;

  public LazyLineageRdd(JavaRDD<byte[]> rows) {
    super(
        rows.context(),
        SparkInternals.<Dependency<?>>seq(List.of(new OnTheDriver(rows.rdd()))),
        // Spark would cache rows tagged as bytes with Kryo, which needs more of the JVM opened.
        ClassTag.apply(Object.class));
    resolveLineage(rows.rdd());
    parent = JavaUtils.bufferToArray(serializer().serialize(rows.rdd(), RDD_TAG));
  }

  @Override
  public Partition[] getPartitions() {
    return dependencies().head().rdd().partitions();
  }

  @Override
  public scala.collection.Iterator<byte[]> compute(Partition split, TaskContext task) {
    return serializer()
        .deserialize(
            ByteBuffer.wrap(parent), Thread.currentThread().getContextClassLoader(), RDD_TAG)
        .iterator(split, task);
  }

  /** As the scheduler does, this has each RDD work out what its tasks need of its parents. */
  private static void resolveLineage(RDD<?> last) {
    Set<Integer> seen = new HashSet<>();
    Deque<RDD<?>> open = new ArrayDeque<>(List.of(last));
    while (!open.isEmpty()) {
      RDD<?> rdd = open.pop();
      if (seen.add(rdd.id())) {
        var unused = rdd.partitions();
        SparkInternals.list(rdd.dependencies()).forEach(parent -> open.push(parent.rdd()));
      }
    }
  }

  private static SerializerInstance serializer() {
    return SparkEnv.get().closureSerializer().newInstance();
  }

  /** The scheduler still sees the parent, with its shuffles and its preferred locations. */
  private static final class OnTheDriver extends NarrowDependency<byte[]> {
    private static final long serialVersionUID = 1;

    private final transient RDD<byte[]> parent;

    OnTheDriver(RDD<byte[]> parent) {
      super(null);
      this.parent = parent;
    }

    @Override
    public RDD<byte[]> rdd() {
      return parent;
    }

    @Override
    public Seq<Object> getParents(int partition) {
      return SparkInternals.seq(List.of(partition));
    }
  }
}
