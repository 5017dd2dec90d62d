package cortado.kernels.cpu.x86;

import java.util.HashMap;
import java.util.Map;

/**
 * One use of a routine that takes its addresses as arguments. Equal layers, and the programs for
 * different batches, then need no code of their own. It is freed when its last use is closed.
 */
public final class SharedRoutine implements AutoCloseable {
  /** All that decides a routine's code. Equal sources write equal code, as records do. */
  public interface Source {
    void write(Assembler code);
  }

  private record Entry(Routine routine, int uses) {}

  private static final Map<Source, Entry> IN_USE = new HashMap<>();

  private final Source source;
  private final Routine routine;

  public SharedRoutine(Source source) {
    this.source = source;
    synchronized (IN_USE) {
      Entry known = IN_USE.get(source);
      routine = known == null ? generated(source) : known.routine;
      IN_USE.put(source, new Entry(routine, known == null ? 1 : known.uses + 1));
    }
  }

  public Routine routine() {
    return routine;
  }

  private static Routine generated(Source source) {
    var code = new Assembler();
    source.write(code);
    return new Routine(code.finish());
  }

  @Override
  public void close() {
    synchronized (IN_USE) {
      Entry left =
          IN_USE.computeIfPresent(
              source, (key, known) -> known.uses == 1 ? null : new Entry(routine, known.uses - 1));
      if (left == null) {
        routine.close();
      }
    }
  }
}
