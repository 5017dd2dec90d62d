package cortado.kernels.cuda;

import cortado.kernels.Backend;
import cortado.kernels.Bfloat16Operands;
import cortado.kernels.DataType;
import cortado.kernels.Op;
import cortado.kernels.OpTable;
import cortado.kernels.Operands;
import cortado.kernels.Precision;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.cublas.MatMulCalls;
import cortado.kernels.cuda.cudnn.ActivationCalls;
import cortado.kernels.cuda.cudnn.ChannelCalls;
import cortado.kernels.cuda.cudnn.ConvolutionCalls;
import cortado.kernels.cuda.exec.Algorithm;
import cortado.kernels.cuda.exec.Algorithms;
import cortado.kernels.cuda.exec.LaunchPlan;
import cortado.kernels.cuda.launches.AttentionLaunches;
import cortado.kernels.cuda.launches.BatchNormLaunches;
import cortado.kernels.cuda.launches.ChannelLaunches;
import cortado.kernels.cuda.launches.FlashAttentionLaunches;
import cortado.kernels.cuda.launches.ImageLaunches;
import cortado.kernels.cuda.launches.LabelLaunches;
import cortado.kernels.cuda.launches.LayerNormLaunches;
import cortado.kernels.cuda.launches.ReductionLaunches;
import cortado.kernels.cuda.launches.RowLaunches;
import cortado.kernels.cuda.launches.SegmentLaunches;
import cortado.kernels.cuda.launches.SolverLaunches;
import cortado.kernels.cuda.launches.StridedLaunches;
import cortado.kernels.cuda.launches.Tiling;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** The table of our own kernels and of the calls to NVIDIA's libraries. */
public final class LaunchPlans implements Algorithms {
  /** Every operation. */
  private static final OpTable<Consumer<LaunchPlan>> OWN =
      new OpTable<Consumer<LaunchPlan>>()
          .on(Op.Fill.class, by(StridedLaunches::fill))
          .on(Op.Copy.class, by(StridedLaunches::copy))
          .on(Op.Cast.class, by(StridedLaunches::cast))
          .on(Op.Unary.class, by(StridedLaunches::unary))
          .on(Op.UnaryGradient.class, by(StridedLaunches::unaryGradient))
          .on(Op.Binary.class, by(StridedLaunches::binary))
          .on(Op.Compare.class, by(StridedLaunches::compare))
          .on(Op.Where.class, by(StridedLaunches::where))
          .on(Op.Sum.class, by(ReductionLaunches::sum))
          .on(Op.Max.class, by(ReductionLaunches::max))
          .on(Op.ArgMax.class, by(ReductionLaunches::max))
          .on(Op.CumulativeSum.class, by(ReductionLaunches::cumulativeSum))
          .on(Op.BatchedMatMul.class, by(RowLaunches::batchedMatMul))
          .on(Op.LayerNorm.class, by(LayerNormLaunches::forward))
          .on(Op.LayerNormGradient.class, by(LayerNormLaunches::gradient))
          .on(Op.Random.class, by(StridedLaunches::random))
          .on(Op.NonZero.class, by(RowLaunches::nonZero))
          .on(Op.GatherRows.class, by(RowLaunches::gather))
          .on(Op.ScatterRows.class, by(RowLaunches::scatter))
          .on(Op.AddRows.class, by(RowLaunches::add))
          .on(Op.Unique.class, by(RowLaunches::unique))
          .on(Op.Append.class, by(RowLaunches::append))
          .on(Op.MatMul.class, op -> plan -> Tiling.launchUntimed(plan, op))
          .on(Op.LocateTokens.class, by(SegmentLaunches::locate))
          .on(Op.BagSum.class, by(SegmentLaunches::bagSum))
          .on(Op.AddBags.class, by(SegmentLaunches::addBags))
          .on(Op.SegmentMax.class, by(SegmentLaunches::max))
          .on(Op.Attention.class, by(AttentionLaunches::forward))
          .on(Op.AttentionGradient.class, by(AttentionLaunches::gradient))
          .on(Op.Convolution.class, tiledOr(ImageLaunches::convolution))
          .on(Op.ConvolutionDataGradient.class, tiledOr(ImageLaunches::dataGradient))
          .on(Op.ConvolutionWeightGradient.class, tiledOr(ImageLaunches::weightGradient))
          .on(Op.Pool.class, by(ImageLaunches::pool))
          .on(Op.PoolGradient.class, by(ImageLaunches::poolGradient))
          .on(Op.Lrn.class, by(ChannelLaunches::lrn))
          .on(Op.LrnGradient.class, by(ChannelLaunches::lrnGradient))
          .on(Op.BatchNorm.class, by(BatchNormLaunches::forward))
          .on(Op.BatchNormGradient.class, by(BatchNormLaunches::gradient))
          .on(Op.RunningStatistics.class, by(BatchNormLaunches::runningStatistics))
          .on(Op.PRelu.class, by(ChannelLaunches::prelu))
          .on(Op.PReluGradient.class, by(ChannelLaunches::preluGradient))
          .on(Op.Softmax.class, by(ChannelLaunches::softmax))
          .on(Op.SoftmaxGradient.class, by(ChannelLaunches::softmaxGradient))
          .on(Op.LogLoss.class, by(LabelLaunches::logLoss))
          .on(Op.SoftmaxLossGradient.class, by(LabelLaunches::softmaxLossGradient))
          .on(Op.InTopK.class, by(LabelLaunches::inTopK))
          .on(Op.OneHot.class, by(LabelLaunches::oneHot))
          .on(Op.Sgd.class, by(SolverLaunches::sgd))
          .on(Op.Adam.class, by(SolverLaunches::adam))
          .on(Op.RowUpdate.class, by(SolverLaunches::rows));

