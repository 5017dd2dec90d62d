package cortado.ml.cli;

import cortado.ml.cli.data.UserPaths;
import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.runtime.BadInputException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;

/**
 * A command's {@code --out}. The result is made beside it and moved there when it is whole, so a
 * command that fails leaves what was there.
 */
final class Destination implements AutoCloseable {
  private static final Pattern IN_A_MODEL =
      Pattern.compile("metadata|stages|data|report\\.html|\\..*\\.crc|\\.DS_Store");
  private static final Pattern IN_SPARKS_OUTPUT =
      Pattern.compile("_SUCCESS|part-\\d.*|\\..*\\.crc|\\.DS_Store");

  private final FileSystem files;
  private final Path target;
  private final Path scratch;
  private final boolean overwrite;
  private boolean stranded;

  /** Refuses a place that may not be replaced. {@code used} are the command's other places. */
  Destination(Configuration configuration, String out, boolean overwrite, List<Path> used)
      throws IOException {
    this.overwrite = overwrite;
    Path path = UserPaths.parse("--out", out);
    // A checksum file beside a CSV would make Spark refuse it once it has been edited.
    files = HadoopStorage.withoutChecksums(HadoopStorage.fileSystem(path, configuration));
    target = files.makeQualified(path);
    requireApart(configuration, out, used);
    if (files.exists(target)) {
      requireReplaceable(out);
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

  /** Returns where to make the result. Nothing is there yet. */
  String draft() {
    return scratch + "/new";
  }

  /** Moves the draft into place. */
  void commit() throws IOException {
    place(new Path(draft()));
  }

  /** Joins the part files that Spark wrote in these folders, and moves that one file into place. */
  void commitParts(List<String> folders) throws IOException {
    Path whole = new Path(scratch, "whole");
    try (OutputStream out = files.create(whole, false)) {
      for (String folder : folders) {
        for (Path part : parts(new Path(folder))) {
          try (InputStream in = files.open(part)) {
            in.transferTo(out);
          }
        }
      }
    }
    place(whole);
  }

  private List<Path> parts(Path folder) throws IOException {
    return Stream.of(files.listStatus(folder, file -> file.getName().startsWith("part-")))
        .map(FileStatus::getPath)
        .sorted(
            Comparator.comparingInt(
                    (Path part) -> Integer.parseInt(part.getName().split("-", 3)[1]))
                .thenComparing(Path::getName))
        .toList();
  }

  /** If the place has been taken meanwhile, the result stays and the error says where. */
  private void place(Path made) throws IOException {
    stranded = true;
    Path old = new Path(scratch, "old");
    boolean taken = files.exists(target);
    if (taken && !(overwrite && objection().isEmpty() && files.rename(target, old))) {
      throw new BadInputException(
          target + " is in the way and cannot be replaced; the result is in " + made);
    }
    if (!files.rename(made, target)) {
      throw new BadInputException(
          "the result cannot be moved to %s, and is in %s%s"
              .formatted(
                  target,
                  made,
                  taken && !files.rename(old, target) ? "; what was there is in " + old : ""));
    }
    stranded = false;
  }

  @Override
  public void close() throws IOException {
    if (!stranded) {
      files.delete(scratch, true);
    }
  }

  private void requireApart(Configuration configuration, String out, List<Path> used)
      throws IOException {
    String own = real(configuration, target);
    for (Path place : used) {
      String other = real(configuration, place);
      if (own.startsWith(other) || other.startsWith(own)) {
        throw new BadInputException(
            "--out %s overlaps %s, which the command reads or writes; expected another place"
                .formatted(out, place));
      }
    }
  }

  private void requireReplaceable(String out) throws IOException {
    if (!overwrite) {
      throw new BadInputException(
          "--out " + out + " already exists; expected a new name, or --overwrite");
    }
    String objection = objection();
    if (!objection.isEmpty()) {
      throw new BadInputException(
          "--out %s is a folder that holds %s, so --overwrite leaves it alone; expected another place"
              .formatted(out, objection));
    }
  }

  /** Says what the target holds that no command put there, or nothing. */
  private String objection() throws IOException {
    if (!files.getFileStatus(target).isDirectory()) {
      return "";
    }
    List<String> names =
        Stream.of(files.listStatus(target))
            .map(entry -> entry.getPath().getName())
            .sorted()
            .toList();
    boolean model = files.exists(new Path(target, "metadata/_SUCCESS"));
    if (!model && !names.isEmpty() && !names.contains("_SUCCESS")) {
      return "neither a model nor Spark's output";
    }
    return names.stream()
        .filter((model ? IN_A_MODEL : IN_SPARKS_OUTPUT).asMatchPredicate().negate())
        .findFirst()
        .map(name -> "\"" + name + "\" beside " + (model ? "a model" : "Spark's output"))
        .orElse("");
  }

  /** Returns a path without links, ending in a slash. */
  private static String real(Configuration configuration, Path path) throws IOException {
    FileSystem system = HadoopStorage.fileSystem(path, configuration);
    Path full = system.makeQualified(path);
    String name =
        system instanceof LocalFileSystem local
            ? local.pathToFile(full).getCanonicalPath()
            : full.toString();
    return name.endsWith("/") ? name : name + "/";
  }
}
