package cortado.kernels.cuda.exec;

import java.util.function.Consumer;

/** One implementation of an operation. Its author may decline by throwing {@link Unsupported}. */
public record Algorithm(String name, Consumer<LaunchPlan> author) {
  /** Declines unless a condition holds. */
  public static void require(boolean holds, String condition) {
    if (!holds) {
      throw new Unsupported("it needs " + condition);
    }
  }

  /** The operation needs another algorithm. */
  public static final class Unsupported extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Unsupported(String reason) {
      super(reason, null, false, false);
    }
  }
}
