package cortado.kernels.cuda.exec;

import com.sun.jna.Native;
import cortado.kernels.DataType;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.driver.Driver;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import jcuda.Pointer;
import jcuda.driver.CUfunction;
import jcuda.driver.JCudaDriver;
import org.jspecify.annotations.Nullable;

/**
 * One of our kernels with its arguments, laid out once in native memory as the driver wants them: a
 * table of pointers, followed by the values that they point to.
 *
 * <p>An argument is an {@code Integer}, a {@code Boolean}, an enum, a {@code Float}, an {@code
 * int[]} for a struct, or for a pointer a {@link Tensor}, a {@link Scratch.Area} or null. The
 * driver cannot tell what it is given, so they are checked here against the PTX. The address of a
 * bfloat16 tensor has its lowest bit set, which tells a kernel's {@code Real} its type.
 */
public final class Launch implements Consumer<CudaStream> {
  /** The threads in a block, as in {@code grid.cuh}. */
  public static final int BLOCK = 256;

  private final Gpu device;
  private final String doing;
  private final CUfunction function;
  private final int blocks;
  private final ByteBuffer memory;
  private final Pointer table;
  private final List<Patch> patches = new ArrayList<>();

  Launch(Gpu device, String kernel, int blocks, @Nullable Object[] arguments) {
    List<String> given = Arrays.stream(arguments).map(Launch::type).toList();
    if (!given.equals(Ptx.parameters(kernel))) {
      throw new IllegalArgumentException(
          "kernel %s takes %s but was given %s".formatted(kernel, Ptx.parameters(kernel), given));
    }
    this.device = device;
    this.blocks = blocks;
    doing = "launching " + kernel;
    function = device.function(kernel);

    int at = Long.BYTES * arguments.length;
    memory =
        ByteBuffer.allocateDirect(at + Arrays.stream(arguments).mapToInt(Launch::room).sum())
            .order(ByteOrder.nativeOrder());
    long start = com.sun.jna.Pointer.nativeValue(Native.getDirectBufferPointer(memory));
    for (int i = 0; i < arguments.length; i++) {
      memory.putLong(Long.BYTES * i, start + at);
      store(at, arguments[i]);
      at += room(arguments[i]);
    }
    table = Pointer.to(memory);
  }

  /** The driver copies the arguments before it returns. */
  @Override
  public void accept(CudaStream stream) {
    for (Patch patch : patches) {
      memory.putLong(patch.at, stream.scratch.address(patch.area));
    }
    Driver.check(
        JCudaDriver.cuLaunchKernel(
            function, blocks, 1, 1, BLOCK, 1, 1, 0, stream.handle, table, null),
        doing);
  }

  /** Null needs nothing: the memory starts as zeros. */
  @SuppressWarnings("EnumOrdinal") // A test holds the CUDA sources to the same order.
  private void store(int at, @Nullable Object argument) {
    if (argument instanceof Integer value) {
      memory.putInt(at, value);
    } else if (argument instanceof Boolean value) {
      memory.putInt(at, value ? 1 : 0);
    } else if (argument instanceof Enum<?> value) {
      memory.putInt(at, value.ordinal());
    } else if (argument instanceof Float value) {
      memory.putFloat(at, value);
    } else if (argument instanceof int[] fields) {
      memory.asIntBuffer().put(at / Integer.BYTES, fields);
    } else if (argument instanceof Tensor tensor) {
      int tag = tensor.type() == DataType.BFLOAT16 ? 1 : 0;
      if (tensor.buffer().memory() instanceof Scratch.Temporary temporary) {
        long offset = temporary.area().offset() + tensor.type().bytes(tensor.offset());
        patches.add(new Patch(at, new Scratch.Area(offset + tag)));
      } else {
        memory.putLong(at, GpuMemory.address(device, tensor) + tag);
      }
    } else if (argument instanceof Scratch.Area area) {
      patches.add(new Patch(at, area));
    }
  }

  private static String type(@Nullable Object argument) {
    if (argument == null || argument instanceof Tensor || argument instanceof Scratch.Area) {
      return "u64";
    }
    if (argument instanceof int[] fields) {
      return "b8[" + Integer.BYTES * fields.length + "]";
    }
    if (argument instanceof Integer || argument instanceof Boolean || argument instanceof Enum) {
      return "u32";
    }
    return argument instanceof Float ? "f32" : argument.getClass().getSimpleName();
  }

  /** Every value starts on a multiple of eight bytes. */
  private static int room(@Nullable Object argument) {
    return Long.BYTES * (argument instanceof int[] fields ? (fields.length + 1) / 2 : 1);
  }

  /** An argument that has to follow the scratch memory that the launch runs with. */
  private record Patch(int at, Scratch.Area area) {}
}
