package cortado.runtime.optim;

import cortado.kernels.BinaryFunction;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.runtime.BadInputException;
import cortado.runtime.autograd.RowGradient;
import cortado.runtime.layout.Parameter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Updates one table from its {@link RowGradient}. A lazy solver visits only those rows. Any other
 * moves all rows, so it writes the gradient out for one block of the table at a time.
 *
 * <p>The kernels for a gradient are prepared when it first comes, and so write only to scratch
 * memory or by {@link Op.RowUpdate}: preparing may overwrite any other output.
 */
final class TableSolver {
  private static final int BLOCK_FLOATS = 1 << 20;

  /** A block of a multiple of this many rows starts on a cache line. */
  private static final int BLOCK_ALIGNMENT = 16;

  /** The places of the gradient's rows are floats. */
  private static final int MAX_GRADIENT_ROWS = 1 << 24;

  /** Some rows of the table, the room for their gradient, and their update from that. */
  private record Block(int from, Tensor gradient, List<Kernel> update) {}

  private final SolverSettings settings;
  private final Workspace workspace;
  private final StepValues values;
  private final Parameter table;
  private final Span span;
  private final List<Block> blocks = new ArrayList<>();
  private final Map<RowGradient, List<Kernel>> measurements = new HashMap<>();
  private final Map<RowGradient, List<Kernel>> updates = new HashMap<>();

  TableSolver(
      SolverSettings settings, Workspace workspace, StepValues values, Parameter table, Span span) {
    this.settings = settings;
    this.workspace = workspace;
    this.values = values;
    this.table = table;
    this.span = span;
    if (!settings.isLazy()) {
      int rows = table.rows();
      int fitting = Math.max(BLOCK_FLOATS / table.width() / BLOCK_ALIGNMENT, 1) * BLOCK_ALIGNMENT;
      int longest = Math.min(fitting, rows);
      for (int from = 0; from < rows; from += longest) {
        blocks.add(block(from, Math.min(longest, rows - from), longest * table.width()));
      }
    }
  }

  /** Returns the kernels that add the gradient's squared length to that of the others. */
  List<Kernel> measurement(RowGradient gradient) {
    return settings.clips() ? measurements.computeIfAbsent(gradient, this::measure) : List.of();
  }

  List<Kernel> update(RowGradient gradient) {
    return updates.computeIfAbsent(gradient, this::descend);
  }

  private Block block(int from, int rows, int room) {
    int count = rows * table.width();
    Tensor gradient = workspace.vector("gradient of a block of rows", room).slice(0, 0, count);
    var rule =
        new Updates(
            settings,
            span.slice(from * table.width(), count),
            gradient,
            name -> workspace.vector(name, room).slice(0, 0, count));
    return new Block(
        from,
        gradient.reshape(Shape.of(rows, table.width())),
        workspace.prepare(rule.everywhere(table, values)));
  }

  private List<Kernel> measure(RowGradient gradient) {
    Tensor g = vectorOf(gradient);
    Tensor own = workspace.vector("norm of a row gradient", 1);
    List<Op> ops = new ArrayList<>(Clipping.squaredLength(g, workspace, own));
    ops.add(new Op.Binary(BinaryFunction.ADD, values.clip(), own, values.clip()));
    return workspace.prepare(ops);
  }

  private List<Kernel> descend(RowGradient gradient) {
    Tensor given = vectorOf(gradient);
    Tensor g = values.needsScaling() ? spareFor(given) : given;
    List<Op> ops = new ArrayList<>(values.scaling(given, g));
    if (settings.isLazy()) {
      var rule = new Updates(settings, span, g, name -> spareFor(g));
      ops.add(rule.lazily(table, values, table.width(), gradient.indices()));
      return workspace.prepare(ops);
    }
    Tensor places = workspace.vector("places in a row gradient", table.rows());
    ops.addAll(invert(gradient.indices(), places));
    List<Kernel> kernels = new ArrayList<>(workspace.prepare(ops));
    Tensor rows = g.reshape(gradient.rows().shape());
    for (Block block : blocks) {
      Tensor own = places.slice(0, block.from, block.gradient.dim(0));
      kernels.addAll(
          workspace.prepare(List.of(new Op.GatherRows(rows, own, block.gradient, null))));
      kernels.addAll(block.update);
    }
    return kernels;
  }

  /** Gives each row of the table its place among the indices, or -1, which gathers zeros. */
  private List<Op> invert(Tensor indices, Tensor places) {
    int count = indices.count();
    if (count > MAX_GRADIENT_ROWS) {
      throw new BadInputException(
          "a step looks up over 2^24 rows of parameter %s; expected a smaller batchSize, or lazyEmbeddings"
              .formatted(table.owner()));
    }
    float[] fromOne = new float[count];
    for (int i = 0; i < count; i++) {
      fromOne[i] = (float) (i + 1);
    }
    Tensor numbers = workspace.vector("numbers of rows", count);
    workspace.write(fromOne, numbers);
    return List.of(
        new Op.ScatterRows(
            numbers.reshape(Shape.of(count, 1)),
            indices,
            places.reshape(Shape.of(places.count(), 1))),
        new Op.Unary(UnaryFunction.Kind.AFFINE.of(1, -1), places, places));
  }

  private Tensor spareFor(Tensor g) {
    return workspace.vector("scaled row gradient", g.count());
  }

  private static Tensor vectorOf(RowGradient gradient) {
    return gradient.rows().reshape(Shape.of(gradient.rows().count()));
  }
}
