package cortado.checks.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Fixtures;
import cortado.checks.support.Graphs;
import cortado.checks.support.LoadedNet;
import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.onnx.importing.OnnxReader;
import cortado.runtime.format.onnx.operators.Operators;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Blueprints;
import cortado.runtime.plan.Blueprint;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * ONNX's own tests of its operators. Each case's tensors are one row, beside another that differs.
 */
@Tag("slow")
class OnnxNodesTest {
  private static final Pattern COMPUTED =
      Pattern.compile("\"([^\"]+)\" comes from the graph's inputs");

  /** The refusals for the limits that the manual states. */
  private static final Pattern LIMITS =
      Pattern.compile(
          String.join(
              "|",
              "in training mode",
              "has operator set [1-6];",
              "its reduction is",
              "tf_crop_and_resize",
              "aligns corners at a scale",
              "\\(MaxPool\\): its output 1",
              "has nonpad_kv_seqlen",
              "a sequence or an optional value",
              "fits 32 bits"));

  private enum Result {
    RIGHT,
    RIGHT_WITH_CONSTANTS,
    REFUSED_FOR_A_LIMIT,
    OTHER_OPERATOR,
    OTHER_TYPE
  }

  @TempDir Path folder;

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  @Timeout(900)
  void noCaseIsWrong(String device) {
    TestDevices.requireUsable(device);
    Map<Result, Integer> counts = new TreeMap<>();
    List<String> wrong = new ArrayList<>();
    for (File each :
        Stream.of(Fixtures.generated("nodes").toFile().listFiles()).sorted().toList()) {
      try {
        counts.merge(run(device, each.toPath()), 1, Integer::sum);
      } catch (AssertionError | IOException | RuntimeException e) {
        wrong.add(
            each.getName()
                + ": "
                + (e instanceof BadInputException || e instanceof AssertionError
                    ? e
                    : e + " at " + e.getStackTrace()[0]));
      }
    }
    System.out.println("ONNX's node tests on " + device + ": " + counts);
    assertThat(String.join("\n", wrong)).isEmpty();
    assertThat(counts.get(Result.RIGHT)).isGreaterThan(700);
  }

  private Result run(String device, Path test) throws IOException {
    OnnxModel.Builder model =
        OnnxModel.parseFrom(Files.readAllBytes(test.resolve("model.onnx"))).toBuilder();
    OnnxGraph given = model.getGraph();
    if (!Stream.concat(given.getInputList().stream(), given.getOutputList().stream())
        .allMatch(OnnxNodesTest::isPlain)) {
      return Result.OTHER_TYPE;
    }
    if (!Nodes.deep(given.getNodeList())
        .map(Nodes::operator)
        .allMatch(Operators.names()::contains)) {
      return Result.OTHER_OPERATOR;
    }
    Map<String, OnnxTensor> inputs = tensors(test, "input", given.getInputList());
    // A first input of one row makes all others whole rows.
    OnnxGraph.Builder graph =
        model
            .getGraphBuilder()
            .clearInput()
            .addInput(port("row", ElementType.FLOAT.code, Shape.of(1)));
    inputs.forEach(
        (name, tensor) ->
            graph.addInput(port(name, tensor.getElementType(), Tensors.shape(tensor))));
    for (Result result = Result.RIGHT; ; result = Result.RIGHT_WITH_CONSTANTS) {
      try {
        TrainedNet net =
            OnnxReader.read(
                Storage.LOCAL,
                Graphs.write(folder.resolve("net.onnx"), model).toString(),
                List.of());
        compare(device, net, inputs, tensors(test, "output", given.getOutputList()));
        return result;
      } catch (BadInputException refusal) {
        Matcher computed = COMPUTED.matcher(refusal.getMessage());
        if (LIMITS.matcher(refusal.getMessage()).find()) {
          return Result.REFUSED_FOR_A_LIMIT;
        }
        if (!computed.find() || !store(computed.group(1), graph, inputs)) {
          throw refusal;
        }
      }
    }
  }

