package cortado.kernels.cpu.onednn;

import static java.util.Objects.requireNonNull;
import static org.bytedeco.dnnl.global.dnnl.*;

import com.sun.jna.Native;
import cortado.kernels.Backend;
import cortado.kernels.Constants;
import cortado.kernels.DeviceException;
import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Caller;
import cortado.kernels.cpu.x86.Declined;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import cortado.kernels.cpu.x86.SharedRoutine;
import cortado.kernels.portable.Loop;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.bytedeco.dnnl.*;
import org.bytedeco.javacpp.Pointer;
import org.jspecify.annotations.Nullable;

/**
 * The oneDNN primitives and generated routines that make up one operation, and the owner of all
 * their handles.
 */
public final class Recipe implements Kernel {
  private static final int ALIGNMENT = 64;

  /** The C type {@code dnnl_exec_arg_t} is an int, padding and a pointer. */
  private static final int ARGUMENT_BYTES = 16;

  /** With fewer elements than this for each thread, waking them costs more than it saves. */
  private static final int MIN_SHARE = 16_384;

  /** Where many threads would need more than this between them, oneDNN takes over. */
  private static final long MAX_SHARED_BYTES = 1L << 30;

  private final RecipeBackend backend;
  private final Resources handles = new Resources();
  private final dnnl_primitive_attr attributes;
  private final List<Runnable> calls = new ArrayList<>();
  private final List<Temporary> temporaries = new ArrayList<>();
  private long scratchBytes;
  private long scratchAddress;
  private @Nullable BooleanSupplier condition;
  private @Nullable Kernel otherwise;

  private Recipe(RecipeBackend backend) {
    this.backend = backend;
    attributes = newAttributes();
  }

