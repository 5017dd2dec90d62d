package cortado.runtime.autograd;

import cortado.kernels.Tensor;

/** Where the gradient of a value goes. */
interface GradientSink {
  /** Returns a dense tensor, laid out like the value, for the caller to write one term into. */
  Tensor target();

  /** Takes one term, in any layout. */
  void add(Value term);

  /** Takes the term of a lookup. */
  default void add(Lookup term) {
    term.scatter().accept(term.indices(), target());
  }
}
