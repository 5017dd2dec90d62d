package cortado.ml.internal.catalyst;

import cortado.runtime.BadInputException;
import java.io.File;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.VectorUDT;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import org.apache.spark.scheduler.ExecutorCacheTaskLocation;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.util.Utils;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.jdk.javaapi.FutureConverters;

/** What Spark knows about the session and the cluster but has no public method for. */
public final class SparkInternals {
  public static final VectorUDT VECTOR = (VectorUDT) SQLDataTypes.VectorType();

  private SparkInternals() {}

  /** Returns the session's context, unless the session is a client of Spark Connect. */
  public static SparkContext context(Dataset<?> data) {
    return classic(data).sparkContext();
  }

  public static SparkSession classic(Dataset<?> data) {
    if (data.sparkSession() instanceof SparkSession session) {
      return session;
    }
    throw new BadInputException(
        "Spark Connect is supported only from Python; expected a classic SparkSession");
  }

  /**
   * Returns a frame's rows in Spark's own form. Unlike an action, {@code toRdd} by itself would
   * plan them with the settings of the thread's session, which need not be the frame's.
   */
  public static JavaRDD<InternalRow> rows(Dataset<?> data) {
    return classic(data).withActive(() -> data.queryExecution().toRdd()).toJavaRDD();
  }

  /** Returns a frame of rows in Spark's own form, in the session of another. */
  public static Dataset<Row> frame(Dataset<?> other, JavaRDD<InternalRow> rows, StructType schema) {
    return classic(other).internalCreateDataFrame(rows.rdd(), schema, false);
  }

  /** Returns all values of a Vector in one of those rows. */
  public static Vector vector(SpecializedGetters row, int ordinal) {
    return VECTOR.deserialize(row.getStruct(ordinal, VECTOR.sqlType().size()));
  }

  /**
   * Gives this thread a copy of its local properties, and returns what undoes that. The threads of
   * PySpark's tuners share one set, so a job tag in it would mark the jobs of all their fits.
   */
  public static Runnable ownLocalProperties(SparkContext context) {
    Properties shared = context.getLocalProperties();
    context.setLocalProperties(Utils.cloneProperties(shared));
    return () -> context.setLocalProperties(shared);
  }

  /** Whether a job failed because it was cancelled or Spark was stopped. */
  public static boolean isCancellation(SparkContext context, Throwable failure) {
    return context.isStopped()
        || (failure instanceof SparkException spark
            && "SPARK_JOB_CANCELLED".equals(spark.getCondition()));
  }

  /** Returns how many tasks the registered executors can run at once, busy or not. */
  public static int slots(SparkContext context) {
    return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile());
  }

  /** Returns the cores that the tasks of local mode may use together. */
  public static int localCores(SparkContext context) {
    return Math.min(
        slots(context) * context.getConf().getInt("spark.task.cpus", 1),
        Runtime.getRuntime().availableProcessors());
  }

  /**
   * What an executor has.
   *
   * @param since when it came, in milliseconds since 1970
   */
  public record Executor(int cores, int gpus, long since) {}

  /** Returns the executors that take tasks. Local mode has none. */
  public static List<Executor> executors(SparkContext context) {
    if (context.isLocal()) {
      return List.of();
    }
    // The status store hears of a loss later than the scheduler does.
    List<String> alive = list(context.getExecutorIds().toList());
    return list(context.statusStore().executorList(true)).stream()
        .filter(one -> alive.contains(one.id()) && !one.isExcluded())
        .map(
            one ->
                new Executor(
                    one.totalCores(),
                    one.resources().contains("gpu")
                        ? one.resources().apply("gpu").addresses().length
                        : 0,
                    one.addTime().toInstant().toEpochMilli()))
        .toList();
  }

  /**
   * Returns the profile of a task that holds so many cores and, unless {@code perGpu} is 0, that
   * part of a GPU. Spark never forgets a profile, so an equal one is reused.
   */
  public static ResourceProfile profile(SparkContext context, int cpus, int perGpu) {
    var requests = new TaskResourceRequests().cpus(cpus);
    if (perGpu > 0) {
      requests.resource("gpu", 1.0 / perGpu);
    }
    ResourceProfile profile = new ResourceProfileBuilder().require(requests).build();
    return context.resourceProfileManager().getEquivalentProfile(profile).getOrElse(() -> profile);
  }

  /** Returns this task's executor, in the form of a preferred location. */
  public static String taskLocation() {
    BlockManagerId here = SparkEnv.get().blockManager().blockManagerId();
    return new ExecutorCacheTaskLocation(here.host(), here.executorId()).toString();
  }

  /** Starts to remove a shuffle's files from all executors. */
  public static void removeShuffle(SparkContext context, int id) {
    if (context.cleaner().isDefined()) {
      cleanUp(context, () -> context.cleaner().get().doCleanupShuffle(id, false));
    }
  }

  /** Starts to remove a broadcast from the driver and all executors. */
  public static void destroy(SparkContext context, Broadcast<?> broadcast) {
    cleanUp(context, broadcast::destroy);
  }

  /**
   * Runs Spark's clean-up, which waits for the driver's own answer, on an interrupted thread too.
   */
  public static void cleanUp(SparkContext context, Runnable work) {
    boolean interrupted = Thread.interrupted();
    if (!context.isStopped()) {
      work.run();
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /**
   * Packs a task's result, so that it does not meet Kryo, which cannot read records and may refuse
   * classes that are not registered.
   */
  public static byte[] toBytes(Serializable value) {
    return Utils.serialize(value);
  }

  public static <T> T fromBytes(byte[] bytes, Class<T> type) {
    return type.cast(Utils.deserialize(bytes, SparkInternals.class.getClassLoader()));
  }

  /** Returns a folder on this executor's scratch disks, which Spark clears when it stops. */
  public static Path localFolder() {
    File[] folders = SparkEnv.get().blockManager().diskBlockManager().localDirs();
    return folders[TaskContext.getPartitionId() % folders.length].toPath();
  }

  /** Whether {@code spark.io.encryption.enabled} has this JVM encrypt its local files. */
  public static boolean encryptsLocalFiles() {
    return SparkEnv.get().serializerManager().encryptionEnabled();
  }

  /**
   * Cancels the jobs with a tag, and returns whether the scheduler is known to be done with them.
   */
  public static boolean endJobs(SparkContext context, String tag) {
    boolean interrupted = Thread.interrupted();
    try {
      if (context.isStopped()) {
        return false;
      }
      FutureConverters.asJava(context.cancelJobsWithTagWithFuture(tag, "because the fit has ended"))
          .toCompletableFuture()
          .get(5, TimeUnit.SECONDS);
      return true;
    } catch (InterruptedException e) {
      interrupted = true;
      return false;
    } catch (ExecutionException | TimeoutException | IllegalStateException e) {
      return false;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  public static <T> Seq<T> seq(List<? extends T> items) {
    return CollectionConverters.asScala(new ArrayList<T>(items)).toList();
  }

  public static <T> List<T> list(Seq<T> items) {
    return CollectionConverters.asJava(items);
  }
}
