package cortado.runtime.plan;

import cortado.kernels.Backend;
import cortado.kernels.Kernel;
import cortado.kernels.Resources;
import cortado.runtime.graph.Stage;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** A plan whose buffers have memory and whose operations are prepared. */
final class Program implements AutoCloseable {
  final Plan plan;
  final Report report;
  private final Resources resources = new Resources();
  private final List<List<Kernel>> kernels;
  private final int[] gradientEnds;

  Program(Plan plan, Backend backend) {
    this.plan = plan;
    report = plan.report();
    gradientEnds = plan.gradientEnds();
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

  void run(Stage stage, Net.Observer observer) {
    for (int i = 0; i < plan.tape.steps(stage).size(); i++) {
      run(stage, i, observer);
    }
  }

  /**
   * After each step, tells {@code finished} the offset from which the flat gradient is complete.
   */
  void runBackward(Net.Observer observer, IntConsumer finished) {
    for (int i = 0; i < gradientEnds.length; i++) {
      finished.accept(gradientEnds[i]);
      run(Stage.BACKWARD, i, observer);
    }
    finished.accept(0);
  }

  @SuppressWarnings("EnumOrdinal") // The list was made from Stage.values().
  private void run(Stage stage, int index, Net.Observer observer) {
    observer.run(stage, plan.tape.steps(stage).get(index), kernels.get(stage.ordinal()).get(index));
  }

  @Override
  public void close() {
    resources.close();
  }
}
