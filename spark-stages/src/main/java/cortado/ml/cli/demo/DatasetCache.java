package cortado.ml.cli.demo;

import cortado.runtime.BadInputException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.zip.GZIPInputStream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.io.FileUtils;

/**
 * A folder of gzipped files that fills itself from the first source whose files are right.
 *
 * @param sums the SHA-256 of each file's uncompressed contents, by its name
 */
record DatasetCache(String dataset, Path folder, Map<String, String> sums) {
  private static final int MAX_BYTES = 256 << 20;

  /** A place to get the files from. */
  record Source(String name, Fetch fetch) {}

  /** Returns a folder that holds the named files, working in {@code scratch} if it has to. */
  interface Fetch {
    Path into(Path scratch, Set<String> names) throws IOException;
  }

  /** Returns each file's uncompressed contents. */
  Map<String, byte[]> load(List<Source> sources, Consumer<String> say) {
    try {
      return read(folder);
    } catch (IOException absentOrDamaged) {
      List<String> failures = new ArrayList<>();
      for (Source source : sources) {
        try {
          return fill(source, say);
        } catch (IOException e) {
          failures.add(source.name + ": " + e.getMessage());
        }
      }
      throw new BadInputException(
          "cannot get %s:\n  %s\nPut %s in %s."
              .formatted(
                  dataset,
                  String.join("\n  ", failures),
                  String.join(", ", new TreeSet<>(sums.keySet())),
                  folder));
    }
  }

  private Map<String, byte[]> fill(Source source, Consumer<String> say) throws IOException {
    say.accept("Looking for " + dataset + ": " + source.name);
    Path scratch = Files.createTempDirectory(Files.createDirectories(folder), "partial-");
    try {
      Path fetched = source.fetch.into(scratch, sums.keySet());
      Map<String, byte[]> contents = read(fetched);
      for (String name : sums.keySet()) {
        Path copy = Files.copy(fetched.resolve(name), scratch.resolve(name + ".copy"));
        Files.move(copy, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
      }
      return contents;
    } finally {
      FileUtils.deleteDirectory(scratch.toFile());
    }
  }

  private Map<String, byte[]> read(Path from) throws IOException {
    Map<String, byte[]> contents = new HashMap<>();
    for (String name : new TreeSet<>(sums.keySet())) {
      if (!Files.isRegularFile(from.resolve(name))) {
        throw new IOException("there is no " + from.resolve(name));
      }
      try (InputStream file = Files.newInputStream(from.resolve(name));
          InputStream in = new GZIPInputStream(file, 1 << 16)) {
        byte[] bytes = in.readNBytes(MAX_BYTES);
        if (!DigestUtils.sha256Hex(bytes).equals(sums.get(name))) {
          throw new IOException(name + " has the wrong checksum");
        }
        contents.put(name, bytes);
      }
    }
    return contents;
  }
}
