package cortado.kernels.cuda;

import static cortado.kernels.cuda.Cudnn.ONE;
import static cortado.kernels.cuda.Cudnn.ZERO;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import jcuda.Pointer;
import jcuda.jcudnn.JCudnn;
import jcuda.jcudnn.cudnnConvolutionBwdDataAlgoPerf;
import jcuda.jcudnn.cudnnConvolutionBwdFilterAlgoPerf;
import jcuda.jcudnn.cudnnConvolutionDescriptor;
import jcuda.jcudnn.cudnnConvolutionFwdAlgoPerf;
import jcuda.jcudnn.cudnnFilterDescriptor;
import jcuda.jcudnn.cudnnHandle;
import jcuda.jcudnn.cudnnTensorDescriptor;

/** One convolution as cuDNN sees it. In a backward pass, x, w or y holds that tensor's gradient. */
final class ConvolutionPasses {
  /** More than cuDNN has for any pass, even with each listed once for each math type. */
  private static final int CANDIDATES = 16;

  private final Plan plan;
  private final cudnnHandle handle;
  private final cudnnConvolutionDescriptor geometry;
  private final cudnnTensorDescriptor xShape;
  private final cudnnFilterDescriptor wShape;
  private final cudnnTensorDescriptor yShape;
  private final Pointer x;
  private final Pointer w;
  private final Pointer y;

  ConvolutionPasses(Plan plan, Op.Filter filter, Tensor x, Tensor w, Tensor y) {
    // For channels-last images, the deterministic algorithms want channels-last weights as well.
    Cudnn.require(Stream.of(x, w, y).allMatch(t -> t.is(Layout.ROW_MAJOR)), "row-major tensors");
    // cuDNN has more algorithms for two dimensions than for three.
    boolean flat = x.dim(2) == 1 && w.dim(2) == 1 && filter.depth().pad() == 0;
    List<Slide> slides = List.of(filter.depth(), filter.height(), filter.width());
    this.plan = plan;
    handle = plan.backend().cudnn();
    geometry = Descriptors.convolution(plan, slides.subList(flat ? 1 : 0, 3), filter.groups());
    xShape = Descriptors.tensor(plan, shape(x, flat));
    wShape = Descriptors.filter(plan, shape(w, flat));
    yShape = Descriptors.tensor(plan, shape(y, flat));
    this.x = plan.pointer(x);
    this.w = plan.pointer(w);
    this.y = plan.pointer(y);

    int[] expected = shape(y, flat).dims();
    int[] dims = new int[expected.length];
    int status =
        JCudnn.cudnnGetConvolutionNdForwardOutputDim(geometry, xShape, wShape, dims.length, dims);
    Cudnn.require(status == 0 && Arrays.equals(dims, expected), "its own output shape");
  }

  void forward() {
    var found = new cudnnConvolutionFwdAlgoPerf[CANDIDATES];
    Algorithm chosen =
        Algorithm.choose(
            plan,
            count ->
                JCudnn.cudnnGetConvolutionForwardAlgorithm_v7(
                    handle, xShape, wShape, geometry, yShape, CANDIDATES, count, found),
            i -> new Algorithm.Candidate(found[i].algo, found[i].status, found[i].determinism),
            (id, bytes) ->
                JCudnn.cudnnGetConvolutionForwardWorkspaceSize(
                    handle, xShape, wShape, geometry, yShape, id, bytes));
    plan.call(
        () ->
            JCudnn.cudnnConvolutionForward(
                handle,
                ONE,
                xShape,
                x,
                wShape,
                w,
                geometry,
                chosen.id(),
                chosen.workspace().pointer(),
                chosen.bytes(),
                ZERO,
                yShape,
                y));
  }

  void backwardData() {
    var found = new cudnnConvolutionBwdDataAlgoPerf[CANDIDATES];
    Algorithm chosen =
        Algorithm.choose(
            plan,
            count ->
                JCudnn.cudnnGetConvolutionBackwardDataAlgorithm_v7(
                    handle, wShape, yShape, geometry, xShape, CANDIDATES, count, found),
            i -> new Algorithm.Candidate(found[i].algo, found[i].status, found[i].determinism),
            (id, bytes) ->
                JCudnn.cudnnGetConvolutionBackwardDataWorkspaceSize(
                    handle, wShape, yShape, geometry, xShape, id, bytes));
    plan.call(
        () ->
            JCudnn.cudnnConvolutionBackwardData(
                handle,
                ONE,
                wShape,
                w,
                yShape,
                y,
                geometry,
                chosen.id(),
                chosen.workspace().pointer(),
                chosen.bytes(),
                ZERO,
                xShape,
                x));
  }

  void backwardFilter() {
    var found = new cudnnConvolutionBwdFilterAlgoPerf[CANDIDATES];
    Algorithm chosen =
        Algorithm.choose(
            plan,
            count ->
                JCudnn.cudnnGetConvolutionBackwardFilterAlgorithm_v7(
                    handle, xShape, yShape, geometry, wShape, CANDIDATES, count, found),
            i -> new Algorithm.Candidate(found[i].algo, found[i].status, found[i].determinism),
            (id, bytes) ->
                JCudnn.cudnnGetConvolutionBackwardFilterWorkspaceSize(
                    handle, xShape, yShape, geometry, wShape, id, bytes));
    plan.call(
        () ->
            JCudnn.cudnnConvolutionBackwardFilter(
                handle,
                ONE,
                xShape,
                x,
                yShape,
                y,
                geometry,
                chosen.id(),
                chosen.workspace().pointer(),
                chosen.bytes(),
                ZERO,
                wShape,
                w));
  }

  private static Shape shape(Tensor t, boolean flat) {
    return flat ? Shape.of(t.dim(0), t.dim(1), t.dim(3), t.dim(4)) : t.shape();
  }
}
