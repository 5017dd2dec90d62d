package cortado.kernels.cpu.onednn;

import static cortado.kernels.cpu.onednn.Recipe.check;
import static cortado.kernels.cpu.onednn.Recipe.with;
import static org.bytedeco.dnnl.global.dnnl.DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
import static org.bytedeco.dnnl.global.dnnl.DNNL_ARG_SRC_1;
import static org.bytedeco.dnnl.global.dnnl.dnnl_binary_add;
import static org.bytedeco.dnnl.global.dnnl.dnnl_eltwise_abs;
import static org.bytedeco.dnnl.global.dnnl.dnnl_eltwise_hardswish;
import static org.bytedeco.dnnl.global.dnnl.dnnl_post_ops_append_binary;
import static org.bytedeco.dnnl.global.dnnl.dnnl_post_ops_append_eltwise;
import static org.bytedeco.dnnl.global.dnnl.dnnl_post_ops_create;
import static org.bytedeco.dnnl.global.dnnl.dnnl_post_ops_destroy;
import static org.bytedeco.dnnl.global.dnnl.dnnl_primitive_attr_set_post_ops;

import cortado.kernels.Op;
import cortado.kernels.cpu.x86.Declined;
import java.util.function.ToIntBiFunction;
import java.util.stream.Stream;
import org.bytedeco.dnnl.dnnl_memory_desc;
import org.bytedeco.dnnl.dnnl_post_ops;
import org.bytedeco.dnnl.dnnl_primitive_attr;
import org.bytedeco.dnnl.dnnl_primitive_desc;

/**
 * Lets a primitive of oneDNN's take the steps of an {@link Op.FusedEpilogue} as it writes a result
 * of that layout.
 */
record PostOps(Recipe recipe, Op.FusedEpilogue op, dnnl_memory_desc layout) {
  /** Declines if the steps would cost the primitive its fast code. */
  dnnl_primitive_desc plan(ToIntBiFunction<dnnl_primitive_desc, dnnl_primitive_attr> create) {
    if (op.rest().isEmpty()) {
      return recipe.plan(pd -> create.applyAsInt(pd, recipe.attributes()));
    }
    Declined.require(op.gate() == null);
    dnnl_primitive_attr attributes = recipe.newAttributes();
    var steps = new dnnl_post_ops();
    check(dnnl_post_ops_create(steps));
    try {
      if (op.activation() != null) {
        check(dnnl_post_ops_append_eltwise(steps, GeneralRecipes.algorithm(op.activation()), 0, 0));
      }
      if (op.addend() != null) {
        check(dnnl_post_ops_append_binary(steps, dnnl_binary_add, layout));
      }
      if (op.rectifies()) {
        // oneDNN's ReLU turns NaN into 0. Its hard swish is x clamp(a x, 0, 1), which for the
        // largest a is a ReLU that keeps NaN. The absolute value then takes the sign off -0.
        check(dnnl_post_ops_append_eltwise(steps, dnnl_eltwise_hardswish, Float.MAX_VALUE, 0));
        check(dnnl_post_ops_append_eltwise(steps, dnnl_eltwise_abs, 0, 0));
      }
      check(dnnl_primitive_attr_set_post_ops(attributes, steps));
    } finally {
      check(dnnl_post_ops_destroy(steps));
    }
    return recipe.fastPlan(pd -> create.applyAsInt(pd, attributes));
  }

  void execute(dnnl_primitive_desc plan, Recipe.Argument... arguments) {
    int step = op.activation() == null ? 1 : 2;
    Recipe.Argument addend =
        with(step * DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE | DNNL_ARG_SRC_1, op.addend());
    recipe.execute(
        plan,
        Stream.concat(Stream.of(arguments), Stream.of(addend)).toArray(Recipe.Argument[]::new));
  }
}
