package cortado.ml.internal.distributed.sync;

import static cortado.runtime.collective.WireFormat.FLOAT32;

import cortado.runtime.FloatSource;
import cortado.runtime.PagedFloats;
import cortado.runtime.collective.Link;
import java.io.IOException;

/** A trainer's state on its way between a worker and the driver, a page at a time. */
final class States {
  private States() {}

  static void send(Link<Message> link, FloatSource state) throws IOException {
    state.forEachPiece((at, page, count) -> link.send(Message.STATE, FLOAT32, page, 0, count));
  }

  /** It has to be read once, in order, before anything else on the link. */
  static FloatSource arriving(Link<Message> link, int size) {
    return PagedFloats.of(size, count -> receive(link, count));
  }

  static float[] receive(Link<Message> link, int count) throws IOException {
    float[] values = new float[count];
    link.receive(Message.STATE, FLOAT32, values, 0, count);
    return values;
  }
}
