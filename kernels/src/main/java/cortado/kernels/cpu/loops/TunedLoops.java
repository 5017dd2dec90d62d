package cortado.kernels.cpu.loops;

import cortado.kernels.Op;
import cortado.kernels.OpTable;
import cortado.kernels.portable.Loop;

/** Says which Java loop is the fastest for each operation. */
public final class TunedLoops {
  private static final OpTable<Loop> TUNED =
      new OpTable<Loop>()
          .on(Op.Fill.class, ElementwiseLoops::fill)
          .on(Op.Copy.class, ElementwiseLoops::copy)
          .on(Op.Cast.class, ElementwiseLoops::cast)
          .on(Op.Unary.class, ElementwiseLoops::unary)
          .on(Op.UnaryGradient.class, ElementwiseLoops::unaryGradient)
          .on(Op.Binary.class, ElementwiseLoops::binary)
          .on(Op.Where.class, ElementwiseLoops::where)
          .on(Op.Softmax.class, ChunkedChannels::softmax)
          .on(Op.Random.class, ElementwiseLoops::random)
          .on(Op.Sum.class, ChunkedReductions::sum)
          .on(Op.PReluGradient.class, ChunkedChannels::preluGradient)
          .on(Op.Sgd.class, ChunkedSolvers::sgd)
          .on(Op.Adam.class, ChunkedSolvers::adam);

  private TunedLoops() {}

  public static Loop of(Op op) {
    Loop tuned = TUNED.find(op);
    return tuned == null ? Loop.of(op) : tuned;
  }
}
