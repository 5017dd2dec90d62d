package cortado.kernels.cuda.exec;

import cortado.kernels.Backend;
import cortado.kernels.Bfloat16Operands;
import cortado.kernels.Op;
import cortado.kernels.Precision;
import java.util.List;
import java.util.function.Consumer;

/** Lists the algorithms of each operation. */
public interface Algorithms {
  /**
   * Returns the algorithms of the libraries, and then ours. If all decline, {@link #own} runs it.
   */
  List<Algorithm> candidates(Op op, Backend.Engine engine, Precision precision);

  /** Returns the first of our own algorithms. Its plans hold nothing that needs closing. */
  Consumer<LaunchPlan> own(Op op);

  /** See {@link Backend#bfloat16Operands}; this is for a GPU that has tensor cores. */
  Bfloat16Operands bfloat16Operands(Op op);
}