  /** The operations for which cuDNN has a single algorithm. */
  private static final OpTable<Consumer<LaunchPlan>> CUDNN =
      new OpTable<Consumer<LaunchPlan>>()
          .on(Op.Unary.class, by(ActivationCalls::forward))
          .on(Op.UnaryGradient.class, by(ActivationCalls::gradient))
          .on(Op.Lrn.class, by(ChannelCalls::lrn))
          .on(Op.LrnGradient.class, by(ChannelCalls::lrnGradient))
          .on(Op.BatchNorm.class, by(ChannelCalls::batchNorm))
          .on(Op.BatchNormGradient.class, by(ChannelCalls::batchNormGradient))
          .on(Op.Softmax.class, by(ChannelCalls::softmax))
          .on(Op.SoftmaxGradient.class, by(ChannelCalls::softmaxGradient));

  @Override
  public List<Algorithm> candidates(Op op, Backend.Engine engine, Precision precision) {
    Op first = first(op);
    if (engine == Backend.Engine.FASTEST && FlashAttentionLaunches.takes(op)) {
      // A trial could not time it: its work depends on offsets, which may not be there yet.
      return List.of(FlashAttentionLaunches.algorithm(op, precision));
    }
    List<Algorithm> candidates = new ArrayList<>();
    boolean widens = needsFloats(first);
    if (engine == Backend.Engine.FASTEST) {
      if (!hasBfloat16(first)) {
        Optional.ofNullable(CUDNN.find(first))
            .ifPresent(call -> candidates.add(new Algorithm("cuDNN", call)));
      }
      List<Algorithm> cudnn = ConvolutionCalls.candidates(first, precision);
      List<Algorithm> cublas = MatMulCalls.candidates(first, precision);
      candidates.addAll(widens ? cublas : cudnn);
      candidates.addAll(widens ? cudnn : cublas);
    }
    candidates.add(new Algorithm("own", own(op)));
    candidates.addAll(widens ? List.of() : Tiling.candidates(first));
    return candidates;
  }

  @Override
  public Consumer<LaunchPlan> own(Op op) {
    return needsFloats(first(op)) ? plan -> onFloats(plan, op) : OWN.get(first(op));
  }

  @Override
  public Bfloat16Operands bfloat16Operands(Op op) {
    return Bfloat16Offers.of(op);
  }

  /** Whether it is a product on bfloat16, which our kernels for any shape and GPU do not take. */
  private static boolean needsFloats(Op op) {
    return hasBfloat16(op) && !Bfloat16Offers.of(op).wanted().isEmpty();
  }

  private static boolean hasBfloat16(Op op) {
    return Operands.of(op).all().stream().anyMatch(t -> t.type() == DataType.BFLOAT16);
  }

  private static void onFloats(LaunchPlan plan, Op op) {
    List<Tensor> outputs = Operands.of(op).outputs();
    List<Op> rounding = new ArrayList<>();
    plan.include(
        Operands.replace(
            op,
            t -> {
              if (t.type() != DataType.BFLOAT16) {
                return t;
              }
              if (!outputs.contains(t)) {
                return plan.converted(t, DataType.FLOAT32);
              }
              Tensor wide = plan.temporary(t, DataType.FLOAT32);
              rounding.add(new Op.Cast(wide, t));
              return wide;
            }));
    rounding.forEach(plan::include);
  }

  /**
   * Returns the operation without its epilogue. An algorithm gets that from {@link
   * EpilogueLaunches#of}.
   */
  public static Op first(Op op) {
    return op instanceof Op.FusedEpilogue finished ? finished.first() : op;
  }

  private static <O extends Op> OpTable.Handler<O, Consumer<LaunchPlan>> tiledOr(
      BiConsumer<LaunchPlan, O> direct) {
    return op ->
        plan -> {
          if (!Tiling.launchUntimed(plan, op)) {
            direct.accept(plan, op);
          }
        };
  }

  private static <O> OpTable.Handler<O, Consumer<LaunchPlan>> by(BiConsumer<LaunchPlan, O> author) {
    return op -> plan -> author.accept(plan, op);
  }
}
