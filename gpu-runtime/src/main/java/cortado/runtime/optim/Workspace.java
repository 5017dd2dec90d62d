package cortado.runtime.optim;

import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.runtime.program.Transfers;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A solver's vectors and kernels on its device. They last until their owner is closed. */
final class Workspace {
  private record Key(String name, int size) {}

  private final Device device;
  private final Backend backend;
  private final Resources owner;
  private final Map<Key, Tensor> vectors = new HashMap<>();

  Workspace(Device device, Backend backend, Resources owner) {
    this.device = device;
    this.backend = backend;
    this.owner = owner;
  }

  /** Returns the vector of that name and size, which starts as zeros. */
  Tensor vector(String name, int size) {
    return vectors.computeIfAbsent(
        new Key(name, size), unused -> Transfers.zeros(device, backend, owner, name, size));
  }

  void write(float[] values, Tensor to) {
    Transfers.write(backend, values, to);
  }

  List<Kernel> prepare(List<Op> ops) {
    return ops.stream().map(op -> owner.add(backend.prepare(op, Backend.Engine.FASTEST))).toList();
  }
}
