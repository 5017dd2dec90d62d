package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.graph.LayerContext;
import java.util.List;
import java.util.Map;

/** An activation function. */
public enum Nonlinearity implements Block {
  IDENTITY,
  GELU,
  GELU_TANH,
  /** {@code x sigmoid(1.702 x)}. */
  QUICK_GELU,
  RELU,
  SIGMOID,
  SILU,
  TANH;

  private static final float QUICK = 1.702f;

  /** By the names in a {@code config.json}. */
  public static final Map<String, Nonlinearity> BY_NAME =
      Map.ofEntries(
          Map.entry("linear", IDENTITY),
          Map.entry("gelu", GELU),
          Map.entry("gelu_python", GELU),
          Map.entry("gelu_accurate", GELU_TANH),
          Map.entry("gelu_fast", GELU_TANH),
          Map.entry("gelu_new", GELU_TANH),
          Map.entry("gelu_python_tanh", GELU_TANH),
          Map.entry("gelu_pytorch_tanh", GELU_TANH),
          Map.entry("quick_gelu", QUICK_GELU),
          Map.entry("relu", RELU),
          Map.entry("sigmoid", SIGMOID),
          Map.entry("silu", SILU),
          Map.entry("swish", SILU),
          Map.entry("tanh", TANH));

  @Override
  public String type() {
    return name();
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    return of(context.input(0));
  }

  public Value of(Value x) {
    return switch (this) {
      case IDENTITY -> x;
      case GELU -> x.map(UnaryFunction.Kind.GELU.of());
      case GELU_TANH -> x.map(UnaryFunction.Kind.GELU_TANH.of());
      case QUICK_GELU -> x.times(SIGMOID.of(x.affine(QUICK, 0)));
      case RELU -> x.map(UnaryFunction.Kind.RELU.of());
      case SIGMOID -> x.map(UnaryFunction.Kind.SIGMOID.of());
      case SILU -> x.times(SIGMOID.of(x));
      case TANH -> x.map(UnaryFunction.Kind.TANH.of());
    };
  }

  @Override
  public String export(OnnxScope onnx) {
    return of(onnx.graph(), onnx.input(0));
  }

  public String of(GraphDraft g, String x) {
    return switch (this) {
      case IDENTITY -> x;
      case GELU -> halfOfOnePlus(g, x, g.op("Erf", g.op("Div", x, g.number(Math.sqrt(2)))));
      case GELU_TANH -> {
        String cubic = g.op("Add", x, g.affine(g.op("Pow", x, g.number(3)), 0.044715, 0));
        yield halfOfOnePlus(g, x, g.op("Tanh", g.affine(cubic, Math.sqrt(2 / Math.PI), 0)));
      }
      case QUICK_GELU -> g.op("Mul", x, g.op("Sigmoid", g.affine(x, QUICK, 0)));
      case RELU -> g.op("Relu", x);
      case SIGMOID -> g.op("Sigmoid", x);
      case SILU -> g.op("Mul", x, g.op("Sigmoid", x));
      case TANH -> g.op("Tanh", x);
    };
  }

  /** Returns {@code x (1 + f) / 2}, in the order that ONNX Runtime fuses. */
  private static String halfOfOnePlus(GraphDraft g, String x, String f) {
    return g.affine(g.op("Mul", x, g.affine(f, 1, 1)), 0.5, 0);
  }
}
