package cortado.runtime.program;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Backend;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Stage;
import cortado.runtime.layout.GradientLayout.Bucket;
import cortado.runtime.layout.Report;
import cortado.runtime.plan.Plan;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** A plan whose buffers have memory and whose operations are prepared. */
final class Program implements AutoCloseable {
  final Plan plan;
  final Report report;
  private final Backend backend;
  private final Resources resources = new Resources();
  private final Map<Stage, List<Kernel>> kernels = new EnumMap<>(Stage.class);
  private final Map<Object, Kernel> sequences = new HashMap<>();
  private final int[] gradientEnds;

  Program(Plan plan, Backend backend) {
    this.plan = plan;
    this.backend = backend;
    report = plan.report();
    gradientEnds = plan.gradientEnds();
    for (Stage stage : Stage.values()) {
      kernels.put(
          stage,
          resources.orClose(
              () ->
                  plan.tape.steps(stage).stream()
                      .map(step -> resources.add(backend.prepare(step.op(), step.engine())))
                      .toList()));
    }
  }

  Tensor reportTensor() {
    return Tensor.of(plan.tape.report(), 0, Shape.of(report.size()));
  }

  void run(Stage stage, Net.Observer observer) {
    run(stage, 0, kernels(stage).size(), observer);
  }

  void runForward(List<Op> before, Net.Observer observer) {
    if (!before.isEmpty()) {
      sequence(before, () -> before.stream().map(this::prepare).toList()).run();
    }
    run(Stage.FORWARD, observer);
  }

  /** Runs the backward stage, and tells {@code finished} of each bucket once that is complete. */
  void runBackward(List<Bucket> buckets, Consumer<Bucket> finished, Net.Observer observer) {
    int done = 0;
    for (Bucket bucket : buckets) {
      int from = done;
      while (done < gradientEnds.length && gradientEnds[done] > bucket.from()) {
        done++;
      }
      run(Stage.BACKWARD, from, done, observer);
      finished.accept(bucket);
    }
    run(Stage.BACKWARD, done, gradientEnds.length, observer);
  }

  /** Returns every stage as one kernel, between two more lists of operations. */
  Kernel step(List<Op> before, ReportLog log, List<Kernel> after) {
    return sequence(
        List.of(before, after),
        () -> {
          List<Kernel> all = new ArrayList<>();
          before.forEach(op -> all.add(prepare(op)));
          all.addAll(kernels(Stage.FORWARD));
          all.add(prepare(log.append(reportTensor())));
          all.addAll(kernels(Stage.STATISTICS));
          all.addAll(kernels(Stage.BACKWARD));
          all.addAll(after);
          return all;
        });
  }

  private void run(Stage stage, int from, int to, Net.Observer observer) {
    if (!observer.equals(Net.Observer.NONE)) {
      for (int i = from; i < to; i++) {
        observer.run(stage, plan.tape.steps(stage).get(i), kernels(stage).get(i));
      }
    } else if (from < to) {
      sequence(List.of(stage, from, to), () -> kernels(stage).subList(from, to)).run();
    }
  }

  private Kernel sequence(Object key, Supplier<List<Kernel>> members) {
    return sequences.computeIfAbsent(key, unused -> resources.add(backend.sequence(members.get())));
  }

  private Kernel prepare(Op op) {
    return resources.add(backend.prepare(op, Backend.Engine.FASTEST));
  }

  private List<Kernel> kernels(Stage stage) {
    return requireNonNull(kernels.get(stage));
  }

  @Override
  public void close() {
    resources.close();
  }
}