  /** Returns null if the steps decline the operation. */
  public static @Nullable Recipe write(RecipeBackend backend, Consumer<Recipe> steps) {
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

  /** Sets a condition to check before each run. Where it fails, the next recipe runs. */
  public void onlyWhen(BooleanSupplier holds) {
    condition = holds;
  }

  /**
   * Prepares the kernel for the runs in which {@link #onlyWhen}'s condition fails, if there is one.
   */
  public Recipe orElse(Supplier<Kernel> next) {
    if (condition != null) {
      otherwise = handles.orClose(() -> handles.add(next.get()));
    }
    return this;
  }

  public static void check(int status) {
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

  /** Returns attributes that the caller may add to. */
  dnnl_primitive_attr newAttributes() {
    var made = new dnnl_primitive_attr();
    check(dnnl_primitive_attr_create(made));
    handles.onClose(() -> dnnl_primitive_attr_destroy(made));
    // oneDNN's own scratchpad is shared between threads, which would make tasks collide.
    check(dnnl_primitive_attr_set_scratchpad_mode(made, dnnl_scratchpad_mode_user));
    return made;
  }

  ThreadPool pool() {
    return backend.pool();
  }

  public int threads() {
    return backend.pool().size();
  }

  /**
   * Returns how many threads are worth using. A <i>piece</i> is the least work that a thread takes,
   * and a <i>share</i> is all pieces of one thread.
   */
  public int shares(int pieces, long elements) {
    return (int) Math.max(1, Math.min(Math.min(threads(), pieces), elements / MIN_SHARE));
  }

  /** Describes a dense tensor. */
  dnnl_memory_desc dense(Layout layout, long... dims) {
    return dense(layout, dims, dnnl_f32);
  }

  /** Likewise for another of oneDNN's types. */
  dnnl_memory_desc dense(Layout layout, long[] dims, int type) {
    return strided(dims, layout.strides(dims), type);
  }

  dnnl_memory_desc strided(long[] dims, long[] strides) {
    return strided(dims, strides, dnnl_f32);
  }

  dnnl_memory_desc strided(long[] dims, long[] strides, int type) {
    return description(
        md -> dnnl_memory_desc_create_with_strides(md, dims.length, dims, type, strides));
  }

  /** Describes a tensor whose layout the primitive may choose. */
  dnnl_memory_desc anyLayout(long... dims) {
    return anyLayout(dims, dnnl_f32);
  }

  dnnl_memory_desc anyLayout(long[] dims, int type) {
    return description(
        md -> dnnl_memory_desc_create_with_tag(md, dims.length, dims, type, dnnl_format_tag_any));
  }

  /** Creates a primitive descriptor. */
  dnnl_primitive_desc plan(ToIntFunction<dnnl_primitive_desc> create) {
    var plan = new dnnl_primitive_desc();
    int status = create.applyAsInt(plan);
    Declined.require(status != dnnl_unimplemented && status != dnnl_invalid_arguments);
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
      Declined.require(!name.getPointer(0).getString(0).startsWith("ref"));
    }
    return plan;
  }

  /** Returns the layout that a primitive wants for one of its arguments. */
  static dnnl_memory_desc wanted(dnnl_primitive_desc plan, int role) {
    return dnnl_primitive_desc_query_md(plan, dnnl_query_exec_arg_md, role);
  }

  /** Returns an argument in a tensor's memory, read as the primitive describes that role. */
  static Argument with(int role, @Nullable Tensor tensor) {
    return new Argument(role, tensor == null ? null : Location.of(tensor));
  }

  static Argument with(int role, @Nullable Location place) {
    return new Argument(role, place);
  }

  /** Returns scratch memory for one role of a primitive, or null if it has no such role. */
  @Nullable Location temporary(dnnl_primitive_desc plan, int role) {
    dnnl_memory_desc layout = wanted(plan, role);
    return layout == null || floatsIn(layout) == 0 ? null : scratch(floatsIn(layout));
  }

  static long floatsIn(dnnl_memory_desc layout) {
    return (dnnl_memory_desc_get_size(layout) + Float.BYTES - 1) / Float.BYTES;
  }

  /** Sets aside memory whose contents last only while this recipe runs. */
  public Location scratch(long floats) {
    return scratch(floats, 1).first();
  }

  /** Likewise for each of some threads. */
  public Location scratch(long floats, int shares) {
    long bytes = (Float.BYTES * floats + ALIGNMENT - 1) & -ALIGNMENT;
    var place = new Location(scratchBytes, true, bytes / Float.BYTES);
    scratchBytes += bytes * shares;
    Declined.require(shares == 1 || scratchBytes < MAX_SHARED_BYTES);
    return place;
  }

  /** Returns a view of scratch memory, which holds only while this recipe runs. */
  public FloatBuffer floats(Location place) {
    FloatBuffer all = backend.scratch().contents().asFloatBuffer();
    int from = (int) (place.bytes() / Float.BYTES);
    return all.slice(from, all.capacity() - from);
  }

  /**
   * Returns the place of weights in another form. {@code author} appends the steps that write it,
   * which run once if the weights are constant, and otherwise every time.
   *
   * @param form tells this form from others of the same weights
   */
  public Location prepared(
      Tensor weights, Object form, long floats, BiConsumer<Recipe, Location> author) {
    Constants constants = weights.buffer().constants();
    if (constants == null) {
      Location place = scratch(floats);
      author.accept(this, place);
      return place;
    }
    Object key =
        List.of(Location.of(weights), weights.shape(), Arrays.toString(weights.strides()), form);
    return Location.of(
        constants.get(
            key,
            Float.BYTES * floats,
            memory -> {
              try (Recipe once =
                  write(backend, recipe -> author.accept(recipe, Location.of(memory)))) {
                Declined.require(once != null);
                requireNonNull(once).run();
              }
            }));
  }

  /** Returns the weights in the layout that a primitive wants, given the one that they have. */
  Argument packed(dnnl_primitive_desc plan, Tensor weights, dnnl_memory_desc plain) {
    dnnl_memory_desc layout = wanted(plan, DNNL_ARG_WEIGHTS);
    return with(
        DNNL_ARG_WEIGHTS,
        prepared(
            weights,
            new PackedLayout(layout),
            floatsIn(layout),
            (into, place) ->
                into.reorder(
                    plain, with(DNNL_ARG_FROM, weights), layout, with(DNNL_ARG_TO, place))));
  }

  /** Appends generated code, whose pieces are dealt evenly to at most as many threads. */
  public void generate(int pieces, int shares, Consumer<Assembler> author) {
    Declined.require(Routine.USABLE && shares <= pieces);
    var code = new Assembler();
    author.accept(code);
    Routine routine = handles.add(new Routine(code.finish()));
    var loop =
        new Loop(
            shares,
            (from, to) -> {
              for (long share = from; share < to; share++) {
                long first = pieces * share / shares;
                routine.run(scratchAddress, first, pieces * (share + 1) / shares - first, share);
              }
            });
    then(() -> pool().run(loop));
  }

  /** Returns the routine of a source, which lasts as long as this recipe. */
  public Routine routine(SharedRoutine.Source source) {
    Declined.require(Routine.USABLE);
    return handles.add(new SharedRoutine(source)).routine();
  }

  /**
   * Appends pieces of work that call routines. Each thread starts with its own share of them, whose
   * data it is likely to have, and then helps the others.
   */
  public void deal(int pieces, int shares, ObjIntConsumer<Caller> work) {
    Location arguments = scratch(Caller.FLOATS, shares);
    var taken = new AtomicIntegerArray(shares);
    IntUnaryOperator start = share -> (int) ((long) pieces * share / shares);
    Loop loop =
        Loop.each(
            shares,
            share -> {
              var caller = new Caller(backend.scratch(), arguments, share);
              for (int i = 0; i < shares; i++) {
                int owner = (share + i) % shares;
                int end = start.applyAsInt(owner + 1);
                for (int piece; (piece = taken.getAndIncrement(owner)) < end; ) {
                  work.accept(caller, piece);
                  caller.flush();
                }
              }
            });
    then(
        () -> {
          IntStream.range(0, shares).forEach(share -> taken.set(share, start.applyAsInt(share)));
          pool().run(loop);
        });
  }

  /** Appends a loop that may call oneDNN. */
  void onThreads(Loop loop) {
    then(backend::enter);
    then(() -> pool().run(loop));
  }

  public void then(Runnable step) {
    calls.add(step);
  }

  /** Appends another operation, which may overwrite all the scratch memory. */
  public void include(Op op) {
    then(handles.add(backend.prepare(op, Backend.Engine.FASTEST))::run);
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
      if (argument.place != null) {
        dnnl_memory memory = memory(wanted(plan, argument.role), argument.place);
        table.setInt((long) ARGUMENT_BYTES * count, argument.role);
        table.setLong((long) ARGUMENT_BYTES * count + Long.BYTES, memory.address());
        count++;
      }
    }
    var pointer = new dnnl_exec_arg_t(new Address(com.sun.jna.Pointer.nativeValue(table)));
    int given = count;
    then(() -> check(dnnl_primitive_execute(primitive, backend.enter(), given, pointer)));
  }

