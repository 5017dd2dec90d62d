package cortado.kernels.cuda;

import cortado.kernels.Op;
import cortado.kernels.OpTable;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Says who writes the plan for each operation. */
final class Plans {
  /** Every operation. These plans hold nothing that needs closing. */
  static final OpTable<Consumer<Plan>> OWN =
      new OpTable<Consumer<Plan>>()
          .on(Op.Fill.class, by(StridedLaunches::fill))
          .on(Op.Copy.class, by(StridedLaunches::copy))
          .on(Op.Unary.class, by(StridedLaunches::unary))
          .on(Op.UnaryGradient.class, by(StridedLaunches::unaryGradient))
          .on(Op.Binary.class, by(StridedLaunches::binary))
          .on(Op.Sum.class, by(StridedLaunches::sum))
          .on(Op.Random.class, by(StridedLaunches::random))
          .on(Op.NonZero.class, by(RowLaunches::nonZero))
          .on(Op.GatherRows.class, by(RowLaunches::gather))
          .on(Op.ScatterRows.class, by(RowLaunches::scatter))
          .on(Op.MatMul.class, by(RowLaunches::matMul))
          .on(Op.Convolution.class, by(ImageLaunches::convolution))
          .on(Op.ConvolutionDataGradient.class, by(ImageLaunches::dataGradient))
          .on(Op.ConvolutionWeightGradient.class, by(ImageLaunches::weightGradient))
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
          .on(Op.Adam.class, by(SolverLaunches::adam));

  /** Each of these may decline by throwing {@link Cudnn.Unsupported}. */
  static final OpTable<Consumer<Plan>> CUDNN =
      new OpTable<Consumer<Plan>>()
          .on(Op.Unary.class, by(ActivationCalls::forward))
          .on(Op.UnaryGradient.class, by(ActivationCalls::gradient))
          .on(Op.MatMul.class, by(ConvolutionCalls::matMul))
          .on(Op.Convolution.class, by(ConvolutionCalls::forward))
          .on(Op.ConvolutionDataGradient.class, by(ConvolutionCalls::dataGradient))
          .on(Op.ConvolutionWeightGradient.class, by(ConvolutionCalls::weightGradient))
          .on(Op.Lrn.class, by(ChannelCalls::lrn))
          .on(Op.LrnGradient.class, by(ChannelCalls::lrnGradient))
          .on(Op.BatchNorm.class, by(ChannelCalls::batchNorm))
          .on(Op.BatchNormGradient.class, by(ChannelCalls::batchNormGradient))
          .on(Op.Softmax.class, by(ChannelCalls::softmax))
          .on(Op.SoftmaxGradient.class, by(ChannelCalls::softmaxGradient));

  private Plans() {}

  private static <O> OpTable.Handler<O, Consumer<Plan>> by(BiConsumer<Plan, O> author) {
    return op -> plan -> author.accept(plan, op);
  }
}
