package cortado.kernels.cuda.cublas;

import static cortado.kernels.DataType.BFLOAT16;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Precision;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.driver.CublasLt;
import cortado.kernels.cuda.exec.Algorithm;
import cortado.kernels.cuda.exec.GpuMemory;
import cortado.kernels.cuda.exec.LaunchPlan;
import cortado.kernels.cuda.exec.Scratch;
import cortado.kernels.cuda.launches.EpilogueLaunches;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One product on cuBLASLt. Its matrices are column-major, so it is given {@code y' = b' a'}, where
 * a prime transposes. The constants are those of {@code cublasLt.h}, without their prefixes.
 */
public final class MatMulCalls {
  private static final int R_32F = 0;
  private static final int R_16BF = 14;
  private static final int COMPUTE_32F = 68;
  private static final int COMPUTE_32F_FAST_TF32 = 77;
  private static final int DESC_TRANSA = 3;
  private static final int DESC_TRANSB = 4;
  private static final int DESC_EPILOGUE = 7;
  private static final int DESC_BIAS_POINTER = 8;
  private static final int EPILOGUE_BIAS = 4;
  private static final int PREF_MAX_WORKSPACE_BYTES = 1;
  private static final int PREF_REDUCTION_SCHEME_MASK = 3;
  private static final int PREF_MIN_ALIGNMENT_A_BYTES = 5;

  /** Parts of a sum are added as floats, in a pass of their own, which is deterministic. */
  private static final int REDUCTION_SCHEME_COMPUTE_TYPE = 2;

  /** A cublasLtMatmulHeuristicResult_t starts with the algorithm and then its workspace's size. */
  private static final int RESULT_BYTES = 96;

  private static final int ALGORITHM_BYTES = 64;

  /** What NVIDIA recommends for its largest GPUs. */
  private static final long MAX_WORKSPACE = 32 << 20;

  private static final int MAX_ALIGNMENT = 256;
  private static final float[] ONE = {1};
  private static final float[] ZERO = {0};

  private final LaunchPlan plan;
  private final CublasLt library;

  private MatMulCalls(LaunchPlan plan, CublasLt library) {
    this.plan = plan;
    this.library = library;
  }

  public static List<Algorithm> candidates(Op op, Precision lowest) {
    if (!(op instanceof Op.MatMul product)) {
      return List.of();
    }
    int compute = lowest == Precision.FP32 ? COMPUTE_32F : COMPUTE_32F_FAST_TF32;
    return List.of(
        new Algorithm(
            "cuBLASLt " + lowest,
            plan -> {
              var library = plan.backend().device().cublasLt();
              Algorithm.require(library.isPresent(), "cuBLASLt");
              new MatMulCalls(plan, library.get()).multiply(product, compute);
            }));
  }

  /** The library adds a bias and an addend that have the result's type. Its ReLU would drop NaN. */
  private void multiply(Op.MatMul op, int compute) {
    Tensor y = op.y();
    Tensor a = op.a();
    Tensor b = op.b();
    Algorithm.require(
        a.type() == b.type() && (a.type() == BFLOAT16 || y.type() != BFLOAT16), "factors alike");
    EpilogueLaunches epilogue = EpilogueLaunches.of(plan);
    Tensor bias = fusable(op.bias(), y);
    Tensor addend = fusable(epilogue.addend(), y);
    Tensor c = addend == null ? y : addend;

    Pointer description = create("MatmulDesc", a.type() == BFLOAT16 ? COMPUTE_32F : compute, R_32F);
    set("Desc", description, DESC_TRANSA, b.is(Layout.ROW_MAJOR) ? 0 : 1);
    set("Desc", description, DESC_TRANSB, a.is(Layout.ROW_MAJOR) ? 0 : 1);
    if (bias != null) {
      set("Desc", description, DESC_EPILOGUE, EPILOGUE_BIAS);
      setLong("Desc", description, DESC_BIAS_POINTER, plan.address(bias));
    }
    Pointer first = layout(b);
    Pointer second = layout(a);
    Pointer result = layout(y);
    Memory choice = new Memory(RESULT_BYTES);
    plan.resources().add(choice);
    int[] found = {0};
    int status =
        library.status(
            "cublasLtMatmulAlgoGetHeuristic",
            library.handle(),
            description,
            first,
            second,
            result,
            result,
            preference(List.of(b, a, c, y)),
            1,
            choice,
            found);
    Algorithm.require(status == 0 && found[0] == 1, "an algorithm that suits the shapes");

    long bytes = choice.getLong(ALGORITHM_BYTES);
    Scratch.Area workspace = plan.scratch(bytes);
    plan.add(
        stream ->
            library.call(
                "cublasLtMatmul",
                library.handle(),
                description,
                ONE,
                plan.address(b),
                first,
                plan.address(a),
                second,
                addend == null ? ZERO : ONE,
                plan.address(c),
                result,
                plan.address(y),
                result,
                choice,
                stream.scratch.address(workspace),
                bytes,
                stream.address()));
    (addend == null ? epilogue : epilogue.withoutAddend())
        .launch(plan, y, bias == null ? op.bias() : null, y);
  }

  private static @Nullable Tensor fusable(@Nullable Tensor term, Tensor y) {
    return term != null && term.type() == y.type() && GpuMemory.areAligned(term) ? term : null;
  }

  private Pointer layout(Tensor matrix) {
    Tensor stored = matrix.is(Layout.ROW_MAJOR) ? matrix : matrix.transposed();
    long width = stored.dim(1);
    int type = matrix.type() == BFLOAT16 ? R_16BF : R_32F;
    return create("MatrixLayout", type, width, (long) stored.dim(0), width);
  }

  /** Takes the library's A, B, C and D. */
  private Pointer preference(List<Tensor> matrices) {
    Pointer preference = create("MatmulPreference");
    setLong("Preference", preference, PREF_MAX_WORKSPACE_BYTES, MAX_WORKSPACE);
    set("Preference", preference, PREF_REDUCTION_SCHEME_MASK, REDUCTION_SCHEME_COMPUTE_TYPE);
    for (int i = 0; i < matrices.size(); i++) {
      int alignment = (int) Long.lowestOneBit(plan.address(matrices.get(i)) | MAX_ALIGNMENT);
      set("Preference", preference, PREF_MIN_ALIGNMENT_A_BYTES + i, alignment);
    }
    return preference;
  }

  private Pointer create(String kind, Object... arguments) {
    return library.create("cublasLt" + kind, plan.resources(), arguments);
  }

  private void set(String kind, Pointer target, int attribute, int value) {
    library.call(setter(kind), target, attribute, new int[] {value}, (long) Integer.BYTES);
  }

  private void setLong(String kind, Pointer target, int attribute, long value) {
    library.call(setter(kind), target, attribute, new long[] {value}, (long) Long.BYTES);
  }

  private static String setter(String kind) {
    return "cublasLtMatmul" + kind + "SetAttribute";
  }
}
