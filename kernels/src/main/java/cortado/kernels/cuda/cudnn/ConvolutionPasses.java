package cortado.kernels.cuda.cudnn;

import static cortado.kernels.cuda.exec.Cudnn.ONE;
import static cortado.kernels.cuda.exec.Cudnn.ZERO;
import static java.util.Objects.requireNonNull;
import static jcuda.jcudnn.cudnnActivationMode.CUDNN_ACTIVATION_IDENTITY;
import static jcuda.jcudnn.cudnnActivationMode.CUDNN_ACTIVATION_RELU;

import cortado.kernels.Buffer;
import cortado.kernels.DataType;
import cortado.kernels.Layout;
import cortado.kernels.Memory;
import cortado.kernels.Op;
import cortado.kernels.Precision;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.TypeRules;
import cortado.kernels.cuda.exec.Algorithm;
import cortado.kernels.cuda.exec.CudaBackend;
import cortado.kernels.cuda.exec.GpuMemory;
import cortado.kernels.cuda.exec.LaunchPlan;
import cortado.kernels.cuda.exec.Scratch;
import cortado.kernels.cuda.launches.EpilogueLaunches;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import jcuda.Pointer;
import jcuda.jcudnn.JCudnn;
import jcuda.jcudnn.cudnnConvolutionDescriptor;
import jcuda.jcudnn.cudnnFilterDescriptor;
import jcuda.jcudnn.cudnnHandle;
import jcuda.jcudnn.cudnnTensorDescriptor;
import org.jspecify.annotations.Nullable;

/** One convolution as cuDNN sees it. */
final class ConvolutionPasses {
  private static final long MAX_WORKSPACE = 1L << 29;

  /** On a small GPU, a stream's scratch takes no more than one part in this many of the memory. */
  private static final int MEMORY_SHARE = 32;

  /** Which of y, x and w is computed from the other two. */
  enum Pass {
    FORWARD,
    DATA,
    FILTER
  }

  /** In a backward pass, y holds a gradient, and so does x or w. The bias goes to the result. */
  record Problem(Pass pass, Op.Filter filter, Tensor x, Tensor w, Tensor y, @Nullable Tensor bias) {
    Tensor result() {
      return switch (pass) {
        case FORWARD -> y;
        case DATA -> x;
        case FILTER -> w;
      };
    }
  }

  private final LaunchPlan plan;
  private final Problem problem;
  private final Precision precision;
  private final boolean halves;
  private final Layout layout;
  private final boolean flat;
  private final cudnnConvolutionDescriptor geometry;
  private final cudnnTensorDescriptor xShape;
  private final cudnnFilterDescriptor wShape;
  private final cudnnTensorDescriptor yShape;

  ConvolutionPasses(LaunchPlan plan, Problem problem, Precision precision) {
    this.plan = plan;
    this.problem = problem;
    this.precision = precision;
    Op.Filter filter = problem.filter;
    List<Tensor> tensors = List.of(problem.x, problem.w, problem.y);
    boolean last = tensors.stream().allMatch(t -> t.is(Layout.CHANNELS_LAST));
    Algorithm.require(last || tensors.stream().allMatch(t -> t.is(Layout.ROW_MAJOR)), "one layout");
    // The fastest kernels read sixteen bytes at a time, and cuDNN picks them by the shapes alone.
    Algorithm.require(GpuMemory.areAligned(problem.x, problem.w, problem.y), "aligned tensors");
    layout = last ? Layout.CHANNELS_LAST : Layout.ROW_MAJOR;
    halves = precision == Precision.BF16;
    // cuDNN has more algorithms for two dimensions than for three.
    flat = problem.x.dim(2) == 1 && problem.w.dim(2) == 1 && filter.depth().pad() == 0;

    geometry =
        Descriptors.convolution(
            plan, filter.slides().subList(flat ? 1 : 0, 3), filter.groups(), precision);
    xShape = Descriptors.tensor(plan, shape(problem.x), layout, halves);
    wShape = Descriptors.filter(plan, shape(problem.w), layout, halves);
    yShape = Descriptors.tensor(plan, shape(problem.y), layout, halves);
    int[] expected = shape(problem.y).dims();
    int[] dims = new int[expected.length];
    int status =
        JCudnn.cudnnGetConvolutionNdForwardOutputDim(geometry, xShape, wShape, dims.length, dims);
    Algorithm.require(status == 0 && Arrays.equals(dims, expected), "its own output shape");
  }

