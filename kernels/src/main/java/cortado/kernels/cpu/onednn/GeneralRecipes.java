package cortado.kernels.cpu.onednn;

import static cortado.kernels.cpu.onednn.Recipe.with;
import static cortado.kernels.cpu.x86.Declined.require;
import static org.bytedeco.dnnl.global.dnnl.*;
import static org.bytedeco.dnnl.global.dnnl.dnnl_bf16;
import static org.bytedeco.dnnl.global.dnnl.dnnl_eltwise_swish;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.kernels.Walk;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.bytedeco.dnnl.*;

/** Copies, element-wise functions and matrix products on oneDNN. */
public final class GeneralRecipes {
  private GeneralRecipes() {}

  public static void copy(Recipe recipe, Op.Copy op) {
    copy(recipe, op.x(), Location.of(op.x()), op.y(), Location.of(op.y()));
  }

  /** The tensors give only their shapes and strides. */
  public static void copy(Recipe recipe, Tensor x, Location source, Tensor y, Location target) {
    Walk walk = Walk.over(y, x);
    long[] dims = axes(walk, walk::dim);
    long[] from = axes(walk, axis -> walk.stride(1, axis));
    require(Arrays.stream(from).allMatch(stride -> stride > 0));
    recipe.reorder(
        recipe.strided(dims, from), with(DNNL_ARG_FROM, source),
        recipe.strided(dims, axes(walk, axis -> walk.stride(0, axis))), with(DNNL_ARG_TO, target));
  }

  /** Each of the two parts has threads of its own. */
  public static void scatter(Recipe recipe, Op.ScatterRows op) {
    recipe.include(new Op.Fill(0, op.y()));
    recipe.include(new Op.AddRows(op.x(), op.indices(), op.y()));
  }

  public static void unary(Recipe recipe, Op.Unary op) {
    require(op.y().isDense() && op.x().isLaidOutLike(op.y()));
    // Without a slope, oneDNN's rectifier turns NaN into 0.
    UnaryFunction.Kind kind = op.f().kind();
    require(
        kind != UnaryFunction.Kind.RELU
            && (kind != UnaryFunction.Kind.LEAKY_RELU || op.f().a() != 0));
    recipe.execute(
        unaryPlan(recipe, op.f(), recipe.dense(Layout.ROW_MAJOR, op.y().count())),
        with(DNNL_ARG_SRC, op.x()),
        with(DNNL_ARG_DST, op.y()));
  }

  public static void unaryGradient(Recipe recipe, Op.UnaryGradient op) {
    require(
        op.dx().isDense() && op.dy().isLaidOutLike(op.dx()) && op.saved().isLaidOutLike(op.dx()));
    UnaryFunction f = op.f();
    dnnl_memory_desc flat = recipe.dense(Layout.ROW_MAJOR, op.dx().count());
    dnnl_primitive_desc forward = unaryPlan(recipe, f, flat);
    recipe.execute(
        recipe.fastPlan(
            pd ->
                dnnl_eltwise_backward_primitive_desc_create(
                    pd,
                    recipe.engine(),
                    algorithm(f),
                    flat,
                    flat,
                    flat,
                    f.a(),
                    f.b(),
                    forward,
                    recipe.attributes())),
        with(f.kind().derivesFromOutput() ? DNNL_ARG_DST : DNNL_ARG_SRC, op.saved()),
        with(DNNL_ARG_DIFF_DST, op.dy()),
        with(DNNL_ARG_DIFF_SRC, op.dx()));
  }

  /** oneDNN broadcasts only its second operand, by giving it axes of extent 1. */
  public static void binary(Recipe recipe, Op.Binary op) {
    require(op.y().isDense() && op.a().isLaidOutLike(op.y()));
    Walk walk = Walk.over(op.y(), op.b());
    long[] repeated = axes(walk, axis -> walk.stride(1, axis) == 0 ? 1 : walk.dim(axis));
    long stride = 1;
    for (int axis = walk.rank() - 1; axis >= 0; axis--) {
      require(repeated[axis] == 1 || walk.stride(1, axis) == stride);
      stride *= repeated[axis];
    }
    dnnl_memory_desc full = recipe.dense(Layout.ROW_MAJOR, axes(walk, walk::dim));
    dnnl_memory_desc second = recipe.dense(Layout.ROW_MAJOR, repeated);
    int algorithm =
        switch (op.f()) {
          case ADD -> dnnl_binary_add;
          case SUBTRACT -> dnnl_binary_sub;
          case MULTIPLY -> dnnl_binary_mul;
          case DIVIDE -> dnnl_binary_div;
          default -> dnnl_alg_kind_undef;
        };
    require(algorithm != dnnl_alg_kind_undef);
    recipe.execute(
        recipe.fastPlan(
            pd ->
                dnnl_binary_primitive_desc_create(
                    pd, recipe.engine(), algorithm, full, second, full, recipe.attributes())),
        with(DNNL_ARG_SRC_0, op.a()),
        with(DNNL_ARG_SRC_1, op.b()),
        with(DNNL_ARG_DST, op.y()));
  }

