package cortado.kernels.cpu;

import static org.bytedeco.dnnl.global.dnnl.*;

import com.sun.jna.Native;
import cortado.kernels.DeviceException;
import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;
import org.bytedeco.dnnl.*;
import org.bytedeco.javacpp.Pointer;
import org.jspecify.annotations.Nullable;

/** The oneDNN primitives that make up one operation, and the owner of all their handles. */
final class Recipe implements Kernel {
  private static final int ALIGNMENT = 64;

  /** The C type {@code dnnl_exec_arg_t} is an int, padding and a pointer. */
  private static final int ARGUMENT_BYTES = 16;

  private final CpuBackend backend;
  private final Resources handles = new Resources();
  private final dnnl_primitive_attr attributes = new dnnl_primitive_attr();
  private final List<Call> calls = new ArrayList<>();
  private final List<Temporary> temporaries = new ArrayList<>();
  private long scratchBytes;
  private long scratchAddress;

  private Recipe(CpuBackend backend) {
    this.backend = backend;
    check(dnnl_primitive_attr_create(attributes));
    handles.onClose(() -> dnnl_primitive_attr_destroy(attributes));
    // oneDNN's own scratchpad is shared between threads, which would make tasks collide.
    check(dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
  }

  /** Returns null if oneDNN cannot do the work, or cannot do it by Caffe's rule. */
  static @Nullable Recipe write(CpuBackend backend, Consumer<Recipe> steps) {
    backend.enter();
    var recipe = new Recipe(backend);
    try {
      return recipe.handles.orClose(
          () -> {
            steps.accept(recipe);
            backend.reserveScratch(recipe.scratchBytes);
            return recipe;
          });
    } catch (Declined e) {
      return null;
    }
  }

  /** Gives up on the recipe unless the condition holds. */
  static void require(boolean condition) {
    if (!condition) {
      throw new Declined();
    }
  }

  static void check(int status) {
    if (status == dnnl_out_of_memory) {
      throw new DeviceException("oneDNN ran out of host memory; use a smaller batchSize");
    }
    if (status != dnnl_success) {
      throw new DeviceException("oneDNN failed with status " + status);
    }
  }

  dnnl_engine engine() {
    return backend.engine();
  }

  dnnl_primitive_attr attributes() {
    return attributes;
  }

  /** Describes a dense tensor. */
  dnnl_memory_desc dense(Layout layout, long... dims) {
    long[] strides = new long[dims.length];
    int[] order = layout.order(dims.length);
    long stride = 1;
    for (int i = dims.length - 1; i >= 0; i--) {
      strides[order[i]] = stride;
      stride *= dims[order[i]];
    }
    return strided(dims, strides);
  }

  dnnl_memory_desc strided(long[] dims, long[] strides) {
    return description(
        md -> dnnl_memory_desc_create_with_strides(md, dims.length, dims, dnnl_f32, strides));
  }

  /** Describes a tensor whose layout the primitive may choose. */
  dnnl_memory_desc anyLayout(long... dims) {
    return description(
        md ->
            dnnl_memory_desc_create_with_tag(md, dims.length, dims, dnnl_f32, dnnl_format_tag_any));
  }

  /** Creates a primitive descriptor. */
  dnnl_primitive_desc plan(ToIntFunction<dnnl_primitive_desc> create) {
    var plan = new dnnl_primitive_desc();
    int status = create.applyAsInt(plan);
    require(status != dnnl_unimplemented && status != dnnl_invalid_arguments);
    check(status);
    handles.onClose(() -> dnnl_primitive_desc_destroy(plan));
    return plan;
  }

  /** Like {@link #plan}, but declines oneDNN's reference code, which is slower than a Java loop. */
  dnnl_primitive_desc fastPlan(ToIntFunction<dnnl_primitive_desc> create) {
    dnnl_primitive_desc plan = plan(create);
    try (var name = new com.sun.jna.Memory(Native.POINTER_SIZE)) {
      check(
          dnnl_primitive_desc_query(
              plan,
              dnnl_query_impl_info_str,
              0,
              new Address(com.sun.jna.Pointer.nativeValue(name))));
      require(!name.getPointer(0).getString(0).startsWith("ref"));
    }
    return plan;
  }

  /** Returns the layout that a primitive wants for one of its arguments. */
  static dnnl_memory_desc wanted(dnnl_primitive_desc plan, int role) {
    return dnnl_primitive_desc_query_md(plan, dnnl_query_exec_arg_md, role);
  }

  /** Returns an argument in a tensor's memory, read as the primitive describes that role. */
  static Argument with(int role, @Nullable Tensor tensor) {
    return new Argument(role, tensor, null);
  }

  static Argument with(int role, @Nullable dnnl_memory memory) {
    return new Argument(role, null, memory);
  }

  /** Returns scratch memory for one role of a primitive, or null if it has no such role. */
  @Nullable dnnl_memory temporary(dnnl_primitive_desc plan, int role) {
    dnnl_memory_desc layout = wanted(plan, role);
    long bytes = layout == null ? 0 : dnnl_memory_desc_get_size(layout);
    if (bytes == 0) {
      return null;
    }
    dnnl_memory memory = memory(layout, 0);
    temporaries.add(new Temporary(memory, scratchBytes));
    scratchBytes += (bytes + ALIGNMENT - 1) & -ALIGNMENT;
    return memory;
  }

  /** Appends a copy from one layout to another. */
  void reorder(dnnl_memory_desc from, Argument source, dnnl_memory_desc to, Argument target) {
    execute(
        plan(
            pd -> dnnl_reorder_primitive_desc_create(pd, from, engine(), to, engine(), attributes)),
        source,
        target);
  }

  /** Appends a primitive. Arguments without memory are left out. */
  void execute(dnnl_primitive_desc plan, Argument... arguments) {
    var primitive = new dnnl_primitive();
    check(dnnl_primitive_create(primitive, plan));
    handles.onClose(() -> dnnl_primitive_destroy(primitive));
    List<Argument> all = new ArrayList<>(List.of(arguments));
    all.add(with(DNNL_ARG_SCRATCHPAD, temporary(plan, DNNL_ARG_SCRATCHPAD)));
    var table = handles.add(new com.sun.jna.Memory((long) ARGUMENT_BYTES * all.size()));
    int count = 0;
    for (Argument argument : all) {
      dnnl_memory memory =
          argument.tensor == null
              ? argument.memory
              : memory(wanted(plan, argument.role), NativeMemory.address(argument.tensor));
      if (memory != null) {
        table.setInt((long) ARGUMENT_BYTES * count, argument.role);
        table.setLong((long) ARGUMENT_BYTES * count + Long.BYTES, memory.address());
        count++;
      }
    }
    var pointer = new dnnl_exec_arg_t(new Address(com.sun.jna.Pointer.nativeValue(table)));
    calls.add(new Call(primitive, count, pointer));
  }

  @Override
  public void run() {
    dnnl_stream stream = backend.enter();
    if (scratchAddress != backend.scratchAddress()) {
      scratchAddress = backend.scratchAddress();
      for (Temporary temporary : temporaries) {
        check(
            dnnl_memory_set_data_handle(
                temporary.memory, new Address(scratchAddress + temporary.offset)));
      }
    }
    for (Call call : calls) {
      check(dnnl_primitive_execute(call.primitive, stream, call.count, call.arguments));
    }
  }

  @Override
  public void close() {
    calls.clear();
    temporaries.clear();
    handles.close();
  }

  private dnnl_memory_desc description(ToIntFunction<dnnl_memory_desc> create) {
    var description = new dnnl_memory_desc();
    require(create.applyAsInt(description) == dnnl_success);
    handles.onClose(() -> dnnl_memory_desc_destroy(description));
    return description;
  }

  private dnnl_memory memory(dnnl_memory_desc layout, long address) {
    var memory = new dnnl_memory();
    check(dnnl_memory_create(memory, layout, engine(), new Address(address)));
    handles.onClose(() -> dnnl_memory_destroy(memory));
    return memory;
  }

  /** What plays one role, such as {@code DNNL_ARG_SRC}, in a primitive. */
  record Argument(int role, @Nullable Tensor tensor, @Nullable dnnl_memory memory) {}

  private record Call(dnnl_primitive primitive, int count, dnnl_exec_arg_t arguments) {}

  private record Temporary(dnnl_memory memory, long offset) {}

  private static final class Address extends Pointer {
    Address(long value) {
      address = value;
    }
  }

  private static final class Declined extends RuntimeException {
    private static final long serialVersionUID = 1;
  }
}
