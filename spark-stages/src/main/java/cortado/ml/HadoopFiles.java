package cortado.ml;

import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.UserFiles;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkContext;

/** Whole files on any file system that Spark can reach. */
final class HadoopFiles {
  private HadoopFiles() {}

  static byte[] read(SparkContext context, String name) {
    try {
      Path path = new Path(name);
      FileSystem files = path.getFileSystem(context.hadoopConfiguration());
      FileStatus status = files.getFileStatus(path);
      UserFiles.requireReadable(name, status.isDirectory(), status.getLen());
      try (InputStream in = files.open(path)) {
        return in.readAllBytes();
      }
    } catch (FileNotFoundException e) {
      throw new BadInputException(name + ": no such file", e);
    } catch (IOException e) {
      throw new BadInputException(name + ": cannot be read: " + e.getMessage(), e);
    }
  }

  static void write(SparkContext context, String name, byte[] bytes) {
    Path path = new Path(name);
    try (OutputStream out = path.getFileSystem(context.hadoopConfiguration()).create(path)) {
      out.write(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException("cannot write " + name + ": " + e.getMessage(), e);
    }
  }
}