  public static void matMul(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole) {
    dnnl_memory_desc bias =
        op.bias() == null ? null : recipe.dense(Layout.ROW_MAJOR, 1, op.y().dim(1));
    boolean fixed = op.b().buffer().constants() != null;
    dnnl_memory_desc plain = matrix(recipe, op.b());
    dnnl_memory_desc b = fixed ? recipe.anyLayout(op.b().dim(0), op.b().dim(1)) : plain;
    dnnl_memory_desc y = matrix(recipe, op.y());
    var after = new PostOps(recipe, whole, y);
    dnnl_primitive_desc plan =
        after.plan(
            (pd, attributes) ->
                dnnl_matmul_primitive_desc_create(
                    pd, recipe.engine(), matrix(recipe, op.a()), b, bias, y, attributes));
    after.execute(
        plan,
        with(DNNL_ARG_SRC, op.a()),
        fixed ? recipe.packed(plan, op.b(), plain) : with(DNNL_ARG_WEIGHTS, op.b()),
        with(DNNL_ARG_BIAS, op.bias()),
        with(DNNL_ARG_DST, op.y()));
  }

  /** Rounds both factors to bfloat16 first, and constant ones only once. */
  public static void matMulInBfloat16(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole) {
    require(Routine.HAS_BFLOAT16);
    dnnl_memory_desc bias =
        op.bias() == null ? null : recipe.dense(Layout.ROW_MAJOR, 1, op.y().dim(1));
    dnnl_memory_desc a = recipe.dense(Layout.ROW_MAJOR, dims(op.a()), dnnl_bf16);
    dnnl_memory_desc b = recipe.anyLayout(dims(op.b()), dnnl_bf16);
    dnnl_memory_desc y = matrix(recipe, op.y());
    var after = new PostOps(recipe, whole, y);
    dnnl_primitive_desc plan =
        after.plan(
            (pd, attributes) ->
                dnnl_matmul_primitive_desc_create(pd, recipe.engine(), a, b, bias, y, attributes));
    Location rounded = recipe.scratch(Recipe.floatsIn(a));
    recipe.reorder(
        matrix(recipe, op.a()), with(DNNL_ARG_FROM, op.a()), a, with(DNNL_ARG_TO, rounded));
    after.execute(
        plan,
        with(DNNL_ARG_SRC, rounded),
        recipe.packed(plan, op.b(), matrix(recipe, op.b())),
        with(DNNL_ARG_BIAS, op.bias()),
        with(DNNL_ARG_DST, op.y()));
  }

  private static long[] dims(Tensor matrix) {
    return new long[] {matrix.dim(0), matrix.dim(1)};
  }

  private static dnnl_memory_desc matrix(Recipe recipe, Tensor t) {
    long[] strides = t.is(Layout.ROW_MAJOR) ? new long[] {t.dim(1), 1} : new long[] {1, t.dim(0)};
    return recipe.strided(dims(t), strides);
  }

  private static dnnl_primitive_desc unaryPlan(
      Recipe recipe, UnaryFunction f, dnnl_memory_desc flat) {
    int algorithm = algorithm(f);
    require(algorithm != dnnl_alg_kind_undef);
    return recipe.fastPlan(
        pd ->
            dnnl_eltwise_forward_primitive_desc_create(
                pd,
                recipe.engine(),
                dnnl_forward_training,
                algorithm,
                flat,
                flat,
                f.a(),
                f.b(),
                recipe.attributes()));
  }

  static int algorithm(UnaryFunction f) {
    return switch (f.kind()) {
      case AFFINE -> dnnl_eltwise_linear;
      case RELU -> dnnl_eltwise_relu_use_dst_for_bwd;
      case LEAKY_RELU -> dnnl_eltwise_relu;
      case SIGMOID -> dnnl_eltwise_logistic_use_dst_for_bwd;
      case TANH -> dnnl_eltwise_tanh_use_dst_for_bwd;
      case ABS -> dnnl_eltwise_abs;
      case GELU -> dnnl_eltwise_gelu_erf;
      case GELU_TANH -> dnnl_eltwise_gelu_tanh;
      case ELU -> dnnl_eltwise_elu;
      case SWISH -> dnnl_eltwise_swish;
      default -> dnnl_alg_kind_undef;
    };
  }

  private static long[] axes(Walk walk, IntUnaryOperator ofAxis) {
    return IntStream.range(0, walk.rank()).map(ofAxis).asLongStream().toArray();
  }
}
