package cortado.kernels.cuda.cudnn;

import static jcuda.jcudnn.cudnnConvolutionMode.CUDNN_CROSS_CORRELATION;
import static jcuda.jcudnn.cudnnDataType.CUDNN_DATA_BFLOAT16;
import static jcuda.jcudnn.cudnnDataType.CUDNN_DATA_FLOAT;
import static jcuda.jcudnn.cudnnMathType.CUDNN_DEFAULT_MATH;
import static jcuda.jcudnn.cudnnMathType.CUDNN_FMA_MATH;
import static jcuda.jcudnn.cudnnMathType.CUDNN_TENSOR_OP_MATH;
import static jcuda.jcudnn.cudnnNanPropagation.CUDNN_PROPAGATE_NAN;
import static jcuda.jcudnn.cudnnTensorFormat.CUDNN_TENSOR_NCHW;
import static jcuda.jcudnn.cudnnTensorFormat.CUDNN_TENSOR_NHWC;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Precision;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.kernels.cuda.exec.Cudnn;
import cortado.kernels.cuda.exec.LaunchPlan;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import jcuda.jcudnn.JCudnn;
import jcuda.jcudnn.cudnnActivationDescriptor;
import jcuda.jcudnn.cudnnConvolutionDescriptor;
import jcuda.jcudnn.cudnnFilterDescriptor;
import jcuda.jcudnn.cudnnLRNDescriptor;
import jcuda.jcudnn.cudnnTensorDescriptor;

/** Makes cuDNN's descriptors, each of which is freed with its plan. */
final class Descriptors {
  private Descriptors() {}

  /** A row-major tensor with four or five axes. */
  static cudnnTensorDescriptor tensor(LaunchPlan plan, Shape shape) {
    return tensor(plan, shape, Layout.ROW_MAJOR, false);
  }

  /** With {@code halves}, the values are bfloat16. */
  static cudnnTensorDescriptor tensor(LaunchPlan plan, Shape shape, Layout layout, boolean halves) {
    var made =
        own(
            plan,
            new cudnnTensorDescriptor(),
            JCudnn::cudnnCreateTensorDescriptor,
            JCudnn::cudnnDestroyTensorDescriptor);
    int rank = shape.rank();
    long[] dims = IntStream.of(shape.dims()).asLongStream().toArray();
    int[] strides = LongStream.of(layout.strides(dims)).mapToInt(Math::toIntExact).toArray();
    Cudnn.check(JCudnn.cudnnSetTensorNdDescriptor(made, type(halves), rank, shape.dims(), strides));
    return made;
  }

  static cudnnFilterDescriptor filter(LaunchPlan plan, Shape shape, Layout layout, boolean halves) {
    var made =
        own(
            plan,
            new cudnnFilterDescriptor(),
            JCudnn::cudnnCreateFilterDescriptor,
            JCudnn::cudnnDestroyFilterDescriptor);
    Cudnn.check(
        JCudnn.cudnnSetFilterNdDescriptor(
            made,
            type(halves),
            layout == Layout.ROW_MAJOR ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC,
            shape.rank(),
            shape.dims()));
    return made;
  }

  static cudnnConvolutionDescriptor convolution(
      LaunchPlan plan, List<Slide> slides, int groups, Precision precision) {
    var made =
        own(
            plan,
            new cudnnConvolutionDescriptor(),
            JCudnn::cudnnCreateConvolutionDescriptor,
            JCudnn::cudnnDestroyConvolutionDescriptor);
    Cudnn.check(
        JCudnn.cudnnSetConvolutionNdDescriptor(
            made,
            slides.size(),
            slides.stream().mapToInt(Slide::pad).toArray(),
            slides.stream().mapToInt(Slide::stride).toArray(),
            slides.stream().mapToInt(Slide::dilation).toArray(),
            CUDNN_CROSS_CORRELATION,
            CUDNN_DATA_FLOAT));
    Cudnn.check(JCudnn.cudnnSetConvolutionGroupCount(made, groups));
    // The default lets tensor cores round floats to TF32.
    int math =
        switch (precision) {
          case FP32 -> CUDNN_FMA_MATH;
          case TF32 -> CUDNN_DEFAULT_MATH;
          case BF16, INT8 -> CUDNN_TENSOR_OP_MATH;
        };
    Cudnn.check(JCudnn.cudnnSetConvolutionMathType(made, math));
    return made;
  }

  static cudnnActivationDescriptor activation(LaunchPlan plan, int mode) {
    var made =
        own(
            plan,
            new cudnnActivationDescriptor(),
            JCudnn::cudnnCreateActivationDescriptor,
            JCudnn::cudnnDestroyActivationDescriptor);
    Cudnn.check(JCudnn.cudnnSetActivationDescriptor(made, mode, CUDNN_PROPAGATE_NAN, 0));
    return made;
  }

  /** cuDNN divides alpha by the size itself. */
  static cudnnLRNDescriptor lrn(LaunchPlan plan, Op.LrnParams r) {
    var made =
        own(
            plan,
            new cudnnLRNDescriptor(),
            JCudnn::cudnnCreateLRNDescriptor,
            JCudnn::cudnnDestroyLRNDescriptor);
    Cudnn.check(JCudnn.cudnnSetLRNDescriptor(made, r.size(), r.alpha(), r.beta(), r.k()));
    return made;
  }

  private static int type(boolean halves) {
    return halves ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
  }

  private static <D> D own(
      LaunchPlan plan, D descriptor, ToIntFunction<D> create, ToIntFunction<D> destroy) {
    Cudnn.check(create.applyAsInt(descriptor));
    plan.resources().onClose(() -> Cudnn.check(destroy.applyAsInt(descriptor)));
    return descriptor;
  }
}