  /** Runs the pass, with our own kernels for any rounding before it and finishing after it. */
  void run(int algorithm) {
    Tensor result = problem.result();
    DataType type = halves ? DataType.BFLOAT16 : DataType.FLOAT32;
    Tensor product = result.type() == type ? result : plan.temporary(result, type);
    Tensor x = problem.pass == Pass.DATA ? product : plan.converted(problem.x, type);
    Tensor w = problem.pass == Pass.FILTER ? product : plan.converted(problem.w, type);
    Tensor y = problem.pass == Pass.FORWARD ? product : plan.converted(problem.y, type);
    long bytes = workspaceBytes(algorithm);
    Scratch.Area workspace = plan.scratch(bytes);
    requireRoom();
    plan.call(
        (handle, s) ->
            switch (problem.pass) {
              case FORWARD ->
                  JCudnn.cudnnConvolutionForward(
                      handle,
                      ONE,
                      xShape,
                      s.pointer(x),
                      wShape,
                      s.pointer(w),
                      geometry,
                      algorithm,
                      s.pointer(workspace),
                      bytes,
                      ZERO,
                      yShape,
                      s.pointer(y));
              case DATA ->
                  JCudnn.cudnnConvolutionBackwardData(
                      handle,
                      ONE,
                      wShape,
                      s.pointer(w),
                      yShape,
                      s.pointer(y),
                      geometry,
                      algorithm,
                      s.pointer(workspace),
                      bytes,
                      ZERO,
                      xShape,
                      s.pointer(x));
              case FILTER ->
                  JCudnn.cudnnConvolutionBackwardFilter(
                      handle,
                      ONE,
                      xShape,
                      s.pointer(x),
                      yShape,
                      s.pointer(y),
                      geometry,
                      algorithm,
                      s.pointer(workspace),
                      bytes,
                      ZERO,
                      wShape,
                      s.pointer(w));
            });
    EpilogueLaunches.of(plan).launch(plan, product, problem.bias, result);
  }

  /** Lets cuDNN add the bias and the addend, and rectify, within a forward pass on floats. */
  void fused(int algorithm) {
    EpilogueLaunches epilogue = EpilogueLaunches.of(plan);
    Tensor bias = requireNonNull(problem.bias);
    Algorithm.require(
        flat
            && TypeRules.hasOnlyFloats(plan.op())
            && epilogue.gate() == null
            && epilogue.isAlignedWith(bias),
        "a plain finish");
    Algorithm.require(
        !epilogue.rectifies() || fusedKeepsNan(algorithm, bias), "a ReLU that keeps NaN");
    fused(algorithm, bias);
  }

  /**
   * cuDNN picks its fused kernel by the shapes, and may not honour the request to propagate NaN
   * there. A trial with a bias of NaN tells.
   */
  private boolean fusedKeepsNan(int algorithm, Tensor bias) {
    CudaBackend backend = plan.backend();
    try (Memory memory = backend.device().allocate("trial bias", bias.bytes());
        LaunchPlan trial =
            LaunchPlan.write(
                backend,
                plan.op(),
                own -> {
                  Tensor nans = Tensor.of(Buffer.over("trial bias", memory), 0, bias.shape());
                  own.include(new Op.Fill(Float.NaN, nans));
                  new ConvolutionPasses(own, problem, precision).fused(algorithm, nans);
                })) {
      backend.stream(0).scratch.growTo(trial.scratchBytes());
      FloatBuffer first = FloatBuffer.allocate(1);
      try {
        trial.run();
        backend.download(Tensor.of(problem.y.buffer(), problem.y.offset(), Shape.of(1)), first);
      } finally {
        backend.synchronize();
      }
      return Float.isNaN(first.get(0));
    }
  }

  private void fused(int algorithm, Tensor bias) {
    EpilogueLaunches epilogue = EpilogueLaunches.of(plan);
    var biasShape = Descriptors.tensor(plan, Shape.of(1, bias.count(), 1, 1), layout, false);
    var activation =
        Descriptors.activation(
            plan, epilogue.rectifies() ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY);
    long bytes = workspaceBytes(algorithm);
    Scratch.Area workspace = plan.scratch(bytes);
    requireRoom();
    Pointer x = plan.pointer(problem.x);
    Pointer w = plan.pointer(problem.w);
    Pointer y = plan.pointer(problem.y);
    Pointer b = plan.pointer(bias);
    Tensor addend = epilogue.addend();
    Pointer z = addend == null ? y : plan.pointer(addend);
    plan.call(
        (handle, s) ->
            JCudnn.cudnnConvolutionBiasActivationForward(
                handle,
                ONE,
                xShape,
                x,
                wShape,
                w,
                geometry,
                algorithm,
                s.pointer(workspace),
                bytes,
                addend == null ? ZERO : ONE,
                yShape,
                z,
                biasShape,
                b,
                activation,
                yShape,
                y));
  }

  private long workspaceBytes(int algorithm) {
    cudnnHandle handle = plan.backend().stream(0).cudnn();
    long[] bytes = {0};
    int status =
        switch (problem.pass) {
          case FORWARD ->
              JCudnn.cudnnGetConvolutionForwardWorkspaceSize(
                  handle, xShape, wShape, geometry, yShape, algorithm, bytes);
          case DATA ->
              JCudnn.cudnnGetConvolutionBackwardDataWorkspaceSize(
                  handle, wShape, yShape, geometry, xShape, algorithm, bytes);
          case FILTER ->
              JCudnn.cudnnGetConvolutionBackwardFilterWorkspaceSize(
                  handle, xShape, yShape, geometry, wShape, algorithm, bytes);
        };
    Algorithm.require(status == 0, "an algorithm that suits the shapes");
    return bytes[0];
  }

  private void requireRoom() {
    long limit = Math.min(MAX_WORKSPACE, plan.backend().device().totalBytes() / MEMORY_SHARE);
    Algorithm.require(plan.scratchBytes() <= limit, "too large a workspace");
  }

  private Shape shape(Tensor t) {
    return flat ? Shape.of(t.dim(0), t.dim(1), t.dim(3), t.dim(4)) : t.shape();
  }
}
