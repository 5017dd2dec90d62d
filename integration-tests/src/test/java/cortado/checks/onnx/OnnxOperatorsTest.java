package cortado.checks.onnx;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.checks.support.Engines;
import cortado.checks.support.Graphs;
import cortado.kernels.Shape;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.format.NetSources;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.export.ModelParts;
import cortado.runtime.format.export.OnnxExport;
import cortado.runtime.format.onnx.importing.OnnxReader;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Lengths;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.layout.ParameterTable;
import cortado.runtime.model.Blueprints;
import cortado.runtime.model.PredictorNet;
import cortado.runtime.model.Target;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The operators and options that PyTorch's files lack, against ONNX Runtime. */
class OnnxOperatorsTest {
  private static final String INPUT = "x: input 0 4 7 6; ";
  private static final Map<String, Blob> ROWS =
      Map.of("x", Engines.gaussian(1, Shape.of(3, 4, 7, 6)));

  @TempDir Path folder;

  @ParameterizedTest(name = "{1}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          20 | y: AveragePool x kernel_shape=3,2 pads=1,1,1,1 strides=2,2
          20 | y: AveragePool x kernel_shape=3,3 pads=1,1,1,1 strides=2,2 ceil_mode=1 count_include_pad=1
          20 | y: AveragePool x kernel_shape=2,3 strides=2,2 ceil_mode=1
          18 | y: AveragePool x kernel_shape=2,3 strides=2,2 auto_pad=SAME_UPPER count_include_pad=1
          20 | y: MaxPool x kernel_shape=2,2 strides=2,2 pads=1,1,1,1 ceil_mode=1
          20 | y: MaxPool x kernel_shape=1,1 strides=2,2 ceil_mode=1
          20 | y: MaxPool x kernel_shape=3,3 strides=2,2 auto_pad=SAME_LOWER
          20 | y: GlobalMaxPool x
          20 | y: ArgMax x axis=-2 keepdims=0
          20 | y: LRN x size=3 alpha=0.5 bias=2.0
          20 | w: random 4 3 3 2; b: random 6; y: ConvTranspose x w b group=2 strides=2,1 pads=1,0,1,0
          20 | s: ints 0 4 -1; r: Reshape x s; w: random 2 4 3; y: Conv r w strides=2, auto_pad=VALID
          20 | f: Flatten x; w: random 168 3; b: random 1; y: Gemm f w b alpha=0.5 beta=2.0
          20 | w: random 6 2; fc.bias: random 2; m: MatMul x w; y: Add fc.bias m
          20 | k: random 4 1 6; a: Sub k x; b: Abs a; c: Add b k; d: Div k c; y: Div x d
          20 | m: GlobalAveragePool x; a: Sub x m; b: Softplus m; y: Div a b
          20 | a: Neg x; b: Exp a; c: Sqrt b; k: random; d: Pow c k; y: Log d
          20 | k: random 1; y: PRelu x k
          20 | axes: ints -1; y: ReduceSum x axes
          20 | g: GlobalAveragePool x; s: Squeeze g; axes: ints -1 1; y: Unsqueeze s axes
          20 | s: Shape x; a: ints 1; b: ints 2; c: Slice s a b; d: Div c b; n: Shape x end=1; e: ints -1; t: Concat n d e axis=0; y: Reshape x t
          20 | s: Shape x start=3; z: ConstantOfShape s; y: Add x z
          20 | n: ints 7; d: ints 2; a: CastLike n x; b: CastLike d x; q: Div a b; m: Mul x q; y: Div m b
          20 | k: random; e: Constant value_float=8.0; m: Mul k e; n: ints 2; i: CastLike m n; q: Div i n; f: Cast q to=1; y: Add x f
          20 | k: random; b: Cast k to=9; f: Cast b to=1; y: Mul x f
          20 | k: random; b: Cast k to=9; l: CastLike k b; f: Cast l to=1; y: Mul x f
          20 | n: ints 5; b: Cast n to=9; l: CastLike n b; f: Cast l to=1; y: Mul x f
          20 | i: ArgMax x axis=1; n: ints 2; y: Pow i n
          20 | r: Relu x; y: ArgMax r axis=1
          20 | r: Relu x; y: ArgMax r axis=1 select_last_index=1
          20 | s: Shape x; i: ints -1; w: Gather s i; f: Cast w to=1; y: Div x f
          20 | s: Shape x; z: ConstantOfShape s; y: Add x z
          20 | a: Abs x; i: Cast a to=1; y: Softmax i axis=2
          9  | a: Clip x min=-0.5; b: Dropout a ratio=0.3; m: ReduceMean b axes=2,3; y: Softmax m
          9  | m: ReduceMean x axes=1,2,3 keepdims=0; y: Unsqueeze m axes=1,
          """)
  // From operator set 19 on, ONNX Runtime 1.24 miscounts uneven pads in an average.
  void agrees(int opset, String graph) {
    Path file = Graphs.write(folder.resolve("net.onnx"), Graphs.parse(opset, INPUT + graph));
    Map<String, Blob> expected = Engines.onnxRuntime(file, ROWS);
    assertAgreesEverywhere(file, ROWS, expected);
    Engines.assertAgree(
        Engines.cortado("portable", NetSources.asCaffe(read(file)), ROWS), expected);
  }

  @ParameterizedTest(name = "{1}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          20 | w: random 2 4 2 2; y: Conv x w auto_pad=SAME_UPPER
          20 | w: random 4 2 3 3; y: ConvTranspose x w strides=2,2 pads=1,0,2,1 output_padding=1,1
          20 | y: MaxPool x kernel_shape=2,2 dilations=2,2
          20 | y: MaxPool x kernel_shape=2,2 pads=0,0,1,1
          20 | a: ints 1; y: ReduceMean x a
          20 | a: ints 1; s: ints -1 42; r: Reshape x s; m: Softmax r; t: ints -1 168; y: Reshape m t
          20 | n: ints 2; i: CastLike x n; y: Cast i to=1
          20 | i: ArgMax x axis=1; n: ints 2; y: Div i n
          20 | i: ArgMax x axis=1; a: ints 2 3; y: ReduceMean i a
          20 | i: ArgMax x axis=1; n: ints 20000001; d: Add i n; m: ints 2; y: Mod d m
          20 | t: Transpose x perm=2,0,3,1; e: Erf t; y: Transpose e perm=1,0,2,3
          20 | n: Neg x; c: Concat x n axis=0; r: Relu c; s: Shape x end=1; z: ints 0; y: Slice r z s z
          20 | s: Shape x end=1; n: ints 4; l: Expand n s; y: ReverseSequence x l batch_axis=0 time_axis=1
          20 | a: ints 1 2; m: ReduceMax x a keepdims=0; l: ArgMax m axis=1 keepdims=0; t: Transpose x perm=2,0,1,3; r: ReverseSequence t l; y: Transpose r perm=1,0,2,3
          20 | s: Shape x start=3; z: ConstantOfShape s; l: Log z; i: Cast l to=7; b: Cast z to=9; n: Where b i s; f: Cast n to=1; y: Add x f
          20 | y: Einsum x x equation=bchw,bdhw->bcd
          20 | p: ints 0 0 2 -1 0 0 1 3; y: Pad x p mode=edge
          11 | y: Softmax x
          """)
  void agreesWithoutACaffeForm(int opset, String graph) {
    Path file = Graphs.write(folder.resolve("net.onnx"), Graphs.parse(opset, INPUT + graph));
    assertAgreesEverywhere(file, ROWS, Engines.onnxRuntime(file, ROWS));
    assertThatThrownBy(() -> NetSources.asCaffe(read(file)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll(file.toString(), "Caffe", "saveOnnx");
  }

  /** On each device, and in ONNX Runtime after an export. */
  private void assertAgreesEverywhere(
      Path file, Map<String, Blob> rows, Map<String, Blob> expected) {
    for (String device : List.of("portable", "cpu")) {
      Engines.assertAgree(Engines.cortado(device, read(file), rows), expected);
    }
    Path again = folder.resolve("again.onnx");
    OnnxExport.of(ModelParts.of(read(file)), again.toString()).write(Storage.LOCAL, true);
    Engines.assertAgree(Engines.onnxRuntime(again, rows), expected);
  }

  @ParameterizedTest(name = "{1}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          20 | a: Atan x; b: Atan a; y: Det b | cannot import: Atan (node "a" and 1 more), Det (node "y")
          20 | w: random 2 3 1 1; y: Conv x w | its weights of shape [2, 3, 1, 1] in 1 groups do not fit the channels of [1, 4, 7, 6]
          20 | y: Conv x x | "x" comes from the graph's inputs; expected a constant
          20 | i: Cast x to=7; y: Reshape x i | "i" comes from the graph's inputs or weights; expected a constant, or what follows from shapes
          20 | y: Relu x slope=0.1 | its attribute slope is not supported
          20 | y: Cast x to=17 | its element type is float8e4m3fn
          20 | i: ArgMax x axis=1; n: ints 5000000000; y: Sub i n | it holds the integer 5000000000; expected one that fits 32 bits
          20 | a: ints 0; u: Unsqueeze x a; y: Softmax u axis=1 | node "y" (Softmax): it works along the rows of the batch
          20 | a: ints 0; m: ReduceMean x a; y: Sub x m | node "m" (ReduceMean): it mixes the rows of the batch
          20 | f: Flatten x; t: Transpose f; y: MatMul f t | node "y" (MatMul): it mixes the rows of the batch
          20 | s: ints 168 -1; r: Reshape x s; y: Transpose r | node "r" (Reshape): it mixes the rows of the batch
          20 | a: ints -1; e: ints -99; z: ints 0; y: Slice x a e z a | node "y" (Slice): it works along the rows of the batch
          20 | a: ints 1; e: ints 99; y: Slice x a e | node "y" (Slice): it mixes the rows of the batch
          20 | a: ints 0; y: CumSum x a | node "y" (CumSum): it works along the rows of the batch
          20 | a: ints 0; y: Gather x a | node "y" (Gather): it mixes the rows of the batch
          20 | s: Shape x; i: ints 0; n: Gather s i; f: Cast n to=1; y: Div x f | node "y" (Div): "f" depends on the number of rows
          20 | k: random 4; y: BatchNormalization x k k k k training_mode=1 | node "y" (BatchNormalization): it is in training mode
          20 | r: random; n: ints 1; t: Cast n to=9; y: Dropout x r t | node "y" (Dropout): it is in training mode
          20 | y: Relu z | it reads "z"
          6  | y: Relu x | has operator set 6; expected 7 or later
          """)
  void isRefused(int opset, String graph, String message) {
    Path file = Graphs.write(folder.resolve("net.onnx"), Graphs.parse(opset, INPUT + graph));
    assertThatThrownBy(() -> read(file))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith(file.toString())
        .hasMessageContaining(message);
  }

  /** The rows are ones where a formula that is equal on paper rounds, underflows or overflows. */
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          y: LogSoftmax x | 0 120 -200 3
          l: LogSoftmax x; s: Softmax x; y: Mul l s | 0 120 -200 3
          y: ArgMax x axis=1 | 1 1 0 0
          y: Div x x | 1e-39 41 -3 3e38
          k: Constant value_float=41.0; q: Div x k; i: Cast q to=7; w: random 5 3; y: Gather w i | 40 41 82 164
          k: Constant value_float=41.0; m: Mul x k; q: Div m x; i: Cast q to=7; w: random 42 3; y: Gather w i | 41 47 55 61
          """)
  void agreesAtTheEdgesAndSoDoesItsExport(String nodes, String values) {
    Path file =
        Graphs.write(folder.resolve("net.onnx"), Graphs.parse(20, "x: input 0 2; " + nodes));
    Blob x = Blob.zeros(Shape.of(2, 2));
    for (int i = 0; i < x.values().length; i++) {
      x.values()[i] = Float.parseFloat(values.split(" ", -1)[i]);
    }
    Map<String, Blob> rows = Map.of("x", x);
    assertAgreesEverywhere(file, rows, Engines.onnxRuntime(file, rows));
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          n: ints 65536; m: Mul i n; y: Mod m n | got the integer 4294967296
          w: random 5 3; y: Gather w i | got the index 65536 at step 0; expected a whole number from -5 to 4
          """)
  void anIntegerOutOfRangeIsAnErrorAndNoWrongResult(String nodes, String message) {
    Path file =
        Graphs.write(
            folder.resolve("net.onnx"), Graphs.parse(20, "x: input 0 1; i: Cast x to=7; " + nodes));
    for (String device : List.of("portable", "cpu")) {
      Map<String, Blob> rows = Map.of("x", new Blob(Shape.of(2, 1), new float[] {2, 65_536}));
      assertThatThrownBy(() -> Engines.cortado(device, read(file), rows))
          .hasMessageContaining(message);
    }
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          m: Mul x attention_mask; y: ReduceSum m one | MASKED
          m: Mul x attention_mask; y: ReduceMean m one | EXACT
          m: Sub x attention_mask; y: Exp m | MASKED
          m: Mul x attention_mask; y: Softmax m | EXACT
          m: Mul x attention_mask; p: ReduceMean m one; y: Sign p | EXACT
          u: Unsqueeze x one; p: MaxPool u kernel_shape=2, strides=2, auto_pad=SAME_LOWER; a: ints 2; y: ReduceSum p a | EXACT
          """)
  void rowsArePaddedOnlyIfTheMaskHidesIt(String nodes, Lengths expected) {
    String inputs = "x: input 0 0; attention_mask: input 0 0; one: ints 1; ";
    Graph graph =
        read(Graphs.write(folder.resolve("net.onnx"), Graphs.parse(20, inputs + nodes)))
            .spec()
            .graph(Phase.TEST);
    assertThat(graph.port(graph.input("x")).lengths()).isEqualTo(expected);
  }

  @Test
  void aModelsOwnFunctionsAreInlined() {
    var model = Graphs.parse(20, INPUT + "a: Gate x slope=0.5; y: Gate a slope=0.1");
    model.addOperatorSetBuilder().setDomain("own").setVersion(1);
    model.getGraphBuilder().getNodeBuilderList().forEach(node -> node.setDomain("own"));
    var body = Graphs.parse(20, "r: LeakyRelu in alpha=0.0; out: Mul r in").getGraphBuilder();
    body.getNodeBuilder(0).getAttributeBuilder(0).clearNumber().setReference("slope");
    model
        .addFunctionBuilder()
        .setDomain("own")
        .setName("Gate")
        .addInput("in")
        .addOutput("out")
        .addAllNode(body.getNodeList());
    Path plain =
        Graphs.write(
            folder.resolve("plain.onnx"),
            Graphs.parse(
                20,
                INPUT
                    + "r: LeakyRelu x alpha=0.5; a: Mul r x; s: LeakyRelu a alpha=0.1; y: Mul s"
                    + " a"));
    assertAgreesEverywhere(
        Graphs.write(folder.resolve("net.onnx"), model), ROWS, Engines.onnxRuntime(plain, ROWS));
  }

  @Test
  void theUntrainedBiasesOfTwoModulesAreTrainedApart() {
    String layers = "d: MatMul x a.weight; e: Add d a.bias; f: MatMul e %s.weight; y: Add f a.bias";
    for (String second : List.of("a", "b")) {
      var model =
          Graphs.parse(
              20,
              "x: input 0 3; a.bias: random 3; a.weight: random 3 3; b.weight: random 3 3; "
                  + layers.formatted(second));
      model
          .getGraphBuilder()
          .getInitializerBuilder(0)
          .clearFloats()
          .addAllFloats(List.of(0f, 0f, 0f));
      assertThat(parameters(Graphs.write(folder.resolve("net.onnx"), model)))
          .isEqualTo(second.equals("a") ? "a/0 a_2/0 a/0 a_2/0" : "a/0 a_2/0 b/0 a_3/0");
    }
  }

  @Test
  void aMaskOfMinusInfinityIsNoBrokenWeight() {
    var model = Graphs.parse(20, "x: input 0 3; k: random 3; m: Add x k; y: Softmax m");
    model.getGraphBuilder().getInitializerBuilder(0).setFloats(1, Float.NEGATIVE_INFINITY);
    Path file = Graphs.write(folder.resolve("net.onnx"), model);
    Map<String, Blob> rows = Map.of("x", Engines.gaussian(1, Shape.of(5, 3)));
    Engines.assertAgree(Engines.cortado("cpu", read(file), rows), Engines.onnxRuntime(file, rows));
  }

  @Test
  void eachRowIsTheBatchOfOneThatAFileAsksFor() {
    String graph = "x: input 1 1 2 3; s: Squeeze x";
    Path file = Graphs.write(folder.resolve("net.onnx"), Graphs.parse(20, graph));
    assertThat(
            Engines.cortado("portable", read(file), Map.of("x", Blob.zeros(Shape.of(4, 1, 2, 3))))
                .get("s")
                .shape())
        .isEqualTo(Shape.of(4, 2, 3));
    Graphs.write(file, Graphs.parse(20, graph + "; y: Softmax s axis=1"));
    Blob row = Engines.gaussian(1, Shape.of(1, 1, 2, 3));
    Blob rows = Blob.of(Shape.of(2, 1, 2, 3), i -> i < 6 ? 0 : row.values()[i - 6]);
    float[] both = Engines.cortado("portable", read(file), Map.of("x", rows)).get("y").values();
    Engines.assertAgree(
        Map.of("y", new Blob(Shape.of(2, 3), Arrays.copyOfRange(both, 6, 12))),
        Engines.onnxRuntime(file, Map.of("x", row)));
  }

  @Test
  void anEmbeddingTakesItsIndicesAsNumbers() {
    Path file =
        Graphs.write(
            folder.resolve("net.onnx"),
            Graphs.parse(20, "x: input 0 2; i: Cast x to=7; w: random 5 3; y: Gather w i"));
    Map<String, Blob> rows = Map.of("x", new Blob(Shape.of(2, 2), new float[] {4, 0, 1, 4}));
    Engines.assertAgree(
        Engines.cortado("portable", read(file), rows), Engines.onnxRuntime(file, rows));
  }

  @Test
  void aFreeAxisInARowNeedsItsShape() {
    Path file =
        Graphs.write(
            folder.resolve("net.onnx"), Graphs.parse(20, "x: input 0 4 0 0; y: Flatten x"));
    assertThatThrownBy(() -> read(file))
        .hasMessageContaining(
            "input \"x\": the file does not fix its shape; expected the shape of one row in"
                + " inputShapes");
    Engines.assertAgree(
        Engines.cortado(
            "portable", OnnxReader.read(Storage.LOCAL, file.toString(), List.of("x=4,7,6")), ROWS),
        Engines.onnxRuntime(file, ROWS));
  }

  @Test
  void aGivenShapeReplacesTheFilesOwn() {
    String graph = "; y: AveragePool x kernel_shape=3,3 pads=1,1,1,1 strides=2,2";
    Path free =
        Graphs.write(folder.resolve("a.onnx"), Graphs.parse(20, "x: input 0 4 0 0" + graph));
    Path file =
        Graphs.write(folder.resolve("b.onnx"), Graphs.parse(20, "x: input 0 4 8 7" + graph));
    TrainedNet net = OnnxReader.read(Storage.LOCAL, file.toString(), List.of("x=4,7,6", "label=1"));
    NetSpec spec = NetSources.completed(net.spec(), Storage.LOCAL, List.of("x=4,7,6"), "");
    Engines.assertAgree(
        Engines.cortado("portable", new TrainedNet(spec, net.weights()), ROWS),
        Engines.onnxRuntime(free, ROWS));

    // Beside a prototxt the shape is that net's, perhaps before a crop.
    Graphs.write(
        file, Graphs.parse(20, "x: input 0 3; fc.weight: random 3 2; y: MatMul x fc.weight"));
    assertThat(NetSources.weights(Storage.LOCAL, file.toString(), List.of("x=5"), false).layers())
        .containsOnlyKeys("fc");
  }

  /** A frozen parameter is in brackets. */
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          b.weight: Identity a.weight; d: MatMul x a.weight; e: MatMul d a.weight; y: MatMul e b.weight | a/0 a/0 b/0
          d: Gemm x a.weight a.bias; e: Gemm d a.weight a.bias; y: Gemm e a.weight k | a/0 a/1 a/0 a/1 a/0 a_3/1
          b.weight: random 3 3; d: Gemm x a.weight k; y: Gemm d b.weight k | a/0 a/1 b/0 b/1
          d: Gemm x a.weight; y: Gemm d a.weight transB=1 | a/0 a/0
          i: Cast x to=7; d: Gather a.weight i; e: Gather a.weight i; y: Add d e | a/0 a/0
          d: MatMul x a.weight; e: Add d a.bias; f: MatMul e a.weight; y: Add f a.bias | a/0 a_2/0 a/0 a_2/0
          d: Mul x a.bias; e: Mul d a.bias; f: Mul e k; y: Mul f k | a/0 a/0
          d: BatchNormalization x a.bias k k k; y: BatchNormalization d a.bias k k k | [a/batchnorm/0] [a/batchnorm/1] [a/batchnorm/2] a/0 a/1 [a/batchnorm_2/0] [a/batchnorm_2/1] [a/batchnorm_2/2] a/0 a/1
          """)
  void aModuleThatIsCalledTwiceSharesItsWeights(String nodes, String expected) {
    String graph = "x: input 0 3; k: random 3; a.weight: random 3 3; a.bias: random 3; " + nodes;
    assertThat(parameters(Graphs.write(folder.resolve("net.onnx"), Graphs.parse(20, graph))))
        .isEqualTo(expected);
  }

  @Test
  void whatWasFrozenComesBackFrozen() {
    CaffeNet spec =
        CaffeNet.parse(
            "net",
            """
            input: 'x' input_shape { dim: [1, 2, 3, 3] }
            layer { name: 'c' type: 'Convolution' bottom: 'x' top: 'x' param { lr_mult: 0 }
                    convolution_param { num_output: 2 kernel_size: 1 } }
            layer { name: 'n' type: 'BatchNorm' bottom: 'x' top: 'x' }
            layer { name: 'p' type: 'PReLU' bottom: 'x' top: 'x' param { lr_mult: 0 } }
            layer { name: 'd' type: 'InnerProduct' bottom: 'x' top: 'd' param {} param { lr_mult: 0 }
                    inner_product_param { num_output: 2 } }
            """);
    ParameterTable table = Blueprints.scoring(spec, List.of()).parameters();
    var net = new TrainedNet(spec, table.weights("net", new float[table.size()]));
    Path file = folder.resolve("net.onnx");
    OnnxExport.of(ModelParts.of(net), file.toString()).write(Storage.LOCAL, false);
    assertThat(parameters(file))
        .isEqualTo(
            "[c/0] c/1 [n/batchnorm/0] [n/batchnorm/1] [n/batchnorm/2] [n/0] [n/1] [p/0] d/0"
                + " [d/1]");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          s: Sigmoid z; y: Squeeze s one | a
          u: Unsqueeze z one; s: Sigmoid u; y: Flatten s | a/unsqueeze
          y: Squeeze z one | y
          y: LogSoftmax z | a
          s: Softmax z; y: ArgMax s axis=1 keepdims=0 | a
          s: Softmax x; y: MatMul s a.weight | y
          s: Softmax x; m: Mul s x; y: ReduceSum m one | y
          """)
  void theScoresAreTheLogitsOfTheLastLayers(String nodes, String expected) {
    String graph = "x: input 0 3; one: ints 1; a.weight: random 3 1; z: MatMul x a.weight; ";
    Path file = Graphs.write(folder.resolve("net.onnx"), Graphs.parse(20, graph + nodes));
    var net = new PredictorNet(read(file).spec(), "", Target.CLASS, List.of());
    assertThat(net.scoring().goal().outputs().get(0).name()).isEqualTo(expected);
  }

  @Test
  void anOutputThatIsAlsoReadOrRepeatedStaysAnOutput() {
    var model = Graphs.parse(20, INPUT + "logits: Flatten x; p: Softmax logits; y: Identity p");
    model.getGraphBuilder().addOutputBuilder().setName("p");
    model.getGraphBuilder().addOutputBuilder().setName("logits");
    Path file = Graphs.write(folder.resolve("net.onnx"), model);
    Map<String, Blob> ours = Engines.cortado("portable", read(file), ROWS);
    assertThat(ours).containsOnlyKeys("y", "p", "logits");
    Engines.assertAgree(ours, Engines.onnxRuntime(file, ROWS));
  }

  private static String parameters(Path file) {
    return Blueprints.scoring(read(file).spec(), List.of()).parameters().layers().values().stream()
        .flatMap(List::stream)
        .map(p -> p.isLearned() ? p.owner() : "[" + p.owner() + "]")
        .collect(joining(" "));
  }

  private static TrainedNet read(Path file) {
    return OnnxReader.read(Storage.LOCAL, file.toString(), List.of());
  }
}
