package cortado.runtime.collective;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntUnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who gets a connection, and what others see of it. */
@Timeout(120)
class TransportTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
  private static final String HOST = LOOPBACK.getHostAddress();
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  private static final String TEXT = "a gradient in the clear";

  private final List<AutoCloseable> opened = new ArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();

  @AfterEach
  void close() throws Exception {
    for (AutoCloseable each : opened) {
      each.close();
    }
    threads.shutdownNow();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void strangersAreDroppedAndKeepNoWorkerWaiting(boolean encrypted) throws Exception {
    Credentials credentials = Credentials.draw(encrypted);
    Acceptor acceptor = member(credentials, 1).listen(HOST);
    List<Socket> strangers = new ArrayList<>();
    byte[] noise = new byte[4000];
    new Random(1).nextBytes(noise);
    for (byte[] said : List.of(noise, new byte[40], new byte[] {0, 0, 0, 36, 0, 0, 0, 2})) {
      strangers.add(stranger(acceptor, said));
    }
    while (strangers.size() < 200) {
      strangers.add(stranger(acceptor, new byte[0]));
    }
    assertDropped(strangers.get(10));
    assertRefused(member(Credentials.draw(encrypted), 2), 1, acceptor.port());
    assertRefused(member(credentials, 2), 0, acceptor.port());
    assertRefused(member(credentials, 0), 1, acceptor.port());
    assertRefused(member(credentials, 3), 1, acceptor.port());
    assertThat(acceptor.admitted()).isEmpty();

    Connection worker = member(credentials, 2).call(1, HOST, acceptor.port(), TIMEOUT).await();
    assertRefused(member(credentials, 2), 1, acceptor.port());
    acceptor.close();
    for (Socket stranger : strangers) {
      assertDropped(stranger);
    }
    worker.send(new byte[] {7});
    assertThat(acceptor.await(TIMEOUT).orElseThrow().get(0).receive()).containsExactly(7);
  }

  @Test
  @Tag("slow")
  void theSecretAloneDoesNotOpenAnEncryptedPort() throws IOException {
    String secret = Credentials.randomSecret();
    Acceptor acceptor = member(new Credentials(secret, TlsKey.shared()), 1).listen(HOST);
    assertRefused(member(new Credentials(secret, null), 2), 1, acceptor.port());
    assertRefused(member(new Credentials(secret, TlsKey.generate()), 2), 1, acceptor.port());
    assertThat(acceptor.admitted()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void onlyEncryptionHidesTheFrames(boolean encrypted) throws Exception {
    var seen = new ByteArrayOutputStream();
    Connection receiver =
        sendThroughRelay(
            encrypted,
            value -> {
              seen.write(value);
              return value;
            });
    assertThat(new String(receiver.receive(), ISO_8859_1)).isEqualTo(TEXT.repeat(500));
    assertThat(seen.toString(ISO_8859_1).contains(TEXT)).isNotEqualTo(encrypted);
  }

  @Test
  void aChangedBitEndsAnEncryptedConnection() throws Exception {
    int[] count = {0};
    Connection receiver = sendThroughRelay(true, value -> ++count[0] == 8000 ? value ^ 1 : value);
    assertThatThrownBy(receiver::receive)
        .hasMessageStartingWith("the connection to worker 2 failed: ");
  }

  @Test
  void closingLeavesNoThread() throws Exception {
    List<Thread> before = List.copyOf(Thread.getAllStackTraces().keySet());
    Transport transport = member(Credentials.draw(false), 0);
    Acceptor acceptor = transport.listen(HOST);
    Socket stranger = stranger(acceptor, new byte[0]);
    List<Thread> started =
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> thread.getName().startsWith("cortado") && !before.contains(thread))
            .toList();
    assertThat(started).hasSize(1);
    transport.close();
    started.get(0).join();
    assertDropped(stranger);
    assertThatThrownBy(() -> transport.listen(HOST)).hasMessage("all connections are closed");
  }

  /** Returns the receiving end of a long text, whose bytes pass through {@code change}. */
  private Connection sendThroughRelay(boolean encrypted, IntUnaryOperator change) throws Exception {
    Credentials credentials = Credentials.draw(encrypted);
    Acceptor acceptor = member(credentials, 1).listen(HOST);
    ServerSocket relay = keep(new ServerSocket(0, 1, LOOPBACK));
    Transport.Call call = member(credentials, 2).call(1, HOST, relay.getLocalPort(), TIMEOUT);
    Socket caller = keep(relay.accept());
    Socket callee = keep(new Socket(LOOPBACK, acceptor.port()));
    var unused = threads.submit(() -> callee.getInputStream().transferTo(caller.getOutputStream()));
    var unusedToo =
        threads.submit(
            () -> {
              byte[] bytes = new byte[4096];
              for (int count; (count = caller.getInputStream().read(bytes)) >= 0; ) {
                for (int i = 0; i < count; i++) {
                  bytes[i] = (byte) change.applyAsInt(bytes[i]);
                }
                callee.getOutputStream().write(bytes, 0, count);
              }
              return null;
            });
    call.await().send(TEXT.repeat(500).getBytes(ISO_8859_1));
    return acceptor.admitted().get(0);
  }

  private Transport member(Credentials credentials, int rank) {
    return keep(new Transport(credentials, rank, 3));
  }

  private Socket stranger(Acceptor acceptor, byte[] said) throws IOException {
    Socket socket = keep(new Socket(LOOPBACK, acceptor.port()));
    socket.getOutputStream().write(said);
    return socket;
  }

  private <T extends AutoCloseable> T keep(T resource) {
    opened.add(resource);
    return resource;
  }

  private static void assertRefused(Transport caller, int callee, int port) {
    assertThatThrownBy(() -> caller.call(callee, HOST, port, TIMEOUT).await())
        .isInstanceOf(IOException.class);
  }

  /** It has to be well before the time for a greeting is up, and hear at most an alert of TLS. */
  private static void assertDropped(Socket stranger) throws IOException {
    stranger.setSoTimeout(15_000);
    try {
      assertThat(stranger.getInputStream().readAllBytes()).hasSizeLessThan(30);
    } catch (SocketException reset) {
      assertThat(reset).hasMessageContaining("reset");
    }
  }
}
