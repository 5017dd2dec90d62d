package cortado.ml.cli.demo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.codec.digest.DigestUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DatasetCacheTest {
  private static final byte[] CONTENTS = {1, 2, 3};

  @TempDir Path folder;
  private HttpServer server;
  private DatasetCache cache;

  @BeforeEach
  void serve() throws IOException {
    cache =
        new DatasetCache(
            "Toy", folder.resolve("cache"), Map.of("a.gz", DigestUtils.sha256Hex(CONTENTS)));
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    Map.of("/good/", CONTENTS, "/wrong/", new byte[] {4})
        .forEach(
            (path, bytes) ->
                server.createContext(
                    path,
                    request -> {
                      request.sendResponseHeaders(200, 0);
                      try (var out = new GZIPOutputStream(request.getResponseBody())) {
                        out.write(bytes);
                      }
                    }));
    server.start();
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  @Test
  void takesTheFirstSourceThatIsRightAndThenNeedsNone() {
    assertThat(cache.load(sources("absent", "wrong", "good"), said -> {}).get("a.gz"))
        .isEqualTo(CONTENTS);
    assertThat(cache.folder().toFile().list()).containsExactly("a.gz");
    assertThat(cache.load(List.of(), said -> {}).get("a.gz")).isEqualTo(CONTENTS);
  }

  @Test
  void replacesADamagedCopy() throws IOException {
    Files.write(Files.createDirectories(cache.folder()).resolve("a.gz"), new byte[] {31});
    cache.load(sources("good"), said -> {});
    assertThat(cache.load(List.of(), said -> {}).get("a.gz")).isEqualTo(CONTENTS);
  }

  @Test
  void saysWhyEachSourceFailed() {
    assertThatThrownBy(() -> cache.load(sources("absent", "wrong"), said -> {}))
        .hasMessageContainingAll(
            "absent: cannot download a.gz",
            "wrong: a.gz has the wrong checksum",
            "Put a.gz in " + cache.folder());
    assertThat(cache.folder()).isEmptyDirectory();
  }

  private List<DatasetCache.Source> sources(String... names) {
    return Stream.of(names)
        .map(
            name ->
                new DatasetCache.Source(
                    name,
                    FashionMnistSource.download(
                        URI.create(
                            "http://127.0.0.1:"
                                + server.getAddress().getPort()
                                + "/"
                                + name
                                + "/"))))
        .toList();
  }
}