  private static boolean isPlain(OnnxPort port) {
    int type = port.getType().getTensor().getElementType();
    return Stream.of(ElementType.values())
        .anyMatch(
            each ->
                each.code == type
                    && each != ElementType.STRING
                    && (each.isWhole() || each == ElementType.FLOAT));
  }

  /**
   * Makes the inputs whose values another comes from stored tensors, and tells if there were any.
   */
  private static boolean store(
      String value, OnnxGraph.Builder graph, Map<String, OnnxTensor> inputs) {
    Set<String> sources = new HashSet<>(Set.of(value));
    for (int i = graph.getNodeCount() - 1; i >= 0; i--) {
      if (graph.getNode(i).getOutputList().stream().anyMatch(sources::contains)) {
        sources.addAll(Operators.valueInputs(graph.getNode(i)));
      }
    }
    sources.retainAll(inputs.keySet());
    if (sources.isEmpty()) {
      // The value is within a branch or a loop.
      inputs.keySet().stream()
          .filter(name -> !Tensors.holdsFloats(inputs.get(name)))
          .forEach(sources::add);
    }
    sources.forEach(name -> graph.addInitializer(inputs.remove(name).toBuilder().setName(name)));
    return !sources.isEmpty();
  }

  private static void compare(
      String device,
      TrainedNet net,
      Map<String, OnnxTensor> inputs,
      Map<String, OnnxTensor> expected) {
    Blueprint scoring = Blueprints.scoring(net.spec(), List.of());
    Map<String, Literal> rows = new HashMap<>(Map.of("row", Literal.of(new float[2], Shape.of(2))));
    inputs.forEach((name, tensor) -> rows.put(name, twoRows(tensor)));
    try (var loaded = new LoadedNet(device, scoring, net.weights())) {
      Map<String, Literal> outputs = loaded.forward(rows);
      expected.forEach(
          (name, tensor) -> {
            Literal got = outputs.get(name);
            Literal want = Tensors.literal(tensor);
            assertThat(got.shape()).as(name).isEqualTo(twoRows(tensor).shape());
            for (int i = 0, count = want.shape().count(); i < count; i++) {
              double a = got.get(count + i);
              double b = want.get(i);
              // These are the tolerances of ONNX's own runner.
              double allowed = want.type() == DataType.FLOAT32 ? 1e-7 + 1e-3 * Math.abs(b) : 0;
              if (!(a == b
                  || (Double.isNaN(a) && Double.isNaN(b))
                  || (Double.isFinite(b) && Math.abs(a - b) <= allowed))) {
                throw new AssertionError("%s has %s at %d; expected %s".formatted(name, a, i, b));
              }
            }
          });
    }
  }

  /** The first row has the floats in reverse order. */
  private static Literal twoRows(OnnxTensor tensor) {
    Literal row = Tensors.literal(tensor);
    Shape shape = row.shape();
    int count = shape.count();
    return Literal.of(
        row.type(),
        shape.rank() > 0 && shape.dim(0) == 1 ? shape.with(0, 2) : Shape.of(2).concat(shape),
        i -> row.get(i < count && row.type() == DataType.FLOAT32 ? count - 1 - i : i % count));
  }

  private static OnnxPort port(String name, int type, Shape shape) {
    return GraphDraft.port(name, ElementType.of(type), shape, true, "");
  }

  private static Map<String, OnnxTensor> tensors(Path test, String kind, List<OnnxPort> ports)
      throws IOException {
    Map<String, OnnxTensor> tensors = new LinkedHashMap<>();
    for (int i = 0; i < ports.size(); i++) {
      tensors.put(
          ports.get(i).getName(),
          OnnxTensor.parseFrom(Files.readAllBytes(test.resolve(kind + "_" + i + ".pb"))));
    }
    return tensors;
  }
}
