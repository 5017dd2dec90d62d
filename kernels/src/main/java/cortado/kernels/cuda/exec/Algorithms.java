package cortado.kernels.cuda.exec;

import cortado.kernels.Backend;
import cortado.kernels.Bfloat16Operands;
import cortado.kernels.Op;
import cortado.kernels.Precision;
import java.util.List;
import java.util.function.Consumer;

/** Says who writes the plan for each operation. */
public interface Algorithms {
  /**
   * Returns the ways to run an operation: those of the libraries, and then ours. If all decline,
   * {@link #own} runs it.
   */
  List<Algorithm> ways(Op op, Backend.Engine engine, Precision precision);

  /** Returns the first of our own ways. Its plans hold nothing that needs closing. */
  Consumer<LaunchPlan> own(Op op);

  /** See {@link Backend#bfloat16Operands}; this is for a GPU that has tensor cores. */
  Bfloat16Operands bfloat16Operands(Op op);
}
