package cortado.ml.internal.checkpoint;

import static java.util.stream.Collectors.joining;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.runtime.BadInputException;
import cortado.runtime.layout.StateLayout;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSError;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.StreamCapabilities;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One fit's files in a folder that several fits may share. A file is named by a hash of its fit's
 * identity, and gets that name only once it is whole.
 */
public final class CheckpointFolder implements Checkpoints {
  private static final Logger LOG = LoggerFactory.getLogger(CheckpointFolder.class);
  private static final Pattern NAME =
      Pattern.compile("fit-([0-9a-f]{16})-(\\d{1,18})(-done)?\\.zip");
  private static final String DONE = "-done.zip";
  private static final int DIFFERENCES_SHOWN = 5;
  private static final int POLL_MILLIS = 250;

  private record Entry(Path path, String fit, long batches, boolean done) {}

  private final CheckpointLease lease;
  private final Path folder;
  private final FileSystem files;
  private final Map<String, String> identity;
  private final StateLayout layout;
  private final String id;
  private final Consumer<String> notes;
  private int firstVersion = CheckpointFile.VERSION;
  private long previous;
  private boolean failing;

  public CheckpointFolder(
      CheckpointLease lease,
      Configuration hadoop,
      Map<String, String> identity,
      StateLayout layout,
      Consumer<String> notes) {
    this.lease = lease;
    this.identity = identity;
    this.layout = layout;
    this.notes = notes;
    try {
      folder = new Path(lease.folder());
      // A second file with a checksum could not be renamed in the same instant.
      files = HadoopStorage.withoutChecksums(HadoopStorage.fileSystem(folder, hadoop));
    } catch (IllegalArgumentException e) {
      throw unusable(lease.folder(), e);
    }
    id = DigestUtils.sha256Hex(new TreeMap<>(identity).toString()).substring(0, 16);
    lease.identify(id);
  }

  /**
   * Returns the identities of the checkpoints in a folder. What cannot be read is left out, for the
   * fit to report once it uses the folder.
   */
  public static List<Map<String, String>> identitiesIn(String name, Configuration hadoop) {
    return identitiesIn(name, hadoop, (file, header) -> true);
  }

  /** Likewise for the fits that took their first steps under version 1. */
  public static List<Map<String, String>> version1In(
      String name, Configuration hadoop, boolean finishedToo) {
    return identitiesIn(
        name,
        hadoop,
        (file, header) ->
            header.firstVersion() == CheckpointFile.UNPACKED_VERSION
                && header.batches() > 0
                && (finishedToo || !file.endsWith(DONE)));
  }

  private static List<Map<String, String>> identitiesIn(
      String name, Configuration hadoop, BiPredicate<String, CheckpointFile.Header> wanted) {
    List<Map<String, String>> identities = new ArrayList<>();
    try {
      Path folder = new Path(name);
      FileSystem files = HadoopStorage.withoutChecksums(HadoopStorage.fileSystem(folder, hadoop));
      for (var file : files.listStatus(folder, path -> NAME.matcher(path.getName()).matches())) {
        try (InputStream in = files.open(file.getPath())) {
          CheckpointFile.Header header = CheckpointFile.readHeader(name, in);
          if (wanted.test(file.getPath().getName(), header)) {
            identities.add(header.identity());
          }
        } catch (IOException | BadInputException damaged) {
          LOG.debug("Passing over {}", file.getPath(), damaged);
        }
      }
    } catch (IOException | IllegalArgumentException unusable) {
      LOG.debug("Found no checkpoints in {}", name, unusable);
    }
    return identities;
  }

  @Override
  public Snapshot resumeOr(Snapshot first, SnapshotStore store) throws InterruptedException {
    try {
      files.mkdirs(folder);
      List<Entry> ours =
          listUnlessTaken().stream().filter(e -> isOurs(e) && e.batches > 0).toList();
      if (!ours.isEmpty()) {
        return resume(ours, first.state().size(), store);
      }
      // This shows at once that the folder takes files, and that the fit belongs in it.
      write(first, false);
      return first;
    } catch (IOException e) {
      throw unusable(folder.toString(), e);
    }
  }

  @Override
  public void save(Snapshot snapshot, boolean last) {
    try {
      write(snapshot, last);
      failing = false;
    } catch (IOException e) {
      if (!failing && !Thread.currentThread().isInterrupted()) {
        notes.accept("Could not write a checkpoint in " + folder + ", and went on: " + e);
      }
      failing = true;
    }
  }

