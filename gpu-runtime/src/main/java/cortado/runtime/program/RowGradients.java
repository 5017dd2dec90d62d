package cortado.runtime.program;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Backend;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.runtime.autograd.RowGradient;
import cortado.runtime.layout.GradientLayout;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.SparseRows;
import cortado.runtime.plan.Plan;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The gradients of a net's {@link GradientLayout#tables}, in that order. Each table keeps its
 * memory for each {@link RowGradient#capacityFor size} that it has needed, so kernels stay valid.
 */
public final class RowGradients {
  private record Key(int table, int rows) {}

  private final List<Parameter> tables;
  private final Device device;
  private final Backend backend;
  private final Resources owner;
  private final Map<Key, RowGradient> buffers = new HashMap<>();
  private List<RowGradient> current = List.of();

  RowGradients(GradientLayout layout, Device device, Backend backend, Resources owner) {
    tables = layout.tables();
    this.device = device;
    this.backend = backend;
    this.owner = owner;
  }

  /** Returns those of the last backward pass or {@link #upload}. */
  public List<RowGradient> current() {
    return current;
  }

  public List<SparseRows> download() {
    return current.stream()
        .map(
            gradient ->
                SparseRows.sorted(
                    gradient.rows().dim(1),
                    Transfers.readInts(backend, gradient.indices()),
                    Transfers.read(backend, gradient.rows())))
        .toList();
  }

  public void upload(List<SparseRows> gradients) {
    current =
        IntStream.range(0, tables.size())
            .mapToObj(i -> upload(tables.get(i), gradients.get(i)))
            .toList();
  }

  /** Gives memory to the row gradients that a plan writes. */
  void bind(Plan plan) {
    for (Parameter table : tables) {
      RowGradient written = plan.rowGradients.get(table.offset());
      if (written != null) {
        RowGradient buffer = buffer(table, written.indices().count());
        written.indices().buffer().bind(buffer.indices().buffer().memory());
        written.rows().buffer().bind(buffer.rows().buffer().memory());
      }
    }
  }

  /** Makes those that a plan's backward stage writes the current ones. */
  void follow(Plan plan) {
    current =
        tables.stream()
            .map(
                p -> buffer(p, requireNonNull(plan.rowGradients.get(p.offset())).indices().count()))
            .toList();
  }

  private RowGradient upload(Parameter table, SparseRows gradient) {
    int count = gradient.indices().length;
    RowGradient buffer = buffer(table, RowGradient.capacityFor(count, table.shape()));
    int[] indices = Arrays.copyOf(gradient.indices(), buffer.indices().count());
    Arrays.fill(indices, count, indices.length, -1);
    Transfers.write(backend, indices, buffer.indices());
    Transfers.write(
        backend, Arrays.copyOf(gradient.values(), buffer.rows().count()), buffer.rows());
    return buffer;
  }

  private RowGradient buffer(Parameter table, int rows) {
    return buffers.computeIfAbsent(
        new Key(table.offset(), rows),
        unused -> {
          Shape shape = table.shape().with(0, rows);
          return new RowGradient(
              Transfers.allocate(device, owner, "looked-up indices", DataType.INT32, rows),
              Transfers.allocate(device, owner, "row gradient", shape.count()).reshape(shape));
        });
  }
}
