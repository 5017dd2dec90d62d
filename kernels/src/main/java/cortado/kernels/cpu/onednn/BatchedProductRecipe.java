package cortado.kernels.cpu.onednn;

import static cortado.kernels.cpu.onednn.Recipe.with;
import static org.bytedeco.dnnl.global.dnnl.DNNL_ARG_DST;
import static org.bytedeco.dnnl.global.dnnl.DNNL_ARG_SRC;
import static org.bytedeco.dnnl.global.dnnl.DNNL_ARG_WEIGHTS;
import static org.bytedeco.dnnl.global.dnnl.dnnl_matmul_primitive_desc_create;

import cortado.kernels.Buffer;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.x86.Location;
import java.util.stream.IntStream;
import org.bytedeco.dnnl.dnnl_memory_desc;

/**
 * Batched products on oneDNN. Its fast code wants the matrices dense and one after another, so any
 * others pass through scratch memory.
 */
public final class BatchedProductRecipe {
  private BatchedProductRecipe() {}

  public static void write(Recipe recipe, Op.BatchedMatMul op) {
    Factor a = factor(recipe, op.a());
    Factor b = factor(recipe, op.b());
    Tensor y = op.y();
    boolean direct = y.is(Layout.ROW_MAJOR);
    Location result = direct ? Location.of(y) : recipe.scratch(y.count());
    dnnl_memory_desc layout = layout(recipe, y, false);
    recipe.execute(
        recipe.fastPlan(
            pd ->
                dnnl_matmul_primitive_desc_create(
                    pd, recipe.engine(), a.layout, b.layout, null, layout, recipe.attributes())),
        with(DNNL_ARG_SRC, a.place),
        with(DNNL_ARG_WEIGHTS, b.place),
        with(DNNL_ARG_DST, result));
    if (!direct) {
      GeneralRecipes.copy(recipe, rowMajor(y), result, y, Location.of(y));
    }
  }

  /** A copy keeps the matrices' own order of axes, which makes it cheap. */
  private static Factor factor(Recipe recipe, Tensor matrices) {
    int down = matrices.rank() - 2;
    Tensor distinct = matrices;
    for (int axis = 0; axis < down; axis++) {
      distinct = matrices.stride(axis) == 0 ? distinct.slice(axis, 0, 1) : distinct;
    }
    boolean transposed = matrices.stride(down) == 1 && matrices.stride(down + 1) > 1;
    Tensor stored = transposed ? distinct.transposed() : distinct;
    Location place = Location.of(stored);
    if (!stored.is(Layout.ROW_MAJOR)) {
      place = recipe.scratch(stored.count());
      GeneralRecipes.copy(recipe, stored, Location.of(stored), rowMajor(stored), place);
    }
    return new Factor(layout(recipe, distinct, transposed), place);
  }

  private static dnnl_memory_desc layout(Recipe recipe, Tensor t, boolean transposed) {
    int rank = t.rank();
    long[] dims = IntStream.of(t.shape().dims()).asLongStream().toArray();
    long[] strides = Layout.ROW_MAJOR.strides(dims);
    if (transposed) {
      strides[rank - 2] = 1;
      strides[rank - 1] = t.dim(rank - 2);
    }
    return recipe.strided(dims, strides);
  }

  private static Tensor rowMajor(Tensor t) {
    return Tensor.of(new Buffer("dense matrices"), 0, t.shape());
  }

  private record Factor(dnnl_memory_desc layout, Location place) {}
}
