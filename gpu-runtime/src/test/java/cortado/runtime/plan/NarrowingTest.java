package cortado.runtime.plan;

import static cortado.kernels.DataType.BFLOAT16;
import static cortado.runtime.exec.Rig.dense;
import static cortado.runtime.exec.Rig.gaussian;
import static cortado.runtime.exec.Rig.input;
import static cortado.runtime.exec.Rig.layer;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Bfloat16Operands;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Tensor;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Step;
import cortado.runtime.exec.Rig;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Activations between products become bfloat16, and nothing else does. */
class NarrowingTest {
  private static final String BODY =
      input("x", 8, 16)
          + dense("x", "a", 24)
          + layer("TanH", "a", "t", "")
          + dense("t", "b", 24)
          + layer("Eltwise", "t b", "sum", "")
          + dense("sum", "y", 8);
  private static final String NET =
      BODY + input("label", 8, 8) + layer("EuclideanLoss", "y label", "loss", "");
  private static final Map<String, Blob> INPUTS =
      Map.of("x", gaussian(1, 8, 16), "label", gaussian(2, 8, 8));

  @Test
  void theLossSeesFloatsAndEachWeightIsRoundedOnce() {
    List<Step> steps = plan(Rig.trainPhase(NET), false).steps();
    assertThat(
            steps.stream()
                .filter(step -> step.op() instanceof Op.Unary && step.layer().equals("t")))
        .singleElement()
        .satisfies(
            step -> assertThat(Operands.of(step.op()).all()).allMatch(t -> t.type() == BFLOAT16));
    assertThat(steps.stream().filter(step -> step.layer().equals("loss")))
        .isNotEmpty()
        .allSatisfy(
            step -> assertThat(Operands.of(step.op()).read()).noneMatch(t -> t.type() == BFLOAT16));
    assertThat(roundedBuffers(steps).stream().filter("weights"::equals)).hasSize(3);
  }

  @Test
  void fixedWeightsAreRoundedOutsideTheProgram() {
    Graph graph = Rig.graph(BODY, Phase.TEST);
    Goal goal = Goal.inference(List.of(graph.last()));
    Plan plan = plan(new Blueprint(graph, goal, Blueprint.declaredShapes(graph, goal)), true);
    assertThat(roundedBuffers(plan.hoisted)).containsExactly("weights", "weights", "weights");
    assertThat(roundedBuffers(plan.steps())).containsExactly("x");
    assertThat(plan.outputs.values()).noneMatch(t -> t.type() == BFLOAT16);
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void gradientsStayNearThoseInFloats(String device) {
    try (Rig exact = Rig.training("portable", NET, INPUTS);
        Rig rounded = new Rig(device, exact.blueprint.withPrecision("bf16"), INPUTS)) {
      float[] expected = exact.gradients();
      double error =
          Rig.distance(rounded.gradients(), expected)
              / Rig.distance(new float[expected.length], expected);
      assertThat(error).isBetween(device.equals("cuda") ? 1e-4 : 0.0, 2e-2);
    }
  }

  private static Plan plan(Blueprint blueprint, boolean fixedWeights) {
    var traits =
        new BackendTraits(
            Layout.ROW_MAJOR, Layout.ROW_MAJOR, fixedWeights, false, NarrowingTest::offer);
    return PlanCompiler.optimised(
        blueprint, new Planner.Request(blueprint.goal(), blueprint.inputs(), Map.of(), traits));
  }

  /** That of a backend which takes either type everywhere. */
  private static Bfloat16Operands offer(Step step) {
    Op op = step.op() instanceof Op.FusedEpilogue finished ? finished.first() : step.op();
    Bfloat16Operands all =
        Bfloat16Operands.NONE.allowing(Operands.of(step.op()).all().toArray(Tensor[]::new));
    return op instanceof Op.MatMul product ? all.wanting(product.a(), product.b()) : all;
  }

  private static List<String> roundedBuffers(List<Step> steps) {
    return steps.stream()
        .map(Step::op)
        .filter(Op.Cast.class::isInstance)
        .map(op -> ((Op.Cast) op).x().buffer().name())
        .toList();
  }
}
