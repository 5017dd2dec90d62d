package cortado.runtime.autograd;

import cortado.kernels.Buffer;
import cortado.kernels.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Adds up the terms of one value's gradient. Each term has its own tensor, so no layer ever sees,
 * or has to preserve, what another has written.
 */
final class Accumulator implements GradientSink {
  private final Tape tape;
  private final Tensor value;
  private final String name;
  private @Nullable Tensor home;
  private @Nullable Value total;
  private int terms;
  private int lookups;

  /** The first term is written straight to {@code home}, if there is one. */
  Accumulator(Tape tape, Tensor value, @Nullable Tensor home) {
    this.tape = tape;
    this.value = value;
    this.home = home;
    name = value.buffer().name() + " gradient";
  }

  @Override
  public Tensor target() {
    Tensor target = home == null ? value.like(new Buffer(name)) : home;
    home = null;
    tape.afterRule(() -> add(tape.constant(target)));
    return target;
  }

  @Override
  public void add(Value term) {
    terms++;
    total = total == null ? term : term.plus(total);
  }

  @Override
  public void add(Lookup term) {
    lookups++;
    GradientSink.super.add(term);
  }

  boolean hasOnlyLookups() {
    return lookups > 0 && lookups == terms;
  }

  @Nullable Value total() {
    return total;
  }
}
