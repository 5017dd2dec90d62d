package cortado.kernels.cuda;

import static cortado.kernels.cuda.Cudnn.ONE;
import static cortado.kernels.cuda.Cudnn.ZERO;
import static jcuda.jcudnn.cudnnBatchNormMode.CUDNN_BATCHNORM_SPATIAL;
import static jcuda.jcudnn.cudnnLRNMode.CUDNN_LRN_CROSS_CHANNEL_DIM1;
import static jcuda.jcudnn.cudnnSoftmaxAlgorithm.CUDNN_SOFTMAX_ACCURATE;
import static jcuda.jcudnn.cudnnSoftmaxMode.CUDNN_SOFTMAX_MODE_CHANNEL;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import java.util.Arrays;
import jcuda.Pointer;
import jcuda.jcudnn.JCudnn;
import jcuda.jcudnn.cudnnLRNDescriptor;
import jcuda.jcudnn.cudnnTensorDescriptor;

/** Softmax, LRN and batch normalisation on cuDNN. */
final class ChannelCalls {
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

  static void softmax(Plan plan, Op.Softmax op) {
    var shape = channels(plan, op.x());
    var handle = plan.backend().cudnn();
    Pointer x = plan.pointer(op.x());
    Pointer y = plan.pointer(op.y());
    plan.call(
        () ->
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

  static void softmaxGradient(Plan plan, Op.SoftmaxGradient op) {
    var shape = channels(plan, op.y());
    var handle = plan.backend().cudnn();
    Pointer y = plan.pointer(op.y());
    Pointer dy = plan.pointer(op.dy());
    Pointer dx = plan.pointer(op.dx());
    plan.call(
        () ->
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

  static void lrn(Plan plan, Op.Lrn op) {
    var response = response(plan, op.response(), op.x());
    var shape = channels(plan, op.x());
    var handle = plan.backend().cudnn();
    Pointer x = plan.pointer(op.x());
    Pointer y = plan.pointer(op.y());
    plan.call(
        () ->
            JCudnn.cudnnLRNCrossChannelForward(
                handle, response, CUDNN_LRN_CROSS_CHANNEL_DIM1, ONE, shape, x, ZERO, shape, y));
  }

  static void lrnGradient(Plan plan, Op.LrnGradient op) {
    var response = response(plan, op.response(), op.x());
    var shape = channels(plan, op.x());
    var handle = plan.backend().cudnn();
    Pointer x = plan.pointer(op.x());
    Pointer y = plan.pointer(op.y());
    Pointer dy = plan.pointer(op.dy());
    Pointer dx = plan.pointer(op.dx());
    plan.call(
        () ->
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
  static void batchNorm(Plan plan, Op.BatchNorm op) {
    int count = op.x().dim(1);
    double positions = batchPositions(op.x(), op.epsilon());
    var shape = channels(plan, op.x());
    var vector = Descriptors.tensor(plan, Shape.of(1, count, 1, 1));
    var handle = plan.backend().cudnn();
    Pointer x = plan.pointer(op.x());
    Pointer y = plan.pointer(op.y());
    Pointer mean = plan.pointer(op.mean());
    Pointer variance = plan.pointer(op.variance());
    Scratch.Area scale = plan.scratchFloats(count);
    Scratch.Area bias = plan.scratchFloats(count);
    Pointer unsaved = new Pointer();
    plan.launch("beforeCudnnBatchNorm", count, count, scale, bias, op.mean(), op.variance());
    plan.call(
        () ->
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
                scale.pointer(),
                bias.pointer(),
                ONLY_THIS_BATCH,
                mean,
                variance,
                op.epsilon(),
                unsaved,
                unsaved));
    UnaryFunction biased = UnaryFunction.Kind.AFFINE.of((float) ((positions - 1) / positions));
    plan.include(new Op.Unary(biased, op.variance(), op.variance()));
  }

  /** What cuDNN calls the saved inverse variance is {@code 1 / sqrt(variance + epsilon)}. */
  static void batchNormGradient(Plan plan, Op.BatchNormGradient op) {
    int count = op.x().dim(1);
    batchPositions(op.x(), op.epsilon());
    var shape = channels(plan, op.x());
    var vector = Descriptors.tensor(plan, Shape.of(1, count, 1, 1));
    var handle = plan.backend().cudnn();
    Pointer x = plan.pointer(op.x());
    Pointer dy = plan.pointer(op.dy());
    Pointer dx = plan.pointer(op.dx());
    Pointer mean = plan.pointer(op.mean());
    Scratch.Area scale = plan.scratchFloats(count);
    Scratch.Area inverse = plan.scratchFloats(count);
    Scratch.Area dscale = plan.scratchFloats(count);
    Scratch.Area dbias = plan.scratchFloats(count);
    plan.launch(
        "beforeCudnnBatchNormGradient", count, count, op.epsilon(), op.variance(), scale, inverse);
    plan.call(
        () ->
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
                scale.pointer(),
                dscale.pointer(),
                dbias.pointer(),
                op.epsilon(),
                mean,
                inverse.pointer()));
  }

  /** Returns the number of positions. Of a single one, the unbiased variance is 0 / 0. */
  private static int batchPositions(Tensor x, float epsilon) {
    int positions = x.dim(0) * x.dim(2);
    Cudnn.require(positions > 1 && epsilon >= 0, "several positions and no negative epsilon");
    return positions;
  }

  /** The documentation does not say what a window wider than all the channels does. */
  private static cudnnLRNDescriptor response(Plan plan, Op.Response r, Tensor x) {
    Cudnn.require(
        r.size() <= Math.min(LRN_MAX_SIZE, x.dim(1))
            && r.k() >= LRN_MIN_K
            && r.beta() >= LRN_MIN_BETA,
        "an LRN within its limits");
    return Descriptors.lrn(plan, r);
  }

  private static cudnnTensorDescriptor channels(Plan plan, Tensor t) {
    Cudnn.require(
        Arrays.stream(t.shape().dims()).allMatch(dim -> dim <= MAX_EXTENT), "shorter axes");
    return Descriptors.tensor(plan, t.shape().concat(Shape.of(1)));
  }
}
