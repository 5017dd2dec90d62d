package cortado.runtime.exec;

import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.DeviceException;
import cortado.kernels.Literal;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.data.Batch;
import cortado.runtime.data.Feed;
import cortado.runtime.data.Field;
import cortado.runtime.data.Intake;
import cortado.runtime.data.Shard;
import cortado.runtime.program.Transfers;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A whole shard on a GPU, ready for the net, so that a step sends only the numbers of its rows. */
final class ResidentRows {
  private static final Logger LOG = LoggerFactory.getLogger(ResidentRows.class);

  /** Row numbers travel as floats. */
  private static final int MAX_ROWS = 1 << 24;

  /** The rest of the free memory stays for validation and for other tasks. */
  private static final int MEMORY_SHARE = 3;

  /** All rows of one input, in the form that {@code kind} has a batch of them. */
  private record Resident(Feed kind, Tensor all) {}

  private final Trainer trainer;
  private final List<Resident> inputs = new ArrayList<>();
  private final Tensor numbers;
  private final Tensor unusedFault;

  private ResidentRows(Trainer trainer, Shard shard, Batch batch, Intake intake, Resources owner) {
    this.trainer = trainer;
    Device device = trainer.device();
    Backend backend = trainer.learner().backend();
    numbers = Transfers.allocate(device, owner, "row numbers", batch.capacity());
    unusedFault = Transfers.allocate(device, owner, "row fault", 1);
    for (int from = 0; from < shard.rows(); from += batch.capacity()) {
      int[] rows = IntStream.range(from, Math.min(from + batch.capacity(), shard.rows())).toArray();
      shard.gather(rows, 0, rows.length, batch);
      List<Feed> feeds = intake.prepare(batch, trainer.groups(batch), null).get(0);
      for (int i = 0; i < feeds.size(); i++) {
        Feed feed = feeds.get(i);
        Literal values = feed.values();
        if (from == 0) {
          Shape shape = Shape.of(shard.rows(), values.shape().count() / rows.length);
          String name = "all rows of " + feed.name();
          Tensor all = Transfers.allocate(device, owner, name, values.type(), shape.count());
          inputs.add(new Resident(feed, all.reshape(shape)));
        }
        values.upload(backend, inputs.get(i).all.slice(0, from, rows.length));
      }
    }
  }

  /** Returns null if the rows do not fit, or differ from one epoch to the next. */
  static @Nullable ResidentRows of(
      Trainer trainer, Shard shard, Batch batch, Intake intake, Resources owner) {
    long bytes = shard.bytes();
    for (int column = 0; column < batch.fields().size(); column++) {
      Field field = batch.fields().get(column);
      // A transform on the host makes floats of an image's bytes.
      bytes += intake.widens(column, field) ? (Float.BYTES - 1L) * field.width() * shard.rows() : 0;
    }
    if (!intake.isRepeatable()
        || shard.rows() == 0
        || shard.rows() > MAX_ROWS
        || shard.hasDeepImages()
        || batch.fields().stream()
            .anyMatch(f -> (long) f.width() * shard.rows() > Integer.MAX_VALUE)
        || bytes > trainer.device().freeBytes() / MEMORY_SHARE) {
      return null;
    }
    Resources own = owner.add(new Resources());
    try {
      ResidentRows rows = own.orClose(() -> new ResidentRows(trainer, shard, batch, intake, own));
      LOG.info("The {} rows stay on the GPU", shard.rows());
      return rows;
    } catch (DeviceException taken) {
      LOG.info("The rows stay on the host: {}", taken.getMessage());
      return null;
    }
  }

  void load(int[] rows) {
    float[] values = new float[rows.length];
    IntStream.range(0, rows.length).forEach(i -> values[i] = (float) rows[i]);
    Tensor wanted = numbers.slice(0, 0, rows.length);
    Transfers.write(trainer.learner().backend(), values, wanted);
    for (Resident input : inputs) {
      Shape flat = input.all.shape().with(0, rows.length);
      input.kind.load(
          trainer.learner().net(),
          trainer.blueprint().withRows(input.kind.name(), rows.length),
          to -> new Op.GatherRows(input.all, wanted, to.reshape(flat), unusedFault));
    }
  }
}
