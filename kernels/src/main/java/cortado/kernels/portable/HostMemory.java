package cortado.kernels.portable;

import cortado.kernels.Memory;
import cortado.kernels.Tensor;
import java.nio.FloatBuffer;

/** Memory that Java can address. */
public interface HostMemory extends Memory {
  FloatBuffer floats();

  /** Returns a bounds-checked view that starts at the tensor's first element. */
  static FloatBuffer of(Tensor tensor) {
    FloatBuffer all = ((HostMemory) tensor.buffer().memory()).floats();
    return all.slice(tensor.offset(), tensor.buffer().size() - tensor.offset());
  }
}
