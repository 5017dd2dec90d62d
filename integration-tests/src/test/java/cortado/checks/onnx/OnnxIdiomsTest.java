package cortado.checks.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Engines;
import cortado.checks.support.Graphs;
import cortado.checks.support.LoadedNet;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.format.onnx.OnnxLayer;
import cortado.runtime.format.onnx.importing.OnnxReader;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.layout.Parameter;
import cortado.runtime.model.Blueprints;
import cortado.runtime.model.FineTuning;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The groups of nodes in which exporters write one thing of PyTorch's, Keras's or scikit-learn's.
 */
class OnnxIdiomsTest {
  private static final String NUMBERS =
      """
      half: Constant value_float=0.5; one: Constant value_float=1.0; two: Constant value_float=2.0;
      three: Constant value_float=3.0; root: Constant value_float=1.4142135; zero: Constant value_float=0.0;
      """;

  @TempDir Path folder;

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          m: ReduceMean x axes=-1,; d: Sub x m; p: Pow d two; v: ReduceMean p axes=-1,; e: Add v half; s: Sqrt e; n: Div d s; g: Mul w n; y: Add g w | LayerNormalization
          m: ReduceMean x axes=1,; d: Sub x m; p: Pow d two; v: ReduceMean p axes=-1,; e: Add v half; s: Sqrt e; n: Div d s; y: Mul n w | Mul
          m: ReduceMean x axes=-1,; d: Sub x m; p: Pow x two; v: ReduceMean p axes=-1,; e: Add v half; s: Sqrt e; n: Div d s; y: Mul n w | Mul
          d: Div x root; e: Erf d; a: Add e one; m: Mul x a; y: Mul m half | Gelu
          d: Div x root; e: Erf d; a: Add one e; m: Mul half a; y: Mul x m | Gelu
          d: Div x two; e: Erf d; a: Add e one; m: Mul x a; y: Mul m half | Mul
          d: Div x root; e: Erf d; a: Add e one; m: Mul x a; y: Mul m x | Mul
          c: Pow x three; k: Constant value_float=0.044715; q: Mul c k; s: Add x q; l: Constant value_float=0.7978846; z: Mul s l; t: Tanh z; a: Add t one; m: Mul x half; y: Mul m a | Gelu
          """)
  void aSpelledOutOperatorIsComputedAsOne(String nodes, String operator) {
    Path file = write(Graphs.parse(14, NUMBERS + "x: input 0 4 6; w: random 6; " + nodes));
    Graph graph = read(file).spec().graph(Phase.TEST);
    var last = (OnnxLayer) graph.producer(graph.blob("y", "the test")).layer();
    assertThat(last.fused().getOperator()).isEqualTo(operator);
    assertAgrees(file, Engines.gaussian(1, Shape.of(3, 4, 6)));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "s: Add z mask; p: Softmax s; n: IsNaN p; y: Where n zero p",
        "y: Attention z z z mask"
      })
  void aQueryWhoseKeysAreAllMaskedHasAGradientOfZero(String nodes) {
    String graph =
        "x: input 0 1 2 2; fc.weight: random 2 2; z: MatMul x fc.weight; t: ints 2 2; o: Expand"
            + " zero t; mask: Log o; ";
    TrainedNet net = read(write(Graphs.parse(23, NUMBERS + graph + nodes)));
    Graph test = net.spec().graph(Phase.TEST);
    Edge y = test.blob("y", "the test");
    Shape shape = Shape.of(1, 1, 2, 2);
    Literal values = Literal.of(new float[] {1, 2, 3, 4}, shape);
    var goal = new Goal(List.of(y), List.of(), false, Goal.Gradients.PARAMETERS, List.of(y));
    var blueprint = new Blueprint(test, goal, Map.of("x", shape, Goal.seedOf(y), shape));
    try (var loaded = new LoadedNet("cpu", blueprint, net.weights())) {
      assertThat(loaded.forward(Map.of("x", values, Goal.seedOf(y), values)).get("y").floats())
          .containsExactly(0, 0, 0, 0);
      assertThat(loaded.backward()).usingComparatorWithPrecision(0f).containsOnly(0);
    }
  }

  @Test
  void theFrequenciesOfARotaryEmbeddingAreNotLearned() {
    String graph =
        "x: input 0 1 4; val_1: random 1 3 1; a: MatMul val_1 x; c: Cos a; val_2: random 4 2; y:"
            + " MatMul c val_2";
    assertThat(learned(Graphs.parse(20, graph))).containsExactly(Shape.of(2, 4));
  }

  @ParameterizedTest
  @CsvSource({"'', 'val_1: random 3 3; '", "'val_1: random 3 3; ', ''"})
  void theWeightsOfALoopAreLearned(String outside, String inside) {
    OnnxModel.Builder model =
        Graphs.parse(20, outside + "x: input 0 3; n: ints 2; t: Cast n to=9; y: Loop n t x");
    OnnxGraph.Builder body =
        Graphs.parse(20, inside + "next: MatMul h val_1; on: Identity go").getGraphBuilder();
    List.of("turn", "go", "h").forEach(name -> body.addInputBuilder().setName(name));
    body.addOutputBuilder().setName("next");
    model
        .getGraphBuilder()
        .getNodeBuilder(1)
        .addAttributeBuilder()
        .setName("body")
        .setKind(5)
        .setGraph(body);
    assertThat(learned(model)).containsExactly(Shape.of(3, 3));
  }

  @Test
  void aNewHeadMayStandBeforeThePickOfTheLastToken() {
    String graph =
        "x: input 0 4 3; score.weight: random 3 2; z: MatMul x score.weight; a: ints 2; s:"
            + " ReduceSum x a keepdims=0; i: ArgMax s axis=1; y: GatherND z i batch_dims=1";
    TrainedNet net =
        FineTuning.withNewHeads(read(write(Graphs.parse(20, graph))), "y", (label, ignored) -> 5);
    Blueprint scoring = Blueprints.scoring(net.spec(), List.of());
    assertThat(scoring.shape(scoring.goal().outputs().get(0))).isEqualTo(Shape.of(1, 5));
  }

  @Test
  void packedSequencesMayBeSortedAndPutBack() {
    String graph =
        """
        x: input 0 5; lengths: ArgMax x axis=1 keepdims=0; n: Shape lengths; sorted: TopK lengths n;
        s: Gather x order; r: Relu s; zero: ints 0; one: ints 1; first: Squeeze zero; end: Squeeze n;
        step: Squeeze one; all: Range first end step; back: ScatterElements all order all; y: Gather r back
        """;
    OnnxModel.Builder model = Graphs.parse(20, graph);
    model.getGraphBuilder().getNodeBuilder(2).addOutput("order");
    assertAgrees(write(model), Engines.gaussian(1, Shape.of(4, 5)));
  }

  @Test
  void anOrdinalEncoderMapsNumbers() {
    OnnxModel.Builder model =
        Graphs.parse(20, "x: input 0 2; y: LabelEncoder x values_int64s=4,0,7");
    model.addOperatorSetBuilder().setDomain("ai.onnx.ml").setVersion(2);
    model
        .getGraphBuilder()
        .getNodeBuilder(0)
        .setDomain("ai.onnx.ml")
        .addAttributeBuilder()
        .setName("keys_floats")
        .setKind(6)
        .addAllNumbers(List.of(0.5f, 0f, 3f));
    assertAgrees(write(model), new Blob(Shape.of(2, 2), new float[] {3, 0.5f, 9, 0}));
  }

  /** Each axis of the look-up has a range of its own, and at one length the two are equal. */
  @Test
  void theReportHasOneLayoutForAllLengths() {
    String graph = "x: input 0 0 2; i: Cast x to=7; y: GatherND x i batch_dims=1";
    Graph test = read(write(Graphs.parse(20, graph))).spec().graph(Phase.TEST);
    Goal goal = Goal.inference(test.predictions());
    assertThat(List.of(1, 2, 16))
        .extracting(
            length ->
                new Blueprint(test, goal, Map.of("x", Shape.of(1, length, 2))).report().size())
        .containsExactly(3, 3, 3);
  }

  private static void assertAgrees(Path file, Blob x) {
    for (String device : List.of("portable", "cpu")) {
      Engines.assertAgree(
          Engines.cortado(device, read(file), Map.of("x", x)),
          Engines.onnxRuntime(file, Map.of("x", x)));
    }
  }

  private List<Shape> learned(OnnxModel.Builder model) {
    return Blueprints.scoring(read(write(model)).spec(), List.of()).parameters().distinct().stream()
        .filter(Parameter::isLearned)
        .map(Parameter::shape)
        .toList();
  }

  private Path write(OnnxModel.Builder model) {
    return Graphs.write(folder.resolve("net.onnx"), model);
  }

  private static TrainedNet read(Path file) {
    return OnnxReader.read(Storage.LOCAL, file.toString(), List.of());
  }
}
