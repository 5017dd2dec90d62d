package cortado.checks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The bytes that processes have read and written, on sockets and files, as Linux counts them. */
record IoBytes(long read, long written) {
  static IoBytes ofDriver() {
    return of(ProcessHandle.current());
  }

  static IoBytes ofExecutors() {
    return LocalCluster.executors().stream()
        .map(IoBytes::of)
        .reduce(new IoBytes(0, 0), IoBytes::plus);
  }

  IoBytes plus(IoBytes other) {
    return new IoBytes(read + other.read, written + other.written);
  }

  IoBytes minus(IoBytes other) {
    return new IoBytes(read - other.read, written - other.written);
  }

  private static IoBytes of(ProcessHandle process) {
    try {
      List<String> lines = Files.readAllLines(Path.of("/proc/" + process.pid() + "/io"));
      return new IoBytes(count(lines, "rchar: "), count(lines, "wchar: "));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static long count(List<String> lines, String name) {
    return lines.stream()
        .filter(line -> line.startsWith(name))
        .mapToLong(line -> Long.parseLong(line.substring(name.length())))
        .findFirst()
        .orElseThrow();
  }
}
