package cortado.ml.cli;

import cortado.runtime.spec.BadInputException;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;

/**
 * A command's {@code --out}. The result is made beside it and moved there when it is whole, so a
 * command that fails leaves what was there.
 */
final class Destination implements AutoCloseable {
  private final FileSystem files;
  private final Path target;
  private final Path scratch;
  private final boolean overwrite;
  private boolean holdsTheOld;

  /** Refuses a place that may not be replaced. {@code inputs} are what the command reads. */
  Destination(Configuration configuration, String out, boolean overwrite, List<Path> inputs)
      throws IOException {
    this.overwrite = overwrite;
    Path path = path("--out", out);
    FileSystem found = path.getFileSystem(configuration);
    // A checksum file beside a CSV would make Spark refuse it once it has been edited.
    files = found instanceof LocalFileSystem local ? local.getRaw() : found;
    target = files.makeQualified(path);
    if (files.exists(target)) {
      requireReplaceable(configuration, out, inputs);
    }
    scratch = target.suffix(".partial-" + UUID.randomUUID());
    try {
      if (!files.mkdirs(scratch)) {
        throw new IOException("no folder can be made there");
      }
    } catch (IOException e) {
      throw new BadInputException("--out " + out + " cannot be written: " + e.getMessage(), e);
    }
  }

  static Path path(String flag, String name) {
    try {
      return new Path(name);
    } catch (IllegalArgumentException e) {
      throw new BadInputException(flag + " \"" + name + "\" is not a path: " + e.getMessage(), e);
    }
  }

  /** Returns where to make the result. Nothing is there yet. */
  String draft() {
    return scratch + "/new";
  }

  /** Moves the draft into place: the folder, or else the one part file that Spark wrote in it. */
  void commit(boolean onlyPart) throws IOException {
    Path made = new Path(draft());
    if (onlyPart) {
      made = files.listStatus(made, file -> file.getName().startsWith("part-"))[0].getPath();
    }
    Path old = new Path(scratch, "old");
    if (files.exists(target)) {
      if (!overwrite || !files.rename(target, old)) {
        throw new BadInputException(target + " is in the way and cannot be replaced");
      }
      holdsTheOld = true;
    }
    if (!files.rename(made, target)) {
      holdsTheOld = holdsTheOld && !files.rename(old, target);
      throw new BadInputException(
          "the result cannot be moved to "
              + target
              + (holdsTheOld ? "; what was there is in " + old : ""));
    }
    holdsTheOld = false;
  }

  @Override
  public void close() throws IOException {
    if (!holdsTheOld) {
      files.delete(scratch, true);
    }
  }

  private void requireReplaceable(Configuration configuration, String out, List<Path> inputs)
      throws IOException {
    String own = real(configuration, target);
    for (Path input : inputs) {
      String other = real(configuration, input);
      if (own.startsWith(other) || other.startsWith(own)) {
        throw new BadInputException(
            "--out "
                + out
                + " overlaps "
                + input
                + ", which the command reads; expected another place");
      }
    }
    if (!overwrite) {
      throw new BadInputException(
          "--out " + out + " already exists; expected a new name, or --overwrite");
    }
    if (files.getFileStatus(target).isDirectory()
        && files.listStatus(target).length > 0
        && !files.exists(new Path(target, "_SUCCESS"))
        && !files.exists(new Path(target, "metadata/_SUCCESS"))) {
      throw new BadInputException(
          "--out "
              + out
              + " is a folder that holds neither a model nor Spark's output, so --overwrite leaves"
              + " it alone; expected another place");
    }
  }

  /** Returns a path without links, ending in a slash. */
  private static String real(Configuration configuration, Path path) throws IOException {
    FileSystem system = path.getFileSystem(configuration);
    Path full = system.makeQualified(path);
    String name =
        system instanceof LocalFileSystem local
            ? local.pathToFile(full).getCanonicalPath()
            : full.toString();
    return name.endsWith("/") ? name : name + "/";
  }
}
