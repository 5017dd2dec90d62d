package cortado.kernels.cuda.cudnn;

import static jcuda.jcudnn.cudnnConvolutionBwdDataAlgo.CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
import static jcuda.jcudnn.cudnnConvolutionBwdDataAlgo.CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED;
import static jcuda.jcudnn.cudnnConvolutionBwdFilterAlgo.CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;
import static jcuda.jcudnn.cudnnConvolutionBwdFilterAlgo.CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED;
import static jcuda.jcudnn.cudnnConvolutionFwdAlgo.CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
import static jcuda.jcudnn.cudnnConvolutionFwdAlgo.CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
import static jcuda.jcudnn.cudnnConvolutionFwdAlgo.CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Precision;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.TypeRules;
import cortado.kernels.cuda.cudnn.ConvolutionPasses.Pass;
import cortado.kernels.cuda.cudnn.ConvolutionPasses.Problem;
import cortado.kernels.cuda.exec.Algorithm;
import cortado.kernels.cuda.launches.ImageLaunches;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Lists cuDNN's algorithms for convolutions and matrix products. It takes only those that are
 * deterministic and round little, which rules out Fourier transforms and Winograd tiles for 5 by 5.
 */
public final class ConvolutionCalls {

  private ConvolutionCalls() {}

  /** The lowest precision that is allowed comes first. */
  public static List<Algorithm> candidates(Op op, Precision lowest) {
    Problem problem = problem(op);
    if (problem == null) {
      return List.of();
    }
    List<Algorithm> candidates = new ArrayList<>();
    for (Precision precision :
        lowest == Precision.BF16 && TypeRules.hasOnlyFloats(op)
            ? List.of(lowest, Precision.TF32)
            : List.of(lowest)) {
      if (problem.pass() == Pass.FORWARD && problem.bias() != null && precision != Precision.BF16) {
        candidates.add(
            new Algorithm(
                "cuDNN fused " + precision,
                plan ->
                    new ConvolutionPasses(plan, problem, precision)
                        .fused(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM)));
      }
      for (int algorithm : algorithms(problem, precision)) {
        candidates.add(
            new Algorithm(
                "cuDNN " + algorithm + " " + precision,
                plan -> {
                  new ConvolutionPasses(plan, problem, precision).run(algorithm);
                  if (op instanceof Op.ConvolutionWeightGradient gradient) {
                    ImageLaunches.biasGradient(plan, gradient);
                  }
                }));
      }
    }
    return candidates;
  }

  private static List<Integer> algorithms(Problem problem, Precision precision) {
    List<Integer> all =
        switch (problem.pass()) {
          case FORWARD ->
              List.of(
                  CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                  CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
                  CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED);
          case DATA ->
              List.of(
                  CUDNN_CONVOLUTION_BWD_DATA_ALGO_1,
                  CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED);
          case FILTER ->
              List.of(
                  CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1,
                  CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED);
        };
    boolean threeByThree = problem.w().shape().axes(2, 5).equals(Shape.of(1, 3, 3));
    // Winograd's transforms would magnify the rounding of a lower precision.
    return threeByThree && precision == Precision.FP32 ? all : all.subList(0, all.size() - 1);
  }

  private static @Nullable Problem problem(Op op) {
    if (op instanceof Op.Convolution c) {
      return new Problem(Pass.FORWARD, c.filter(), c.x(), c.w(), c.y(), c.bias());
    }
    if (op instanceof Op.ConvolutionDataGradient c) {
      return new Problem(Pass.DATA, c.filter(), c.dx(), c.w(), c.dy(), null);
    }
    if (op instanceof Op.ConvolutionWeightGradient c) {
      return new Problem(Pass.FILTER, c.filter(), c.x(), c.dw(), c.dy(), null);
    }
    return op instanceof Op.MatMul product ? pointwise(product) : null;
  }

  /**
   * On images of one pixel, the three passes are {@code y = x w'}, {@code dx = dy w} and {@code dw
   * = dy' x}, where a prime transposes. None of them transposes both operands.
   */
  private static @Nullable Problem pointwise(Op.MatMul op) {
    Tensor a = op.a();
    Tensor b = op.b();
    Tensor bTransposed = b.permute(1, 0);
    if (a.is(Layout.ROW_MAJOR) && bTransposed.is(Layout.ROW_MAJOR)) {
      return pointwise(Pass.FORWARD, a, bTransposed, op.y(), op.bias());
    }
    if (!b.is(Layout.ROW_MAJOR)) {
      return null;
    }
    return a.is(Layout.ROW_MAJOR)
        ? pointwise(Pass.DATA, op.y(), b, a, op.bias())
        : pointwise(Pass.FILTER, b, op.y(), a.permute(1, 0), op.bias());
  }

  private static Problem pointwise(Pass pass, Tensor x, Tensor w, Tensor y, @Nullable Tensor bias) {
    return new Problem(pass, Op.Filter.POINTWISE, pixels(x), pixels(w), pixels(y), bias);
  }

  private static Tensor pixels(Tensor matrix) {
    return matrix.reshape(matrix.shape().concat(Shape.ones(3)));
  }
}
