package cortado.runtime.format.caffe.layers;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.exec.Rig;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.Port;
import cortado.runtime.layout.Parameter;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * One layer on small inputs. Checking it compares the gradient of every input and parameter element
 * with a central difference of a random weighting of the outputs.
 */
record GradientCheck(String type, String options, List<Feed> bottoms, int tops, boolean onTokens) {
  private static final float STEP = 0x1p-8f;

  /** A bottom's values. Only the differentiable ones are nudged. */
  record Feed(Blob blob, boolean differentiable) {}

  static GradientCheck of(String type, String options, Feed... bottoms) {
    return new GradientCheck(type, options, List.of(bottoms), 1, false);
  }

  GradientCheck withTops(int count) {
    return new GradientCheck(type, options, bottoms, count, onTokens);
  }

  /** Checks a layer whose bottom is seven tokens: rows of 3, 0, 1 and 2, and one of padding. */
  static GradientCheck ofTokens(String type, String options, Feed tokens) {
    return new GradientCheck(type, options, List.of(tokens), 1, true);
  }

  /** Returns all that is fed for a packed input whose rows have those lengths. */
  static Map<String, Blob> packed(String input, Blob tokens, int... lengths) {
    return Map.of(
        input,
        tokens,
        Port.offsetsOf(input),
        Rig.blob(row -> IntStream.of(lengths).limit(row).sum(), lengths.length + 1),
        Port.longestOf(input),
        Rig.blob(i -> 0, IntStream.of(lengths).max().orElseThrow() + 1, 0));
  }

  /**
   * Distinct values within 2 of 0, too far from 0, from 1 and from each other for a step to cross a
   * kink.
   */
  static Feed real(int... dims) {
    return real(0, dims);
  }

  /** Feeds of different variants, from 0 to 2, also stay apart from each other. */
  static Feed real(double variant, int[] dims) {
    List<Integer> slots =
        IntStream.range(0, Math.max(Shape.of(dims).count(), 80))
            .boxed()
            .collect(Collectors.toList());
    Collections.shuffle(slots, new Random(Arrays.hashCode(dims) + (long) variant));
    return new Feed(
        Rig.blob(i -> (slots.get(i) - slots.size() / 2.0 + (variant + 1) / 4) / 20, dims), true);
  }

  static Feed given(IntToDoubleFunction valueAt, int... dims) {
    return new Feed(Rig.blob(valueAt, dims), false);
  }

  static Feed labels(int classes, int... dims) {
    return given(i -> (i * i + i / 2) % classes, dims);
  }

  void run(String device) {
    Map<String, Blob> inputs = seeded(feeds());
    List<String> outputs = outputs();
    try (Rig rig = Rig.training(device, net(), inputs)) {
      float[] weights = setWeights(rig);
      float[] gradients = rig.gradients();
      Map<String, Blob> inputGradients = rig.net.inputGradients();
      DoubleSupplier objective =
          () ->
              rig.forward()
                  + outputs.stream()
                      .mapToDouble(top -> dot(rig.output(top), inputs.get("seed/" + top)))
                      .sum();
      for (Parameter p : rig.blueprint.parameters().distinct()) {
        for (int i = p.offset(); p.isLearned() && i < p.end(); i++) {
          compare(
              "parameter " + p.owner() + "[" + (i - p.offset()) + "]",
              gradients[i],
              weights,
              i,
              () -> rig.setWeights(weights),
              objective);
        }
      }
      for (int b = 0; b < bottoms.size(); b++) {
        String name = "x" + b;
        assertThat(inputGradients.containsKey(name))
            .as("%s gives bottom %d a gradient", this, b)
            .isEqualTo(bottoms.get(b).differentiable);
        Blob x = new Blob(inputs.get(name).shape(), inputs.get(name).values().clone());
        for (int i = 0; bottoms.get(b).differentiable && i < x.values().length; i++) {
          compare(
              "bottom " + b + "[" + i + "]",
              inputGradients.get(name).values()[i],
              x.values(),
              i,
              () -> rig.load(name, x),
              objective);
        }
      }
    }
  }

  /** Whether it has a first bottom that takes a gradient. */
  boolean isDifferentiable() {
    return !bottoms.isEmpty() && bottoms.get(0).differentiable;
  }

  /**
   * Puts a NaN in turn into some elements of the first bottom that the loss or an output depends
   * on. Each time an output must hold NaN, or the loss must be refused.
   */
  void runWithNan(String device) {
    Map<String, Blob> inputs = seeded(feeds());
    try (Rig rig = Rig.training(device, net(), inputs)) {
      setWeights(rig);
      rig.gradients();
      float[] gradient = rig.net.inputGradients().get("x0").values();
      Blob x = inputs.get("x0");
      int[] used = IntStream.range(0, gradient.length).filter(i -> gradient[i] != 0).toArray();
      for (int k = 0; k < used.length; k += 1 + used.length / 8) {
        int at = used[k];
        rig.load("x0", Rig.blob(i -> i == at ? Double.NaN : x.values()[i], x.shape().dims()));
        Throwable refusal = catchThrowable(rig::forward);
        if (refusal != null) {
          assertThat(refusal).hasMessageContaining("the loss of layer \"y0\" is NaN");
        } else {
          assertThat(outputs().stream().mapToDouble(top -> dot(rig.output(top), rig.output(top))))
              .as("%s with NaN at %d", this, at)
              .anyMatch(sum -> Double.isNaN(sum));
        }
      }
    }
  }

