package cortado.runtime.exec;

import cortado.kernels.Backend;
import cortado.kernels.Constants;
import cortado.kernels.Device;
import cortado.kernels.Memory;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.runtime.data.GroupLimit;
import cortado.runtime.data.Intake;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.program.Net;
import cortado.runtime.program.Transfers;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;

/** One copy of a model's weights on a device, and the nets that tasks borrow to score with it. */
final class LoadedModel implements AutoCloseable {
  private final Resources resources = new Resources();
  private final Blueprint blueprint;
  private final RaggedInputs ragged;
  private final GroupLimit limit;
  private final Device device;
  private final Memory weights;
  private final Constants constants;
  private final Map<Integer, Deque<Replica>> idle = new HashMap<>();
  private int loans;
  private long lastUse = System.nanoTime();

  LoadedModel(ScoringTask task, Device device) {
    this.device = device;
    blueprint = task.blueprint();
    ragged = task.ragged();
    limit = MemoryBudget.scoring(blueprint, ragged, device);
    constants = resources.add(new Constants(device));
    weights =
        resources.orClose(
            () -> {
              try (Backend backend = device.open(1)) {
                Tensor tensor =
                    Transfers.copyOf(device, backend, resources, "weights", task.weights());
                backend.synchronize();
                return tensor.buffer().memory();
              }
            });
  }

  synchronized Scorer lend(int threads) {
    Deque<Replica> replicas = idle.computeIfAbsent(threads, unused -> new ArrayDeque<>());
    Replica replica =
        replicas.isEmpty()
            ? new Replica(
                resources.add(
                    new Net(
                        blueprint,
                        device,
                        resources.add(device.open(threads)),
                        weights,
                        constants)),
                new Intake(blueprint, ragged))
            : replicas.pop();
    loans++;
    return new Scorer(
        blueprint, ragged, limit, replica.net, replica.intake, () -> takeBack(replicas, replica));
  }

  private record Replica(Net net, Intake intake) {}

  private synchronized void takeBack(Deque<Replica> replicas, Replica replica) {
    replicas.push(replica);
    loans--;
    lastUse = System.nanoTime();
  }

  synchronized boolean hasBeenIdleFor(Duration time) {
    return loans == 0 && System.nanoTime() - lastUse >= time.toNanos();
  }

  @Override
  public synchronized void close() {
    resources.close();
  }
}
