package cortado.kernels.cpu;

import cortado.kernels.Memory;
import cortado.kernels.Tensor;

/**
 * Where a recipe's data lies: at an address, or at an offset into the backend's scratch memory.
 *
 * @param floatsPerShare the distance between the threads' own copies, or 0 if there is only one
 */
record Place(long bytes, boolean inScratch, long floatsPerShare) {
  static Place of(Tensor tensor) {
    return of(tensor.buffer().memory()).plus(tensor.offset());
  }

  static Place of(Memory memory) {
    return new Place(((NativeMemory) memory).address(), false, 0);
  }

  Place plus(long floats) {
    return new Place(bytes + Float.BYTES * floats, inScratch, floatsPerShare);
  }

  /** Returns the first thread's copy, from which the others can be reached. */
  Place first() {
    return new Place(bytes, inScratch, 0);
  }
}
