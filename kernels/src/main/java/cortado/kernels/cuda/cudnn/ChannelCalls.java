package cortado.kernels.cuda.cudnn;

import static cortado.kernels.cuda.exec.Cudnn.ONE;
import static cortado.kernels.cuda.exec.Cudnn.ZERO;
import static jcuda.jcudnn.cudnnBatchNormMode.CUDNN_BATCHNORM_SPATIAL;
import static jcuda.jcudnn.cudnnLRNMode.CUDNN_LRN_CROSS_CHANNEL_DIM1;
import static jcuda.jcudnn.cudnnSoftmaxAlgorithm.CUDNN_SOFTMAX_ACCURATE;
import static jcuda.jcudnn.cudnnSoftmaxMode.CUDNN_SOFTMAX_MODE_CHANNEL;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.kernels.cuda.exec.Algorithm;
import cortado.kernels.cuda.exec.LaunchPlan;
import cortado.kernels.cuda.exec.Scratch;
import cortado.kernels.cuda.launches.EpilogueLaunches;
import java.util.Arrays;
import jcuda.Pointer;
import jcuda.jcudnn.JCudnn;
import jcuda.jcudnn.cudnnLRNDescriptor;
import jcuda.jcudnn.cudnnTensorDescriptor;

/** Softmax, LRN and batch normalisation on cuDNN. */
public final class ChannelCalls {
  /**
   * The most blocks along a grid's second or third axis, which some of cuDNN's kernels run into.
   */
  private static final int MAX_EXTENT = 65_535;

  // From cudnn_ops.h.
  private static final int LRN_MAX_SIZE = 16;
  private static final double LRN_MIN_K = 1e-5;
  private static final double LRN_MIN_BETA = 0.01;

  /** With this weight for the batch, cuDNN's running statistics are the batch's own. */
  private static final double ONLY_THIS_BATCH = 1;

  private ChannelCalls() {}

  public static void softmax(LaunchPlan plan, Op.Softmax op) {
    var shape = channels(plan, op.x());
    Pointer x = plan.pointer(op.x());
    Pointer y = plan.pointer(op.y());
    plan.call(
        (handle, scratch) ->
            JCudnn.cudnnSoftmaxForward(
                handle,
                CUDNN_SOFTMAX_ACCURATE,
                CUDNN_SOFTMAX_MODE_CHANNEL,
                ONE,
                shape,
                x,
                ZERO,
                shape,
                y));
  }

  public static void softmaxGradient(LaunchPlan plan, Op.SoftmaxGradient op) {
    var shape = channels(plan, op.y());
    Pointer y = plan.pointer(op.y());
    Pointer dy = plan.pointer(op.dy());
    Pointer dx = plan.pointer(op.dx());
    plan.call(
        (handle, scratch) ->
            JCudnn.cudnnSoftmaxBackward(
                handle,
                CUDNN_SOFTMAX_ACCURATE,
                CUDNN_SOFTMAX_MODE_CHANNEL,
                ONE,
                shape,
                y,
                shape,
                dy,
                ZERO,
                shape,
                dx));
  }

  public static void lrn(LaunchPlan plan, Op.Lrn op) {
    var response = response(plan, op.params(), op.x());
    var shape = channels(plan, op.x());
    Pointer x = plan.pointer(op.x());
    Pointer y = plan.pointer(op.y());
    plan.call(
        (handle, scratch) ->
            JCudnn.cudnnLRNCrossChannelForward(
                handle, response, CUDNN_LRN_CROSS_CHANNEL_DIM1, ONE, shape, x, ZERO, shape, y));
  }

  public static void lrnGradient(LaunchPlan plan, Op.LrnGradient op) {
    var response = response(plan, op.params(), op.x());
    var shape = channels(plan, op.x());
    Pointer x = plan.pointer(op.x());
    Pointer y = plan.pointer(op.y());
    Pointer dy = plan.pointer(op.dy());
    Pointer dx = plan.pointer(op.dx());
    plan.call(
        (handle, scratch) ->
            JCudnn.cudnnLRNCrossChannelBackward(
                handle,
                response,
                CUDNN_LRN_CROSS_CHANNEL_DIM1,
                ONE,
                shape,
                y,
                shape,
                dy,
                shape,
                x,
                ZERO,
                shape,
                dx));
  }

