package cortado.ml.internals;

import cortado.runtime.spec.BadInputException;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.functions;
import scala.jdk.javaapi.CollectionConverters;

/** What Spark knows about the session and the cluster but has no public method for. */
public final class Internals {
  private Internals() {}

  /** Returns the session's context, unless the session is a client of Spark Connect. */
  public static SparkContext context(Dataset<?> data) {
    return classic(data).sparkContext();
  }

  static org.apache.spark.sql.classic.SparkSession classic(Dataset<?> data) {
    if (data.sparkSession() instanceof org.apache.spark.sql.classic.SparkSession session) {
      return session;
    }
    throw new BadInputException("Spark Connect is not supported; expected a classic SparkSession");
  }

  /** Returns how many tasks the registered executors can run at once, busy or not. */
  public static int slots(SparkContext context) {
    return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile());
  }

  public static int executors(SparkContext context) {
    return context.getExecutorIds().size();
  }

  /** Returns a folder on this executor's scratch disks, which Spark clears when it stops. */
  public static Path localFolder() {
    File[] folders = SparkEnv.get().blockManager().diskBlockManager().localDirs();
    return folders[TaskContext.getPartitionId() % folders.length].toPath();
  }

  /** Refers to a top-level column, whatever characters its name has. */
  public static Column column(String name) {
    return functions.col("`" + name.replace("`", "``") + "`");
  }

  static <T> scala.collection.immutable.Seq<T> seq(List<? extends T> items) {
    return CollectionConverters.asScala(new ArrayList<T>(items)).toList();
  }

  static <T> List<T> list(scala.collection.immutable.Seq<T> items) {
    return CollectionConverters.asJava(items);
  }
}
