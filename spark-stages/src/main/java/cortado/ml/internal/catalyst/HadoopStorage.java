package cortado.ml.internal.catalyst;

import cortado.runtime.BadInputException;
import cortado.runtime.MappedFile;
import cortado.runtime.Storage;
import cortado.runtime.UserFiles;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.function.FailableBiFunction;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;

/** Files on any file system that Spark can reach. */
public record HadoopStorage(Configuration configuration) implements Storage {
  public static Storage of(SparkSession session) {
    return new HadoopStorage(settings(session));
  }

  /**
   * Returns the context's settings with the session's, which are all that a Connect client can set.
   */
  public static Configuration settings(SparkSession session) {
    return session.sessionState().newHadoopConf();
  }

  /** For a call that has no DataFrame to take the session from. */
  public static Storage active() {
    if (SparkSession.getActiveSession().isEmpty() && SparkSession.getDefaultSession().isEmpty()) {
      throw new BadInputException(
          "there is no SparkSession, whose settings say how files are reached; start one first");
    }
    return of(SparkSession.active());
  }

  /**
   * Returns a path's file system, or says why it has none. Hadoop's for the web is refused, since
   * it neither lists nor writes, and takes every path for an existing file.
   */
  public static FileSystem fileSystem(Path path, Configuration configuration) {
    if (StringUtils.equalsAnyIgnoreCase(path.toUri().getScheme(), "http", "https")) {
      throw new BadInputException(
          path
              + " is a web address; expected a path on a file system, such as a downloaded copy's");
    }
    return anyFileSystem(path, configuration);
  }

  /** A missing connector, an unknown host and a malformed authority each throw their own. */
  private static FileSystem anyFileSystem(Path path, Configuration configuration) {
    try {
      FileSystem files = path.getFileSystem(configuration);
      var unused = files.makeQualified(path);
      return files;
    } catch (IOException | RuntimeException | NoClassDefFoundError e) {
      throw new BadInputException(
          "%s is on no file system that Spark can use here: %s"
              .formatted(path, ExceptionUtils.getRootCauseMessage(e)),
          e);
    }
  }

  /**
   * Returns the same file system, without the checksum file that a local one puts beside each file.
   */
  public static FileSystem withoutChecksums(FileSystem files) {
    return files instanceof LocalFileSystem local ? local.getRaw() : files;
  }

  @Override
  public boolean exists(String name) {
    return on(name, FileSystem::exists);
  }

  @Override
  public byte[] read(String name) {
    return on(
        name,
        (files, path) -> {
          FileStatus status = files.getFileStatus(path);
          UserFiles.requireReadable(name, status.isDirectory(), status.getLen());
          try (InputStream in = files.open(path)) {
            return in.readAllBytes();
          }
        });
  }

  @Override
  public MappedFile open(String name) {
    return on(
        name,
        (files, path) -> {
          UserFiles.requireFile(name, files.getFileStatus(path).isDirectory());
          if (files instanceof LocalFileSystem local) {
            return MappedFile.open(name, local.pathToFile(path).toPath());
          }
          try (InputStream in = files.open(path)) {
            return MappedFile.copyOf(name, in);
          }
        });
  }

  /**
   * Hadoop's local checksum files are left out: they would refuse a prototxt once the user has
   * edited it.
   */
  @Override
  public void write(String name, Contents contents) {
    var unused =
        on(
            name,
            (files, path) -> {
              try (OutputStream out =
                  withoutChecksums(fileSystem(path, configuration)).create(path)) {
                contents.writeTo(out);
                return path;
              }
            });
  }

  private <T> T on(String name, FailableBiFunction<FileSystem, Path, T, IOException> action) {
    if (name.isEmpty()) {
      throw new BadInputException("a path is empty; expected the name of a file");
    }
    try {
      Path path = new Path(name);
      return action.apply(anyFileSystem(path, configuration), path);
    } catch (FileNotFoundException e) {
      throw new BadInputException(name + ": no such file", e);
    } catch (IOException e) {
      throw new BadInputException(name + ": " + e.getMessage(), e);
    }
  }
}
