package cortado.runtime.data;

import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.program.Net;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One input's values for one pass, as they go to the device.
 *
 * @param pixels what the device makes of them, if they are an image's bytes
 */
public record Feed(String name, Literal values, @Nullable PixelLevels pixels) {
  public void load(Net net) {
    if (pixels == null) {
      net.load(name, values);
    } else {
      Tensor bytes = net.stage(stageName(), values);
      net.load(name, DataType.FLOAT32, values.shape(), input -> pixels.ops(bytes, input));
    }
  }

  /** Loads other values of this kind, which {@code gather} writes on the device. */
  public void load(Net net, Shape shape, Function<Tensor, Op> gather) {
    if (pixels == null) {
      net.load(name, values.type(), shape, input -> List.of(gather.apply(input)));
      return;
    }
    Tensor bytes = net.stage(stageName(), DataType.UINT8, shape);
    net.load(
        name,
        DataType.FLOAT32,
        shape,
        input -> {
          List<Op> ops = new ArrayList<>(List.of(gather.apply(bytes)));
          ops.addAll(pixels.ops(bytes, input));
          return ops;
        });
  }

  private String stageName() {
    return name + " as bytes";
  }
}