  @Override
  public void run() {
    if (otherwise != null && !requireNonNull(condition).getAsBoolean()) {
      otherwise.run();
      return;
    }
    if (scratchAddress != backend.scratch().address()) {
      scratchAddress = backend.scratch().address();
      for (Temporary temporary : temporaries) {
        check(
            dnnl_memory_set_data_handle(
                temporary.memory, new Address(scratchAddress + temporary.offset)));
      }
    }
    calls.forEach(Runnable::run);
  }

  @Override
  public void close() {
    calls.clear();
    temporaries.clear();
    handles.close();
  }

  private dnnl_memory_desc description(ToIntFunction<dnnl_memory_desc> create) {
    var description = new dnnl_memory_desc();
    Declined.require(create.applyAsInt(description) == dnnl_success);
    handles.onClose(() -> dnnl_memory_desc_destroy(description));
    return description;
  }

  private dnnl_memory memory(dnnl_memory_desc layout, Location place) {
    var memory = new dnnl_memory();
    check(
        dnnl_memory_create(
            memory, layout, engine(), new Address(place.inScratch() ? 0 : place.bytes())));
    handles.onClose(() -> dnnl_memory_destroy(memory));
    if (place.inScratch()) {
      temporaries.add(new Temporary(memory, place.bytes()));
    }
    return memory;
  }

  /** What plays one role, such as {@code DNNL_ARG_SRC}, in a primitive. */
  record Argument(int role, @Nullable Location place) {}

  private record Temporary(dnnl_memory memory, long offset) {}

  private static final class Address extends Pointer {
    Address(long value) {
      address = value;
    }
  }
}
