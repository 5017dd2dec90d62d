package cortado.ml.cli.demo;

import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;

/** The places that have Fashion-MNIST. */
final class FashionMnistSource {
  private static final String PACKAGE = "dataset-fashion-mnist";
  private static final String PACKAGE_FOLDER = "usr/share/datasets/fashion-mnist";
  private static final URI MAKERS =
      URI.create("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/");
  private static final int NETWORK_MILLIS = 15_000;
  private static final int COMMAND_MINUTES = 10;

  private FashionMnistSource() {}

  static List<DatasetCache.Source> standard() {
    return List.of(
        new DatasetCache.Source(
            "Debian's " + PACKAGE + ", if installed",
            (scratch, names) -> Path.of("/", PACKAGE_FOLDER)),
        new DatasetCache.Source("a download from its makers (30 MB)", download(MAKERS)),
        new DatasetCache.Source(
            "Debian's package, unpacked without installing it (30 MB)",
            (scratch, names) -> unpack(scratch)));
  }

  static DatasetCache.Fetch download(URI site) {
    return (scratch, names) -> {
      for (String name : names) {
        try {
          FileUtils.copyURLToFile(
              site.resolve(name).toURL(),
              scratch.resolve(name).toFile(),
              NETWORK_MILLIS,
              NETWORK_MILLIS);
        } catch (IOException e) {
          throw new IOException("cannot download " + name + ": " + e, e);
        }
      }
      return scratch;
    };
  }

  /** apt knows this machine's mirrors and proxies. With lists of its own, it needs no root. */
  private static Path unpack(Path scratch) throws IOException {
    Path lists = Files.createDirectories(scratch.resolve("lists/partial")).getParent();
    String[] apt = {
      "apt-get",
      "-q",
      "-oDir::State::Lists=" + lists,
      "-oDir::Cache=" + scratch,
      "-oDebug::NoLocking=1"
    };
    run(scratch, apt, "update");
    run(scratch, apt, "download", PACKAGE);
    try (Stream<Path> files = Files.list(scratch)) {
      Path deb =
          files
              .filter(file -> file.toString().endsWith(".deb"))
              .findFirst()
              .orElseThrow(() -> new IOException("apt-get downloaded no package"));
      run(scratch, new String[] {"dpkg-deb"}, "--extract", deb.toString(), "unpacked");
    }
    return scratch.resolve("unpacked").resolve(PACKAGE_FOLDER);
  }

  private static void run(Path folder, String[] program, String... arguments) throws IOException {
    Path log = folder.resolve("log");
    List<String> command = Stream.concat(Stream.of(program), Stream.of(arguments)).toList();
    Process process =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      if (!process.waitFor(COMMAND_MINUTES, TimeUnit.MINUTES) || process.exitValue() != 0) {
        String last =
            new String(Files.readAllBytes(log), StandardCharsets.UTF_8)
                .lines()
                .reduce((earlier, later) -> later)
                .orElse("no answer");
        throw new IOException(program[0] + " " + arguments[0] + " failed: " + last);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("interrupted", e);
    } finally {
      process.destroy();
    }
  }
}
