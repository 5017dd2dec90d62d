package cortado.kernels.cpu.x86;

import java.nio.LongBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Makes one thread's calls of routines that take {@link Assembler#arguments}. Leaving the JVM takes
 * as long as a small call, so calls in a row of one routine are listed and made together.
 */
public final class Caller {
  /** The room for that list. */
  public static final int FLOATS = 2048;

  private final long scratch;
  private final int share;
  private final long list;
  private final LongBuffer words;
  private @Nullable Routine pending;
  private int calls;

  public Caller(NativeMemory memory, Location room, int share) {
    scratch = memory.address();
    this.share = share;
    list = address(room, 0);
    words =
        memory.contents().asLongBuffer().slice((int) ((list - scratch) / Long.BYTES), FLOATS / 2);
  }

  /**
   * Returns the address of so many floats into a place, in this thread's own copy if it has one.
   */
  public long address(Location place, long floats) {
    long start = place.inScratch() ? scratch + place.bytes() : place.bytes();
    return start + Float.BYTES * (share * place.floatsPerShare() + floats);
  }

  /** Returns which of the threads this is. */
  public int share() {
    return share;
  }

  /** The call is made by the next {@link #flush} at the latest. */
  public void call(Routine routine, long... arguments) {
    if (!routine.equals(pending) || words.remaining() < arguments.length) {
      flush();
      pending = routine;
    }
    for (long argument : arguments) {
      words.put(argument);
    }
    calls++;
  }

  public void flush() {
    if (pending != null) {
      pending.run(list, 0, calls, 0);
    }
    pending = null;
    calls = 0;
    words.clear();
  }
}