  private Snapshot resume(List<Entry> newestFirst, int size, SnapshotStore store) {
    List<String> damage = new ArrayList<>();
    for (Entry entry : newestFirst) {
      try (InputStream head = files.open(entry.path);
          InputStream in = files.open(entry.path)) {
        firstVersion = CheckpointFile.readHeader(entry.path.toString(), head).firstVersion();
        Snapshot snapshot = CheckpointFile.read(entry.path.toString(), in, layout, size, store);
        damage.forEach(problem -> notes.accept("Passed over a checkpoint: " + problem));
        notes.accept(
            (entry.done ? "Took the result of the same, finished fit from " : "Resumed from ")
                + entry.path);
        previous = entry.batches;
        return snapshot;
      } catch (IOException e) {
        damage.add(entry.path + " cannot be read (" + e.getMessage() + ")");
      }
    }
    throw new BadInputException(
        "no checkpoint of this fit is whole: %s. Restore one, or delete them to start afresh"
            .formatted(String.join("; ", damage)));
  }

  /** Refuses to start afresh beside an interrupted fit, which the user probably means to resume. */
  private List<Entry> listUnlessTaken() throws IOException, InterruptedException {
    while (true) {
      boolean allKnown = lease.areAllKnown();
      // A fit that ends just after the listing still looks unfinished in it.
      Set<String> settled = new HashSet<>(CheckpointLease.ids());
      List<Entry> entries = list();
      settled.addAll(CheckpointLease.ids());
      entries.stream().filter(Entry::done).forEach(entry -> settled.add(entry.fit));
      Optional<Entry> other =
          entries.stream().filter(e -> e.batches > 0 && !settled.contains(e.fit)).findFirst();
      if (other.isEmpty() || entries.stream().anyMatch(this::isOurs)) {
        return entries;
      }
      if (allKnown) {
        throw new BadInputException(
            "%s is the checkpoint of another, unfinished fit: %s. Run that fit again, delete its files, or set another checkpointDir"
                .formatted(other.get().path, differences(other.get().path)));
      }
      Thread.sleep(POLL_MILLIS);
    }
  }

  private String differences(Path path) {
    Map<String, String> theirs;
    try (InputStream in = files.open(path)) {
      theirs = CheckpointFile.readHeader(path.toString(), in).identity();
    } catch (IOException e) {
      return "it cannot be read (" + e.getMessage() + ")";
    }
    return Stream.concat(identity.keySet().stream(), theirs.keySet().stream())
        .distinct()
        .filter(key -> !Objects.equals(theirs.get(key), identity.get(key)))
        .limit(DIFFERENCES_SHOWN)
        .map(
            key ->
                "%s is %s there and %s here"
                    .formatted(
                        key,
                        theirs.getOrDefault(key, "absent"),
                        identity.getOrDefault(key, "absent")))
        .collect(joining("; "));
  }

  /** Keeps the checkpoint before this one too, in case this one is damaged later. */
  private void write(Snapshot snapshot, boolean last) throws IOException {
    String prefix = "fit-" + id + "-";
    Path partial = new Path(folder, prefix + UUID.randomUUID() + ".partial");
    Path whole = new Path(folder, prefix + snapshot.batches() + (last ? DONE : ".zip"));
    try {
      writeThenRename(snapshot, partial, whole);
    } catch (IOException e) {
      files.delete(partial, false);
      throw e;
    }
    for (var file : files.listStatus(folder, path -> path.getName().startsWith(prefix))) {
      String name = file.getPath().getName();
      boolean spare = !last && previous > 0 && name.equals(prefix + previous + ".zip");
      boolean ours = NAME.matcher(name).matches() || name.endsWith(".partial");
      if (ours && !spare && !name.equals(whole.getName())) {
        files.delete(file.getPath(), false);
      }
    }
    previous = snapshot.batches();
  }

  private void writeThenRename(Snapshot snapshot, Path partial, Path whole) throws IOException {
    try (FSDataOutputStream out = files.create(partial)) {
      CheckpointFile.write(out, identity, firstVersion, snapshot);
      if (out.hasCapability(StreamCapabilities.HSYNC)) {
        out.hsync();
      }
    } catch (FSError full) {
      // The local file system reports a full disk as an Error.
      throw new IOException(full.getMessage(), full);
    }
    files.delete(whole, false);
    if (!files.rename(partial, whole)) {
      throw new IOException("cannot rename " + partial + " to " + whole);
    }
  }

  /** Returns the whole checkpoints of all fits, the most advanced first. */
  private List<Entry> list() throws IOException {
    List<Entry> entries = new ArrayList<>();
    for (var file : files.listStatus(folder)) {
      Matcher name = NAME.matcher(file.getPath().getName());
      if (name.matches()) {
        entries.add(
            new Entry(
                file.getPath(),
                name.group(1),
                Long.parseLong(name.group(2)),
                name.group(3) != null));
      }
    }
    entries.sort(Comparator.comparingLong(Entry::batches).reversed());
    return entries;
  }

  private boolean isOurs(Entry entry) {
    return entry.fit.equals(id);
  }

  private static BadInputException unusable(String name, Exception cause) {
    return new BadInputException(
        "checkpointDir \"" + name + "\" cannot be used: " + cause.getMessage(), cause);
  }
}
