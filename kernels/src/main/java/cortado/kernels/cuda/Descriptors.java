package cortado.kernels.cuda;

import static jcuda.jcudnn.cudnnConvolutionMode.CUDNN_CROSS_CORRELATION;
import static jcuda.jcudnn.cudnnDataType.CUDNN_DATA_FLOAT;
import static jcuda.jcudnn.cudnnMathType.CUDNN_FMA_MATH;
import static jcuda.jcudnn.cudnnNanPropagation.CUDNN_PROPAGATE_NAN;
import static jcuda.jcudnn.cudnnTensorFormat.CUDNN_TENSOR_NCHW;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import jcuda.jcudnn.JCudnn;
import jcuda.jcudnn.cudnnActivationDescriptor;
import jcuda.jcudnn.cudnnConvolutionDescriptor;
import jcuda.jcudnn.cudnnFilterDescriptor;
import jcuda.jcudnn.cudnnLRNDescriptor;
import jcuda.jcudnn.cudnnTensorDescriptor;

/** Makes cuDNN's descriptors, each of which is freed with its plan. */
final class Descriptors {
  private Descriptors() {}

  /** A row-major tensor with four or five axes. cuDNN wants a true stride even for extent 1. */
  static cudnnTensorDescriptor tensor(Plan plan, Shape shape) {
    var made =
        own(
            plan,
            new cudnnTensorDescriptor(),
            JCudnn::cudnnCreateTensorDescriptor,
            JCudnn::cudnnDestroyTensorDescriptor);
    int rank = shape.rank();
    int[] strides = IntStream.range(0, rank).map(axis -> shape.count(axis + 1, rank)).toArray();
    Cudnn.check(
        JCudnn.cudnnSetTensorNdDescriptor(made, CUDNN_DATA_FLOAT, rank, shape.dims(), strides));
    return made;
  }

  static cudnnFilterDescriptor filter(Plan plan, Shape shape) {
    var made =
        own(
            plan,
            new cudnnFilterDescriptor(),
            JCudnn::cudnnCreateFilterDescriptor,
            JCudnn::cudnnDestroyFilterDescriptor);
    Cudnn.check(
        JCudnn.cudnnSetFilterNdDescriptor(
            made, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, shape.rank(), shape.dims()));
    return made;
  }

  static cudnnConvolutionDescriptor convolution(Plan plan, List<Slide> slides, int groups) {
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
    // The default lets tensor cores round the inputs to TF32's ten bits.
    Cudnn.check(JCudnn.cudnnSetConvolutionMathType(made, CUDNN_FMA_MATH));
    return made;
  }

  static cudnnActivationDescriptor activation(Plan plan, int mode) {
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
  static cudnnLRNDescriptor lrn(Plan plan, Op.Response r) {
    var made =
        own(
            plan,
            new cudnnLRNDescriptor(),
            JCudnn::cudnnCreateLRNDescriptor,
            JCudnn::cudnnDestroyLRNDescriptor);
    Cudnn.check(JCudnn.cudnnSetLRNDescriptor(made, r.size(), r.alpha(), r.beta(), r.k()));
    return made;
  }

  private static <D> D own(
      Plan plan, D descriptor, ToIntFunction<D> create, ToIntFunction<D> destroy) {
    Cudnn.check(create.applyAsInt(descriptor));
    plan.onClose(() -> Cudnn.check(destroy.applyAsInt(descriptor)));
    return descriptor;
  }
}
