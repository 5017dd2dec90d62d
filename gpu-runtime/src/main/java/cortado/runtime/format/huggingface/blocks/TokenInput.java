package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.BadInputException;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.graph.Input;
import cortado.runtime.graph.Lengths;
import cortado.runtime.graph.Port;
import java.util.List;

/**
 * The packed tokens of a text model, each as its id and its type.
 *
 * @param hasTypes whether the model reads the types
 */
public record TokenInput(boolean hasTypes) implements Input, Exportable {
  public static final String NAME = "tokens";

  static final String IDS = "input_ids";
  static final String TYPES = "token_type_ids";

  @Override
  public String definition() {
    return toString();
  }

  @Override
  public Port port(int output) {
    return new Port(Shape.of(1, 2), DataType.INT32, Lengths.PACKED, 0);
  }

  @Override
  public boolean allowsParts() {
    return true;
  }

  @Override
  public Input augmented(int output, int margin, int shift, boolean mirror) {
    throw new BadInputException("the model reads texts; expected images to shift or mirror");
  }

  /** Declares the inputs that Hugging Face's tokenizers give. */
  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    for (String name : hasTypes ? List.of(IDS, Port.MASK, TYPES) : List.of(IDS, Port.MASK)) {
      OnnxPort.Builder port =
          GraphDraft.port(g.reserve(name), ElementType.INT64, Shape.of(1, 1), false, "")
              .toBuilder();
      port.getTypeBuilder()
          .getTensorBuilder()
          .getShapeBuilder()
          .getAxisBuilder(1)
          .clearExtent()
          .setSymbol("sequence");
      g.input(port.build());
    }
    onnx.mask(g.cast(Port.MASK, ElementType.FLOAT));
    return IDS;
  }
}
