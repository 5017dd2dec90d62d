package cortado.ml.training;

import java.io.Serializable;
import java.util.HexFormat;

/** What a worker needs to reach the aggregator of one fit. The secret is in hexadecimal. */
record Ticket(String host, int port, String secret, int workers) implements Serializable {
  byte[] secretBytes() {
    return HexFormat.of().parseHex(secret);
  }

  @Override
  public String toString() {
    return host + ":" + port;
  }
}
