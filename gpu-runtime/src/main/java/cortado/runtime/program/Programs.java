package cortado.runtime.program;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.Constants;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Memory;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.graph.Input;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.plan.Plan;
import cortado.runtime.plan.PlanCompiler;
import cortado.runtime.plan.Slot;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A net's most recent programs and their memory. Only one runs at a time, so they all share the
 * same blocks, and a last short batch or another Filter count costs no more memory.
 */
final class Programs implements AutoCloseable {
  private static final int CAPACITY = 32;
  private static final long MAX_PADDED_BYTES = 256 << 20;

  /** All that tells one of a net's programs from another. */
  record Key(
      Goal goal, Map<String, Shape> inputs, Map<Integer, Integer> kept, Map<String, Memory> lent) {}

  /** A program with the memory of its literals, which differ from those of other shapes. */
  private record Entry(Program program, Resources owned) {}

  private final PlanCompiler compiler;
  private final Device device;
  private final Backend backend;
  private final Memory weights;
  private final @Nullable Memory gradients;
  private final RowGradients rowGradients;
  private final @Nullable Constants constants;
  private final Map<Key, Entry> cache = new LinkedHashMap<>(CAPACITY, 1, true);
  private final Map<String, Memory> blocks = new HashMap<>();
  private final Map<String, Buffer> inputs = new HashMap<>();
  private final boolean wantsHeadroom;

  Programs(
      Blueprint blueprint,
      Device device,
      Backend backend,
      Memory weights,
      @Nullable Memory gradients,
      RowGradients rowGradients,
      @Nullable Constants constants) {
    this.constants = constants;
    compiler = new PlanCompiler(blueprint, backend, constants != null);
    this.device = device;
    this.backend = backend;
    this.weights = weights;
    this.gradients = gradients;
    this.rowGradients = rowGradients;
    wantsHeadroom =
        blueprint.graph().nodes().stream()
            .anyMatch(
                node ->
                    node.layer() instanceof Input input
                        && input.allowsParts()
                        && input.isPacked(0));
  }

  /** The program is valid until the next call of this method or of {@link #input}. */
  Program get(Key key) {
    Entry entry = cache.get(key);
    if (entry == null) {
      Plan plan = bound(compiler.compile(key.goal, key.inputs, key.kept), key.lent);
      var owned = new Resources();
      entry =
          owned.orClose(
              () -> {
                writeLiterals(plan, owned);
                return new Entry(owned.add(new Program(plan, backend)), owned);
              });
      cache.put(key, entry);
      if (cache.size() > CAPACITY) {
        backend.synchronize();
        requireNonNull(cache.remove(cache.keySet().iterator().next())).owned.close();
      }
    }
    return entry.program;
  }

  private void writeLiterals(Plan plan, Resources owner) {
    plan.literalsInUse()
        .forEach(
            (literal, buffer) -> {
              buffer.bind(owner.add(device.allocate(buffer.name(), buffer.bytes())));
              literal.upload(backend, Tensor.of(buffer, 0, literal.shape()));
            });
  }

  /** Returns the memory that every program reads an input from, as one lasting buffer. */
  Buffer input(String name, DataType type, int size) {
    Buffer buffer = inputs.computeIfAbsent(name, unused -> new Buffer(name, type));
    if (buffer.type() != type) {
      throw new IllegalArgumentException(
          "input \"%s\" is used as both %s and %s".formatted(name, buffer.type(), type));
    }
    buffer.bind(block("input " + name, type.bytes(size)));
    return buffer;
  }

  private Plan bound(Plan plan, Map<String, Memory> lent) {
    if (constants == null) {
      plan.weights.bind(weights);
    } else {
      plan.weights.bindConstant(weights, constants);
      plan.bindHoisted(constants, backend);
    }
    if (gradients != null) {
      plan.gradients.bind(gradients);
      rowGradients.bind(plan);
    }
    plan.key.buffer().bind(block("random key", plan.key.bytes()));
    plan.inputs.forEach(
        (name, tensor) ->
            tensor
                .buffer()
                .bind(
                    lent.containsKey(name)
                        ? lent.get(name)
                        : input(name, tensor.type(), tensor.count()).memory()));
    List<Slot> slots = Slot.assign(plan, backend.concurrency());
    for (int i = 0; i < slots.size(); i++) {
      Memory memory = block("activations " + i, slots.get(i).bytes());
      slots.get(i).buffers().forEach(buffer -> buffer.bind(memory));
    }
    return plan;
  }

  /** Blocks only grow. Replacing one ends every program, since their kernels hold its address. */
  private Memory block(String name, long bytes) {
    Memory block = blocks.get(name);
    if (block != null && block.bytes() >= bytes) {
      return block;
    }
    if (block != null) {
      forget();
      blocks.remove(name);
      block.close();
    }
    block = device.allocate(name, withHeadroom(bytes));
    blocks.put(name, block);
    return block;
  }

  /**
   * Over-allocates for a text model, whose batches differ in tokens and whose programs are slow to
   * prepare again. A host gets more than a GPU, since its untouched pages cost nothing.
   */
  private long withHeadroom(long bytes) {
    return wantsHeadroom && bytes < MAX_PADDED_BYTES
        ? bytes + (device.freeBytes() == 0 ? bytes : bytes / 4)
        : bytes;
  }

  private void forget() {
    backend.synchronize();
    cache.values().forEach(entry -> entry.owned.close());
    cache.clear();
  }

  @Override
  public void close() {
    try (var resources = new Resources()) {
      blocks.values().forEach(resources::add);
      blocks.clear();
      cache.values().forEach(entry -> resources.add(entry.owned));
      cache.clear();
    }
  }
}
