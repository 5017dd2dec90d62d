package cortado.kernels;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Maps each kind of operation to the code that handles it. */
public final class OpTable<R> {
  private final Map<Class<?>, Function<Op, @Nullable R>> handlers = new HashMap<>();

  /** Registers a handler, which may return null to decline an operation. */
  public <O extends Op> OpTable<R> on(Class<O> kind, Handler<O, R> handler) {
    handlers.put(kind, op -> handler.handle(kind.cast(op)));
    return this;
  }

  /** Returns null if the operation has no handler or its handler declines. */
  public @Nullable R find(Op op) {
    Function<Op, @Nullable R> handler = handlers.get(op.getClass());
    return handler == null ? null : handler.apply(op);
  }

  public R get(Op op) {
    return requireNonNull(find(op), () -> "nothing handles " + op);
  }

  /** The code for one kind of operation. */
  public interface Handler<O, R> {
    @Nullable R handle(O op);
  }
}
