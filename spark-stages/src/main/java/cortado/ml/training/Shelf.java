package cortado.ml.training;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where an executor keeps a fit's decks between rounds. It is broadcast empty, so each executor has
 * one of its own, and Spark closes it when the broadcast is destroyed.
 */
final class Shelf implements AutoCloseable, Serializable {
  private static final long serialVersionUID = 1;

  private transient @Nullable Map<Integer, Deck> decks;
  private transient boolean closed;

  /** Lends out a worker's deck, which is made if it is not here. It stays only if all goes well. */
  <T> T lend(int worker, Supplier<Deck> maker, Function<Deck, T> use) {
    Deck kept = swap(worker, null);
    Deck owned = kept == null ? maker.get() : kept;
    try {
      T result = use.apply(owned);
      Worker.stopIfKilled();
      // A speculative copy of the task may have put its own there.
      owned = swap(worker, owned);
      return result;
    } finally {
      if (owned != null) {
        owned.close();
      }
    }
  }

  private synchronized @Nullable Deck swap(int worker, @Nullable Deck deck) {
    if (closed) {
      // Spark also closes a broadcast that it evicts, and then never again.
      return deck;
    }
    if (decks == null) {
      decks = new HashMap<>();
    }
    return deck == null ? decks.remove(worker) : decks.put(worker, deck);
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (decks != null) {
      decks.values().forEach(Deck::close);
      decks = null;
    }
  }
}
