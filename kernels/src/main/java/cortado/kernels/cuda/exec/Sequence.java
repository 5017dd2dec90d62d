package cortado.kernels.cuda.exec;

import static java.util.Objects.requireNonNull;

import cortado.kernels.DeviceException;
import cortado.kernels.Kernel;
import cortado.kernels.Resources;
import cortado.kernels.cuda.driver.CudaGraph;
import cortado.kernels.cuda.driver.Event;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Kernels on several streams, replayed as one graph. The first run is not recorded: cuDNN may
 * compile or refuse then, and a program for an odd batch size often runs only once.
 */
final class Sequence implements Kernel {
  private static final Logger LOG = LoggerFactory.getLogger(Sequence.class);

  private final CudaBackend backend;
  private final List<LaunchPlan> plans;
  private final List<StreamSchedule.Entry> entries;
  private final Resources resources;
  private final Event start;

  /** The event after each plan that another stream waits for. */
  private final Map<Integer, Event> signals = new HashMap<>();

  /** The last plan of each stream but the first. */
  private final Map<Integer, Integer> lasts = new TreeMap<>();

  private boolean hasRun;
  private boolean recordable = true;
  private @Nullable CudaGraph graph;
  private List<Long> recordedScratch = List.of();

  Sequence(CudaBackend backend, List<LaunchPlan> plans, Resources resources) {
    this.backend = backend;
    this.plans = plans;
    this.resources = resources;
    entries = StreamSchedule.of(plans.stream().map(LaunchPlan::op).toList(), backend.concurrency());
    start = Event.plain(resources);
    for (int i = 0; i < plans.size(); i++) {
      int stream = entries.get(i).stream();
      backend.stream(stream).scratch.growTo(plans.get(i).scratchBytes());
      if (stream > 0) {
        lasts.put(stream, i);
      }
    }
    Stream.concat(entries.stream().flatMap(e -> e.awaited().stream()), lasts.values().stream())
        .distinct()
        .forEach(index -> signals.put(index, Event.plain(resources)));
  }

  @Override
  public void run() {
    backend.enter();
    if (hasRun && recordable && !backend.scratchAddresses().equals(recordedScratch)) {
      record();
    }
    hasRun = true;
    if (graph == null) {
      queue();
    } else {
      graph.launch();
    }
  }

  private void record() {
    forgetGraph();
    try {
      graph = new CudaGraph(backend.stream(0).handle, this::queue);
      recordedScratch = backend.scratchAddresses();
    } catch (DeviceException e) {
      recordable = false;
      LOG.warn("Launching GPU kernels one by one, which is slower: {}", e.getMessage());
    }
  }

  /** The other streams start after the first one's earlier work, and end before its later work. */
  private void queue() {
    start.mark(backend.stream(0).handle);
    lasts.keySet().forEach(stream -> start.precede(backend.stream(stream).handle));
    for (int i = 0; i < plans.size(); i++) {
      CudaStream stream = backend.stream(entries.get(i).stream());
      entries.get(i).awaited().forEach(index -> signal(index).precede(stream.handle));
      plans.get(i).queue(stream);
      if (signals.containsKey(i)) {
        signal(i).mark(stream.handle);
      }
    }
    lasts.values().forEach(index -> signal(index).precede(backend.stream(0).handle));
  }

  private Event signal(int index) {
    return requireNonNull(signals.get(index));
  }

  private void forgetGraph() {
    if (graph != null) {
      graph.close();
      graph = null;
    }
  }

  @Override
  public void close() {
    try (resources) {
      backend.device().enter();
      forgetGraph();
    }
  }
}