  /** Whether the planner finds that the layer has rows, and could share them among workers. */
  boolean keepsRowsApart() {
    Graph graph = Rig.graph(net(), Phase.TRAIN);
    var blueprint = new Blueprint(graph, Goal.inference(graph.outputs()));
    return tops > 0
        && !onTokens
        && !bottoms.isEmpty()
        && catchThrowable(blueprint::requireSplittableBatch) == null;
  }

  /**
   * Runs both passes on the first rows alone. Outputs that the planner would score row by row must
   * stay as they were in the whole batch, and no rows must give no gradient.
   */
  void runOnFirstRows(String device, int rows) {
    try (Rig whole = Rig.training(device, net(), feeds())) {
      setWeights(whole);
      whole.forward();
      Map<String, Blob> few = feeds();
      few.replaceAll((name, blob) -> firstRows(blob, whole.blueprint.rowAxis(name), rows));
      try (Rig part = Rig.training(device, net(), seeded(few))) {
        setWeights(part);
        assertThat(learned(part, part.gradients()))
            .allMatch(gradient -> rows == 0 ? gradient == 0 : Float.isFinite(gradient));
        if (type.equals("Filter")
            || catchThrowable(whole.blueprint::requireRowByRowOutputs) != null) {
          return;
        }
        for (String top : outputs()) {
          Blob expected =
              firstRows(
                  whole.output(top), whole.blueprint.rowAxis(whole.graph.blobs().get(top)), rows);
          assertThat(part.output(top).shape()).isEqualTo(expected.shape());
          assertThat(part.output(top).values()).containsExactly(expected.values(), within(1e-5f));
        }
      }
    }
  }

  private static List<Float> learned(Rig rig, float[] flat) {
    return rig.blueprint.parameters().distinct().stream()
        .filter(Parameter::isLearned)
        .flatMap(p -> IntStream.range(p.offset(), p.end()).mapToObj(i -> flat[i]))
        .toList();
  }

  private static Blob firstRows(Blob blob, int axis, int rows) {
    return blob.shape().rank() == 0 ? blob : Rig.rows(blob, axis, 0, rows);
  }

  private Map<String, Blob> feeds() {
    Map<String, Blob> inputs = new LinkedHashMap<>();
    bottoms.forEach(feed -> inputs.put("x" + inputs.size(), feed.blob));
    if (onTokens) {
      inputs.putAll(packed("x0", bottoms.get(0).blob, 3, 0, 1, 2));
    }
    return inputs;
  }

  private List<String> outputs() {
    return IntStream.range(0, tops).mapToObj(i -> "y" + i).toList();
  }

  private String net() {
    StringBuilder net = new StringBuilder("force_backward: true\n");
    List<String> names = List.copyOf(feeds().keySet()).subList(0, bottoms.size());
    for (int i = 0; i < names.size(); i++) {
      String input = Rig.input(names.get(i), bottoms.get(i).blob.shape().dims());
      net.append(onTokens ? input.replace("'Input'", "'SequenceInput'") : input);
    }
    return net + Rig.layer(type, String.join(" ", names), String.join(" ", outputs()), options);
  }

  /** Returns the inputs with a random gradient for each output. */
  private Map<String, Blob> seeded(Map<String, Blob> feeds) {
    Map<String, Blob> inputs = new LinkedHashMap<>(feeds);
    try (Rig probe = Rig.training("portable", net(), feeds)) {
      probe.forward();
      for (String top : outputs()) {
        inputs.put("seed/" + top, Rig.gaussian(top.hashCode(), probe.output(top).shape().dims()));
      }
    }
    return inputs;
  }

  private static float[] setWeights(Rig rig) {
    float[] weights = Rig.blob(i -> Math.sin(1 + i * i) / 2, rig.weights().length).values();
    for (Parameter p : rig.blueprint.parameters().distinct()) {
      for (int i = p.offset(); !p.isLearned() && i < p.end(); i++) {
        weights[i] = 1 + Math.abs(weights[i]);
      }
    }
    rig.setWeights(weights);
    return weights;
  }

  private void compare(
      String element,
      float computed,
      float[] values,
      int index,
      Runnable store,
      DoubleSupplier objective) {
    float original = values[index];
    double difference = 0;
    for (int sign : new int[] {1, -1, 0}) {
      values[index] = original + sign * STEP;
      store.run();
      difference += sign == 0 ? 0 : sign * objective.getAsDouble();
    }
    double estimate = difference / (2 * STEP);
    assertThat((double) computed)
        .as("%s: %s", this, element)
        .isCloseTo(estimate, within(2e-3 * Math.max(1, Math.abs(estimate))));
  }

  private static double dot(Blob a, Blob b) {
    return IntStream.range(0, a.values().length)
        .mapToDouble(i -> (double) a.values()[i] * b.values()[i])
        .sum();
  }

  @Override
  public String toString() {
    return type
        + " "
        + options
        + bottoms.stream()
            .map(feed -> feed.blob.shape().toString())
            .collect(joining(" ", " on ", ""));
  }
}
