package cortado.runtime.cli;

import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.format.huggingface.blocks.TextEmbeddings;
import cortado.runtime.format.huggingface.blocks.TokenInput;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Port;
import cortado.runtime.graph.Role;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.Report;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.program.Net;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Makes up the weights and the inputs that a net is timed on. */
final class RandomData {
  private RandomData() {}

  /**
   * Products with zeros are skipped, so a net that passes on only zeros would seem far faster than
   * it is with trained weights. Weights that the fillers leave at 0 are therefore drawn, and an
   * untrained BatchNorm gets a variance of 1, without which its results overflow.
   */
  static float[] weights(Workload work) {
    Blueprint blueprint = work.blueprint();
    float[] flat = blueprint.parameters().initial(work.weights(), 0);

    var random = new SplittableRandom(0);
    for (Parameter p : blueprint.parameters().distinct()) {
      if (p.shape().rank() > 1
          && IntStream.range(p.offset(), p.end()).allMatch(i -> flat[i] == 0)) {
        float[] drawn = new Initializer.Xavier().fill(p.shape(), random);
        System.arraycopy(drawn, 0, flat, p.offset(), drawn.length);
      }
    }
    Map<String, List<Parameter>> layers = blueprint.parameters().layers();
    blueprint.graph().nodes().stream()
        .filter(node -> node.role() == Role.BATCH_NORM)
        .filter(node -> !work.weights().layers().containsKey(node.name()))
        .flatMap(node -> layers.getOrDefault(node.name(), List.of()).stream().skip(1))
        .forEach(p -> Arrays.fill(flat, p.offset(), p.end(), 1));
    return flat;
  }

  /**
   * An input that a layer takes as labels or indices gets whole numbers that every such layer
   * allows.
   */
  static void loadInputs(Net net, Blueprint blueprint) {
    var random = new SplittableRandom(0);
    int limit = blueprint.report().faults().stream().mapToInt(Report.Fault::limit).min().orElse(2);
    Set<String> whole = new HashSet<>();
    for (Node node : blueprint.graph().nodes()) {
      for (int i = 0; i < node.inputs().size(); i++) {
        if (node.isMeasure()
            ? i > 0
            : node.layer().propagation(i) == Layer.Propagation.NEVER
                || (i == 0 && node.role() == Role.EMBEDDING)) {
          blueprint
              .graph()
              .ancestry(List.of(node.inputs().get(i)))
              .forEach(edge -> whole.add(edge.name()));
        }
      }
    }
    blueprint
        .inputs()
        .forEach(
            (name, shape) -> {
              FloatBuffer values = FloatBuffer.allocate(shape.count());
              for (int i = 0; i < shape.count(); i++) {
                values.put(
                    i,
                    whole.contains(name)
                        ? (float) random.nextInt(Math.max(limit, 1))
                        : (float) random.nextGaussian());
              }
              if (blueprint.graph().producer(blueprint.graph().input(name)).layer()
                  instanceof TokenInput) {
                drawTokens(blueprint, values, random);
              }
              net.load(name, shape, values);
              if (blueprint.graph().isPacked(blueprint.graph().input(name))) {
                loadEqualRows(net, name, blueprint.rows(name), shape.dim(0) / blueprint.rows(name));
              }
            });
  }

  /** Each token has an id from anywhere in the vocabulary, and the first type. */
  private static void drawTokens(Blueprint blueprint, FloatBuffer values, SplittableRandom random) {
    for (Node node : blueprint.graph().nodes()) {
      if (node.layer() instanceof TextEmbeddings tables) {
        IntStream.range(0, values.capacity())
            .forEach(
                i -> values.put(i, i % 2 == 0 ? (float) random.nextInt(tables.vocabulary()) : 0));
      }
    }
  }

  private static void loadEqualRows(Net net, String input, int rows, int tokens) {
    net.load(
        Port.offsetsOf(input), Literal.of(DataType.INT32, Shape.of(rows + 1), i -> i * tokens));
    net.load(Port.longestOf(input), Literal.of(new float[0], Shape.of(tokens, 0)));
  }
}
