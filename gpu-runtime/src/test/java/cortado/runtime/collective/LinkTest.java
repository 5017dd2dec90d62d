package cortado.runtime.collective;

import static cortado.runtime.collective.WireFormat.BF16;
import static cortado.runtime.collective.WireFormat.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.kernels.Shape;
import cortado.runtime.graph.Initializer;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.SparseRows;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What a link puts on the wire, and what it makes of what it finds there. */
@Timeout(60)
class LinkTest {
  private enum Kind {
    STATE,
    REPORT
  }

  private Transport driver;
  private Transport worker;
  private Connection wire;
  private Link<Kind> out;
  private Link<Kind> in;

  @BeforeEach
  void connect() throws Exception {
    Credentials credentials = Credentials.draw(false);
    driver = new Transport(credentials, Transport.DRIVER, 1);
    worker = new Transport(credentials, 0, 1);
    Acceptor acceptor = driver.listen("127.0.0.1");
    wire =
        worker.call(Transport.DRIVER, "127.0.0.1", acceptor.port(), Duration.ofSeconds(30)).await();
    out = new Link<>(wire, Kind.class);
    in = new Link<>(acceptor.admitted().get(0), Kind.class);
  }

  @AfterEach
  void close() {
    driver.close();
    worker.close();
  }

  @Test
  void bf16TakesHalfTheBytesAndRoundsToTheNearestEven() throws IOException {
    float ulp = 1f / 128;
    float[] values = {
      1 + ulp / 2, 1 + 3 * ulp / 2, -1 - 0.6f * ulp, 0, Float.NaN, Float.NEGATIVE_INFINITY
    };
    out.send(Kind.STATE, BF16, values, 0, values.length);
    assertThat(worker.bytesMoved()).isEqualTo(4 + 2 * values.length);
    in.receive(Kind.STATE, BF16, values, 0, values.length);
    assertThat(values)
        .isEqualTo(new float[] {1, 1 + 2 * ulp, -1 - ulp, 0, Float.NaN, Float.NEGATIVE_INFINITY});
  }

  @Test
  void everyKindAndLengthIsChecked() throws IOException {
    out.send(Kind.REPORT, 1);
    assertThatThrownBy(() -> in.receive(Kind.STATE, 1))
        .hasMessage("got REPORT of 8 bytes; expected STATE of 8");
    out.send(Kind.STATE, 1, 2);
    assertThatThrownBy(() -> in.receive(Kind.STATE, 1))
        .hasMessage("got STATE of 16 bytes; expected STATE of 8");
    out.send(Kind.STATE, -4);
    assertThatThrownBy(() -> in.receiveText(Kind.STATE)).hasMessageStartingWith("got -4 bytes");
    wire.send(new byte[] {99, 0, 0, 0});
    assertThatThrownBy(in::peek).hasMessageEndingWith("the unknown kind 99");
  }

  @Test
  void anOversizedFrameEndsTheConnection() throws IOException {
    wire.send(new byte[Connection.MOST_FRAME_BYTES + 1]);
    assertThatThrownBy(in::peek).hasMessageStartingWith("the connection to worker 0 failed");
  }

  @Test
  void aTableSendsOnlyItsLookedUpRows() throws IOException {
    var rows = new SparseRows(2, new int[] {3, 999_999}, new float[] {1, 2, 3, 4});
    assertThat(passed(rows, 1_000_000)).usingRecursiveComparison().isEqualTo(rows);
    assertThat(worker.bytesMoved())
        .as("three kinds, the count, the indices and the values")
        .isEqualTo(3 * 4 + 8 + 2 * 4 + 4 * 4);
    assertThatThrownBy(() -> passed(rows, 999_999)).hasMessageStartingWith("got the row 999999");
  }

  @Test
  void aTableTakesNoMoreRowsThanItHas() {
    assertThatThrownBy(() -> passed(new SparseRows(2, new int[] {0, 1}, new float[4]), 1))
        .hasMessage("got 2 rows; expected at most 1");
  }

  @Test
  void aTableTakesNoRowTwice() {
    assertThatThrownBy(() -> passed(new SparseRows(2, new int[] {3, 3}, new float[4]), 9))
        .hasMessage("got the row 3; expected rising ones below 9");
  }

  /** Far more than both ends buffer. */
  @Test
  void aSenderWaitsForItsReceiverAndAFlushLosesNothing() throws Exception {
    float[] page = new float[1 << 20];
    int pages = 24;
    var sending =
        new FutureTask<>(
            () -> {
              for (int i = 0; i < pages; i++) {
                Arrays.fill(page, (float) i);
                out.send(Kind.STATE, FLOAT32, page, 0, page.length);
              }
              out.flush();
              worker.close();
              return null;
            });
    new Thread(sending).start();
    float[] got = new float[page.length];
    for (int i = 0; i < pages; i++) {
      in.receive(Kind.STATE, FLOAT32, got, 0, got.length);
      assertThat(new float[] {got[0], got[got.length - 1]}).containsOnly((float) i);
      assertThat(worker.bytesMoved() - driver.bytesMoved()).isLessThan(64 << 20);
    }
    sending.get();
    assertThatThrownBy(in::peek).hasMessage("worker 0 closed the connection");
  }

  private SparseRows passed(SparseRows rows, int tableRows) throws IOException {
    var table = new Parameter("t/0", Shape.of(tableRows, 2), 0, 1, 1, new Initializer.Constant(0));
    out.sendRows(Kind.STATE, FLOAT32, List.of(rows));
    return in.receiveRows(Kind.STATE, FLOAT32, List.of(table)).get(0);
  }
}
