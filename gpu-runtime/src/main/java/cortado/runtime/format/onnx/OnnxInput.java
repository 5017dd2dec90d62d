package cortado.runtime.format.onnx;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.graph.Input;
import cortado.runtime.graph.Lengths;
import cortado.runtime.graph.Port;
import cortado.runtime.pixels.Augmentation;
import cortado.runtime.pixels.Preprocessing;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An input of an imported graph.
 *
 * @param masked whether zeros may fill a row up to another length
 * @param imputed whether the graph looks for NaN in it
 * @param mean what is subtracted from each row, as Caffe's mean file has it
 */
record OnnxInput(
    OnnxPort declared,
    boolean masked,
    boolean imputed,
    @Nullable Blob mean,
    @Nullable Augmentation moves)
    implements Input {

  @Override
  public String definition() {
    return "input %s %s %s %s"
        .formatted(
            declared.getName(), port(0), moves, mean == null ? "" : Arrays.hashCode(mean.values()));
  }

  @Override
  public Port port(int output) {
    Shape shape =
        Ports.hasRows(declared)
            ? Ports.shape(declared)
            : Shape.ones(1).concat(Ports.shape(declared));
    ElementType type = Ports.type(declared);
    int free = Ports.freeAxis(declared);
    return new Port(
        shape,
        type == ElementType.UINT8 ? DataType.UINT8 : type.held,
        free < 0 ? Lengths.FIXED : masked ? Lengths.MASKED : Lengths.EXACT,
        free);
  }

  @Override
  public boolean takesMissing(int output) {
    return imputed;
  }

  @Override
  public boolean hasChannelsLast(int output) {
    Shape shape = port(output).shape();
    return shape.rank() == 4 && shape.dim(1) > 4 && shape.dim(3) <= 4;
  }

  @Override
  public Optional<Preprocessing> preprocessing(int output) {
    Shape shape = port(output).shape();
    return Optional.ofNullable(mean)
        .map(blob -> new Preprocessing(shape.axes(1, shape.rank()), blob.values(), 1, 0, false));
  }

  @Override
  public Optional<Augmentation> augmentation(int output) {
    return Optional.ofNullable(moves);
  }

  @Override
  public Input augmented(int output, int margin, int shift, boolean mirror) {
    return new OnnxInput(
        declared,
        masked,
        imputed,
        mean,
        Augmentation.of(
            declared.getName(),
            port(output).shape(),
            hasChannelsLast(output),
            margin,
            shift,
            mirror));
  }
}
