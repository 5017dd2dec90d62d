package cortado.ml.training;

import java.util.Iterator;
import java.util.function.Supplier;
import org.apache.spark.broadcast.Broadcast;

/** One task of the job that follows an epoch's last round: it measures the averaged weights. */
record ValidationWork(Assignment assignment, Broadcast<float[]> weights, Broadcast<Shelf> shelf)
    implements WorkerRdd.Work {
  @Override
  public double[] run(int index, Supplier<Iterator<byte[]>> rows) {
    return shelf
        .value()
        .lend(
            index,
            () -> new Deck(assignment, index, rows.get()),
            deck -> deck.holdout().measure(weights.value(), assignment.hardware().placement()));
  }
}
