package cortado.kernels;

import org.jspecify.annotations.Nullable;

/**
 * Named storage that gets its memory late. Operations are first written over unbound buffers, so
 * that a planner can see every lifetime before it decides which buffers share an allocation.
 */
public final class Buffer {
  private final String name;
  private int size;
  private @Nullable Memory memory;
  private @Nullable Constants constants;

  public Buffer(String name) {
    this.name = name;
  }

  /** Returns a buffer that is already bound. */
  public static Buffer over(String name, Memory memory) {
    Buffer buffer = new Buffer(name);
    buffer.bind(memory);
    return buffer;
  }

  public String name() {
    return name;
  }

  /** Returns the number of floats that its tensors reach. */
  public int size() {
    return size;
  }

  public Memory memory() {
    if (memory == null) {
      throw new IllegalStateException(name + " has no memory yet");
    }
    return memory;
  }

  public void bind(Memory target) {
    requireRoom(target, size);
    memory = target;
  }

  /** Binds memory whose contents are final, and names the place for what is derived from it. */
  public void bindConstant(Memory target, Constants derived) {
    bind(target);
    constants = derived;
  }

  /** Returns null if the contents may still change. */
  public @Nullable Constants constants() {
    return constants;
  }

  /** Every tensor passes through here, so none can reach outside its allocation. */
  void cover(long floats) {
    if (floats > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          name + " would hold " + floats + " values; the limit is 2^31 - 1");
    }
    if (memory != null) {
      requireRoom(memory, floats);
    }
    size = Math.max(size, (int) floats);
  }

  private void requireRoom(Memory target, long floats) {
    if (floats > target.size()) {
      throw new IllegalStateException(
          name + " needs " + floats + " floats but its memory holds " + target.size());
    }
  }

  @Override
  public String toString() {
    return name;
  }
}
