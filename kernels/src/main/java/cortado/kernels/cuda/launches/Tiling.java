package cortado.kernels.cuda.launches;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.Algorithm;
import cortado.kernels.cuda.exec.Launch;
import cortado.kernels.cuda.exec.LaunchPlan;
import cortado.kernels.cuda.exec.Scratch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Launches the kernels of {@code products.cu}.
 *
 * @param blocks how many blocks to aim for by cutting the depth into parts; 1 for no cutting
 */
public record Tiling(int rows, int columns, int blocks) {
  private static final List<Tiling> TILES =
      List.of(
          new Tiling(128, 128, 1),
          new Tiling(128, 64, 1),
          new Tiling(128, 32, 1),
          new Tiling(256, 16, 1),
          new Tiling(64, 64, 1),
          new Tiling(64, 16, 1),
          new Tiling(32, 32, 1));

  /** No cutting, and about one, two and four blocks for each multiprocessor of a large GPU. */
  private static final List<Integer> BLOCKS = List.of(1, 128, 256, 512);

  private static final int UNTIMED_BLOCKS = 256;

  /** Every kernel's slices divide this. */
  private static final int PART_DEPTH = 64;

  /** A tile that pads the result to this many times the snuggest one's is not worth a trial. */
  private static final double MAX_WASTE = 1.5;

  /** Returns the tilings worth timing for an operation, which differ in what they launch. */
  public static List<Algorithm> candidates(Op op) {
    List<Product> products = Product.of(op);
    if (products.isEmpty()) {
      return List.of();
    }
    Product first = products.get(0);
    long least = TILES.stream().mapToLong(tile -> tile.area(first)).min().orElseThrow();
    List<Algorithm> candidates = new ArrayList<>();
    for (Tiling tile : TILES) {
      Set<Integer> tried = new HashSet<>();
      for (int blocks : BLOCKS) {
        var tiling = new Tiling(tile.rows, tile.columns, blocks);
        if ((double) tile.area(first) <= MAX_WASTE * (double) least
            && tried.add(tiling.partDepth(first))) {
          candidates.add(
              new Algorithm(tiling.kernel() + "/" + blocks, plan -> tiling.launch(plan, op)));
        }
      }
    }
    return candidates;
  }

  /** Goes by the shapes alone, and returns false if the operation is no product. */
  public static boolean launchUntimed(LaunchPlan plan, Op op) {
    List<Product> products = Product.of(op);
    if (products.isEmpty()) {
      return false;
    }
    // Besides its padding, a narrow tile pays for reading the other operand more often.
    Tiling tile =
        Collections.min(
            TILES,
            Comparator.comparingDouble(
                t -> (double) t.area(products.get(0)) * (1 + 16.0 / t.rows + 16.0 / t.columns)));
    new Tiling(tile.rows, tile.columns, UNTIMED_BLOCKS).launch(plan, op);
    return true;
  }

  private void launch(LaunchPlan plan, Op op) {
    Product.of(op).forEach(product -> launch(plan, product));
    if (op instanceof Op.ConvolutionWeightGradient gradient) {
      ImageLaunches.biasGradient(plan, gradient);
    }
  }

  private void launch(LaunchPlan plan, Product p) {
    EpilogueLaunches epilogue = EpilogueLaunches.of(plan);
    int partDepth = partDepth(p);
    int parts = Math.max(1, (p.depth() + partDepth - 1) / partDepth);
    int[] result =
        result(p.rows(), p.columns(), p.columnStride(), epilogue.isAlignedWith(p.bias(), p.y()));
    if (parts == 1) {
      multiply(plan, p, result, 1, p.bias(), epilogue, p.y());
      return;
    }
    int count = p.rows().count() * p.columns();
    Scratch.Area partials = plan.scratchFloats((long) parts * count);
    var dense = Product.Axis.of(new Product.Digit(p.rows().count(), p.columns(), 0, 0));
    multiply(
        plan, p, result(dense, p.columns(), 1, true), parts, null, EpilogueLaunches.NONE, partials);
    ReductionSplit split = ReductionSplit.whole(count, parts, false);
    plan.launch(
        "productParts",
        split.threads(),
        split.struct(),
        result,
        partials,
        p.bias(),
        epilogue.addend(),
        epilogue.rectifies(),
        epilogue.gate(),
        p.y());
  }

  private void multiply(
      LaunchPlan plan,
      Product p,
      int[] result,
      int parts,
      @Nullable Tensor bias,
      EpilogueLaunches epilogue,
      Object y) {
    int[] struct =
        Stream.of(
                p.a().fields(),
                p.b().fields(),
                IntStream.of(result),
                IntStream.of(parts, partDepth(p)))
            .flatMapToInt(fields -> fields)
            .toArray();
    plan.launch(
        kernel(),
        tiles(p) * parts * Launch.BLOCK,
        struct,
        p.a().tensor(),
        p.b().tensor(),
        bias,
        epilogue.addend(),
        epilogue.rectifies(),
        epilogue.gate(),
        y);
  }

  private static int[] result(Product.Axis rows, int columns, int columnStride, boolean aligned) {
    boolean packed = aligned && rows.isAligned() && columnStride == 1 && columns % 4 == 0;
    return IntStream.concat(rows.fields(), IntStream.of(columns, columnStride, packed ? 1 : 0))
        .toArray();
  }

  private String kernel() {
    return "product" + rows + "x" + columns;
  }

  private int partDepth(Product p) {
    long parts = Math.max(blocks / tiles(p), 1);
    return (int) Math.max(over(over(p.depth(), parts), PART_DEPTH), 1) * PART_DEPTH;
  }

  private long tiles(Product p) {
    return over(p.rows().count(), rows) * over(p.columns(), columns);
  }

  private long area(Product p) {
    return tiles(p) * rows * columns;
  }

  private static long over(long count, long size) {
    return (count + size - 1) / size;
  }
}
