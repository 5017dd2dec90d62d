package cortado.runtime.format.huggingface.vision;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.format.huggingface.assembly.Assembly;
import cortado.runtime.format.huggingface.assembly.Hidden;
import cortado.runtime.format.huggingface.blocks.Exportable;
import cortado.runtime.format.huggingface.blocks.OnnxScope;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.graph.Input;
import cortado.runtime.graph.Port;
import cortado.runtime.pixels.Augmentation;
import cortado.runtime.pixels.ImageProcessing;
import cortado.runtime.pixels.ImageProcessing.Extent;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The images of a model, as its image processor gives them: [rows, channels, height, width]. */
public record PixelInput(int channels, ImageProcessing steps, @Nullable Augmentation moves)
    implements Input, Exportable {
  public static final String NAME = "pixel_values";

  public Hidden addTo(Assembly net) {
    return net.input(NAME, this, channels);
  }

  @Override
  public String definition() {
    return toString();
  }

  @Override
  public Port port(int output) {
    Extent crop = steps.crop();
    return Port.fixed(
        Shape.checked(new long[] {1, channels, crop.height(), crop.width()}), DataType.FLOAT32);
  }

  @Override
  public boolean allowsParts() {
    return true;
  }

  @Override
  public Optional<ImageProcessing> processing(int output) {
    return Optional.of(steps);
  }

  @Override
  public Optional<Augmentation> augmentation(int output) {
    return Optional.ofNullable(moves);
  }

  @Override
  public Input augmented(int output, int margin, int shift, boolean mirror) {
    return new PixelInput(
        channels, steps, Augmentation.of(NAME, port(output).shape(), false, margin, shift, mirror));
  }

  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    g.input(GraphDraft.port(g.reserve(NAME), ElementType.FLOAT, port(0).shape(), false, ""));
    return NAME;
  }
}