  /** cuDNN normalises by the biased variance but reports the unbiased one, n / (n - 1) times it. */
  public static void batchNorm(LaunchPlan plan, Op.BatchNorm op) {
    int count = op.x().dim(1);
    requireBatch(op.x(), op.epsilon());
    var shape = channels(plan, op.x());
    var vector = Descriptors.tensor(plan, Shape.of(1, count, 1, 1));
    Pointer x = plan.pointer(op.x());
    Pointer y = plan.pointer(op.y());
    Pointer mean = plan.pointer(op.mean());
    Pointer variance = plan.pointer(op.variance());
    Pointer scale = plan.pointer(op.scale());
    Pointer shift = plan.pointer(op.shift());
    Pointer unsaved = new Pointer();
    // cuDNN multiplies the old statistics by 0, which would keep a NaN.
    plan.include(new Op.Fill(0, op.mean()));
    plan.include(new Op.Fill(0, op.variance()));
    plan.call(
        (handle, scratch) ->
            JCudnn.cudnnBatchNormalizationForwardTraining(
                handle,
                CUDNN_BATCHNORM_SPATIAL,
                ONE,
                ZERO,
                shape,
                x,
                shape,
                y,
                vector,
                scale,
                shift,
                ONLY_THIS_BATCH,
                mean,
                variance,
                op.epsilon(),
                unsaved,
                unsaved));
    double positions = op.x().dim(0) * (double) op.x().dim(2);
    UnaryFunction biased = UnaryFunction.Kind.AFFINE.of((float) ((positions - 1) / positions));
    plan.include(new Op.Unary(biased, op.variance(), op.variance()));
    EpilogueLaunches.of(plan).launch(plan, op.y(), null, op.y());
  }

  /** What cuDNN calls the saved inverse variance is {@code 1 / sqrt(variance + epsilon)}. */
  public static void batchNormGradient(LaunchPlan plan, Op.BatchNormGradient op) {
    int count = op.x().dim(1);
    requireBatch(op.x(), op.epsilon());
    var shape = channels(plan, op.x());
    var vector = Descriptors.tensor(plan, Shape.of(1, count, 1, 1));
    Pointer x = plan.pointer(op.x());
    Pointer dy = plan.pointer(op.dy());
    Pointer dx = plan.pointer(op.dx());
    Pointer mean = plan.pointer(op.mean());
    Pointer scale = plan.pointer(op.scale());
    Pointer dscale = plan.pointer(op.dscale());
    Pointer dshift = plan.pointer(op.dshift());
    Scratch.Area inverse = plan.scratchFloats(count);
    plan.launch("inverseDeviations", count, count, op.epsilon(), op.variance(), inverse);
    plan.call(
        (handle, scratch) ->
            JCudnn.cudnnBatchNormalizationBackward(
                handle,
                CUDNN_BATCHNORM_SPATIAL,
                ONE,
                ZERO,
                ONE,
                ZERO,
                shape,
                x,
                shape,
                dy,
                shape,
                dx,
                vector,
                scale,
                dscale,
                dshift,
                op.epsilon(),
                mean,
                scratch.pointer(inverse)));
  }

  /** Of a single position, the unbiased variance is 0 / 0. */
  private static void requireBatch(Tensor x, float epsilon) {
    Algorithm.require(
        x.dim(0) * x.dim(2) > 1 && epsilon >= 0, "several positions and no negative epsilon");
  }

  /** The documentation does not say what a window wider than all the channels does. */
  private static cudnnLRNDescriptor response(LaunchPlan plan, Op.LrnParams r, Tensor x) {
    Algorithm.require(
        r.size() <= Math.min(LRN_MAX_SIZE, x.dim(1))
            && r.k() >= LRN_MIN_K
            && r.beta() >= LRN_MIN_BETA,
        "an LRN within its limits");
    return Descriptors.lrn(plan, r);
  }

  private static cudnnTensorDescriptor channels(LaunchPlan plan, Tensor t) {
    Algorithm.require(
        Arrays.stream(t.shape().dims()).allMatch(dim -> dim <= MAX_EXTENT), "shorter axes");
    return Descriptors.tensor(plan, t.shape().concat(Shape.of(1)));
  }
}
