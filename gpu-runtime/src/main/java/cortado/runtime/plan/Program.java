package cortado.runtime.plan;

import cortado.kernels.Backend;
import cortado.kernels.Kernel;
import cortado.kernels.Resources;
import cortado.runtime.graph.Stage;
import cortado.runtime.graph.Step;
import java.util.List;
import java.util.stream.Stream;

/** A plan whose buffers have memory and whose operations are prepared. */
final class Program implements AutoCloseable {
  final Plan plan;
  final Report report;
  private final Resources resources = new Resources();
  private final List<List<Kernel>> kernels;

  Program(Plan plan, Backend backend) {
    this.plan = plan;
    report = plan.report();
    kernels =
        resources.orClose(
            () ->
                Stream.of(Stage.values())
                    .map(
                        stage ->
                            plan.tape.steps(stage).stream()
                                .map(
                                    step ->
                                        resources.add(backend.prepare(step.op(), step.engine())))
                                .toList())
                    .toList());
  }

  @SuppressWarnings("EnumOrdinal") // The list was made from Stage.values().
  void run(Stage stage, Net.Observer observer) {
    List<Step> steps = plan.tape.steps(stage);
    List<Kernel> prepared = kernels.get(stage.ordinal());
    for (int i = 0; i < steps.size(); i++) {
      observer.run(stage, steps.get(i), prepared.get(i));
    }
  }

  @Override
  public void close() {
    resources.close();
  }
}
