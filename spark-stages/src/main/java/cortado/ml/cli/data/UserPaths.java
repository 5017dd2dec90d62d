package cortado.ml.cli.data;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.runtime.BadInputException;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;

/** The places that a command's flags name. */
public final class UserPaths {
  private UserPaths() {}

  public static Path parse(String flag, String name) {
    try {
      return new Path(name);
    } catch (IllegalArgumentException e) {
      throw new BadInputException(flag + " \"" + name + "\" is not a path: " + e.getMessage(), e);
    }
  }

  public static FileSystem fileSystem(SparkSession session, Path path) {
    return HadoopStorage.fileSystem(path, session.sparkContext().hadoopConfiguration());
  }
}
