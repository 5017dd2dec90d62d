package cortado.kernels.portable;

import cortado.kernels.Op;
import cortado.kernels.OpTable;
import cortado.kernels.Walk;
import java.util.List;
import java.util.function.IntConsumer;

/** An operation as {@code count} independent pieces, which may run in any order or at once. */
public record Loop(int count, Body body) {
  private static final OpTable<Loop> LOOPS =
      new OpTable<Loop>()
          .on(Op.Fill.class, StridedLoops::fill)
          .on(Op.Copy.class, StridedLoops::copy)
          .on(Op.Cast.class, StridedLoops::cast)
          .on(Op.Unary.class, StridedLoops::unary)
          .on(Op.UnaryGradient.class, StridedLoops::unaryGradient)
          .on(Op.Binary.class, StridedLoops::binary)
          .on(Op.Compare.class, StridedLoops::compare)
          .on(Op.Where.class, StridedLoops::where)
          .on(Op.Sum.class, ReductionLoops::sum)
          .on(Op.Max.class, ReductionLoops::max)
          .on(Op.ArgMax.class, ReductionLoops::argMax)
          .on(Op.CumulativeSum.class, ReductionLoops::cumulativeSum)
          .on(Op.BatchedMatMul.class, MatMulLoops::batchedMatMul)
          .on(Op.LayerNorm.class, LayerNormLoops::forward)
          .on(Op.LayerNormGradient.class, LayerNormLoops::gradient)
          .on(Op.Random.class, StridedLoops::random)
          .on(Op.NonZero.class, RowLoops::nonZero)
          .on(Op.GatherRows.class, RowLoops::gather)
          .on(Op.ScatterRows.class, RowLoops::scatter)
          .on(Op.AddRows.class, RowLoops::add)
          .on(Op.Unique.class, RowLoops::unique)
          .on(Op.Append.class, RowLoops::append)
          .on(Op.MatMul.class, MatMulLoops::matMul)
          .on(Op.LocateTokens.class, SegmentLoops::locate)
          .on(Op.BagSum.class, SegmentLoops::bagSum)
          .on(Op.AddBags.class, SegmentLoops::addBags)
          .on(Op.SegmentMax.class, SegmentLoops::max)
          .on(Op.Attention.class, AttentionLoops::forward)
          .on(Op.AttentionGradient.class, AttentionLoops::gradient)
          .on(Op.Convolution.class, ConvolutionLoops::forward)
          .on(Op.ConvolutionDataGradient.class, ConvolutionLoops::dataGradient)
          .on(Op.ConvolutionWeightGradient.class, ConvolutionLoops::weightGradient)
          .on(Op.Pool.class, PoolLoops::forward)
          .on(Op.PoolGradient.class, PoolLoops::gradient)
          .on(Op.Lrn.class, LrnLoops::forward)
          .on(Op.LrnGradient.class, LrnLoops::gradient)
          .on(Op.BatchNorm.class, BatchNormLoops::forward)
          .on(Op.BatchNormGradient.class, BatchNormLoops::gradient)
          .on(Op.RunningStatistics.class, BatchNormLoops::runningStatistics)
          .on(Op.PRelu.class, PReluLoops::forward)
          .on(Op.PReluGradient.class, PReluLoops::gradient)
          .on(Op.Softmax.class, SoftmaxLoops::forward)
          .on(Op.SoftmaxGradient.class, SoftmaxLoops::gradient)
          .on(Op.LogLoss.class, LabelLoops::logLoss)
          .on(Op.SoftmaxLossGradient.class, LabelLoops::softmaxLossGradient)
          .on(Op.InTopK.class, LabelLoops::inTopK)
          .on(Op.OneHot.class, LabelLoops::oneHot)
          .on(Op.Sgd.class, SolverLoops::whole)
          .on(Op.Adam.class, SolverLoops::whole)
          .on(Op.RowUpdate.class, SolverLoops::rows);

  public static Loop of(Op op) {
    return LOOPS.get(op);
  }

  /** Handles all the pieces on the calling thread. */
  public void run() {
    body.run(0, count);
  }

  /** Returns the pieces of two independent loops, of which each share takes as large a part. */
  Loop and(Loop other) {
    long pieces = Math.max(count, other.count);
    return new Loop(
        (int) pieces,
        (from, to) -> {
          for (Loop part : List.of(this, other)) {
            long own = part.count;
            part.body.run((int) (own * from / pieces), (int) (own * to / pieces));
          }
        });
  }

  /** Returns a loop that handles its pieces one by one. */
  public static Loop each(int count, IntConsumer piece) {
    return new Loop(
        count,
        (from, to) -> {
          for (int i = from; i < to; i++) {
            piece.accept(i);
          }
        });
  }

  /** Returns a loop over a walk's elements, which it hands over in runs along the fastest axis. */
  public static Loop runs(Walk walk, Run run) {
    return new Loop(
        walk.count(),
        (from, to) -> {
          for (int index = from, length; index < to; index += length) {
            length = walk.run(index, to);
            run.handle(index, length);
          }
        });
  }

  /** Handles so many elements of a walk, starting with the one at {@code index}. */
  public interface Run {
    void handle(int index, int length);
  }

  /** Handles the pieces from {@code from} up to {@code to}. */
  public interface Body {
    void run(int from, int to);
  }
}
