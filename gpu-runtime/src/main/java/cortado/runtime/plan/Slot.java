package cortado.runtime.plan;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Buffer;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Stage;
import cortado.runtime.autograd.Step;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One allocation, shared by buffers whose lifetimes do not overlap. */
public final class Slot {
  /**
   * Set to false to give each buffer its own allocation, so that a memory checker sees overruns.
   */
  private static final String REUSE_PROPERTY = "cortado.reuseBuffers";

  private static final int RESTING_STEPS = 4;

  private final List<Buffer> buffers = new ArrayList<>();
  private long bytes;
  private int freedAt;

  public long bytes() {
    return bytes;
  }

  public List<Buffer> buffers() {
    return buffers;
  }

  /**
   * Returns slots for all of a program's own buffers, the largest first. Where several kernels may
   * run at once, a training program reuses a freed slot only some steps later, because its next
   * writer would have to wait for its last reader.
   */
  public static List<Slot> assign(Plan plan, int concurrency) {
    int rest = plan.tape.steps(Stage.BACKWARD).isEmpty() ? 0 : RESTING_STEPS * (concurrency - 1);
    boolean reuse = Boolean.parseBoolean(System.getProperty(REUSE_PROPERTY, "true"));
    List<Step> steps = plan.steps();
    List<Operands> operands = steps.stream().map(step -> Operands.of(step.op())).toList();
    Map<Buffer, Integer> lastUse = new HashMap<>();
    for (int i = 0; i < steps.size(); i++) {
      for (Tensor tensor : operands.get(i).all()) {
        lastUse.put(tensor.buffer(), i);
      }
    }
    plan.results().forEach(result -> lastUse.put(result, steps.size()));

    Set<Buffer> external = plan.external();
    external.addAll(plan.tape.literals().values());
    List<Slot> all = new ArrayList<>();
    List<Slot> free = new ArrayList<>();
    Deque<Slot> resting = new ArrayDeque<>();
    Map<Buffer, Slot> live = new HashMap<>();
    for (int i = 0; i < steps.size(); i++) {
      while (!resting.isEmpty() && resting.element().freedAt + rest < i) {
        free.add(resting.remove());
      }
      List<Buffer> used =
          operands.get(i).all().stream()
              .map(Tensor::buffer)
              .filter(buffer -> !external.contains(buffer))
              .distinct()
              .toList();
      Buffer overwritten = overwritable(steps.get(i).op(), operands.get(i));
      for (Buffer buffer : used) {
        if (live.containsKey(buffer)) {
          continue;
        }
        boolean inPlace =
            reuse && live.containsKey(overwritten) && Objects.equals(lastUse.get(overwritten), i);
        Slot slot =
            inPlace ? requireNonNull(live.remove(overwritten)) : take(free, all, buffer.bytes());
        slot.buffers.add(buffer);
        slot.bytes = Math.max(slot.bytes, buffer.bytes());
        live.put(buffer, slot);
      }
      for (Buffer buffer : used) {
        if (reuse && Objects.equals(lastUse.get(buffer), i) && live.containsKey(buffer)) {
          resting.add(live.remove(buffer));
          resting.getLast().freedAt = i;
        }
      }
    }
    all.sort(Comparator.comparingLong(Slot::bytes).reversed());
    return all;
  }

  /**
   * Returns the buffer whose memory the operation may write its result over, element for element.
   */
  private static @Nullable Buffer overwritable(Op op, Operands operands) {
    Tensor x = op.overwritable();
    if (x == null) {
      return null;
    }
    Tensor y = operands.outputs().get(0);
    boolean aligned =
        x.type() == y.type()
            && x.offset() == 0
            && y.offset() == 0
            && x.isLaidOutLike(y)
            && y.count() == y.buffer().size();
    boolean readOnce =
        operands.inputs().stream().filter(input -> input.buffer().equals(x.buffer())).count() == 1;
    return aligned && readOnce ? x.buffer() : null;
  }

  /** Takes the smallest free slot that fits, else the largest, which will grow, else a new one. */
  private static Slot take(List<Slot> free, List<Slot> all, long bytes) {
    Comparator<Slot> bySize = Comparator.comparingLong(Slot::bytes);
    Optional<Slot> best =
        free.stream()
            .filter(slot -> slot.bytes >= bytes)
            .min(bySize)
            .or(() -> free.stream().max(bySize))
            // A few long-lived numbers must not sit on a whole image's memory.
            .filter(slot -> slot.bytes / 16 <= bytes);
    best.ifPresent(free::remove);
    return best.orElseGet(
        () -> {
          all.add(new Slot());
          return all.get(all.size() - 1);
        });
  }
}
