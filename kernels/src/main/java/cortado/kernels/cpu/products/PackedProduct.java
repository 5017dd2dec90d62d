package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Declined.require;

import cortado.kernels.Buffer;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.GeneralRecipes;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Caller;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import cortado.kernels.cpu.x86.SharedRoutine;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * {@code y = a b} on factors that are packed in a {@link PackedFormat}. Constant weights are packed
 * once. A thread takes a block of rows, packs it, and multiplies it by one panel after another
 * while it stays in the second cache. A long depth is taken in <i>chunks</i>, which add up in y.
 *
 * <p>The format and the chunks depend only on b, so a row's result does not depend on its batch.
 */
public final class PackedProduct {
  /** The words of a packed block, which is half of the usual second cache. */
  private static final int BLOCK_WORDS = 1 << 17;

  /** Smaller weights gain too little from rounding to be worth its error. */
  private static final int MIN_SIDE = 32;

  static final long MAX_PACKED_WORDS = 1 << 28;

  private final Recipe recipe;
  private final PackedFormat format;
  private final Op.FusedEpilogue whole;
  private final Tensor a;
  private final Tensor b;
  private final @Nullable Tensor bias;
  private final int rows;
  private final int columns;
  private final int panels;
  private final int chunk;
  private final int chunks;
  private final boolean transposed;

  /** Whether a is read where it lies, which floats in whole lines can be. */
  private final boolean inPlace;

  private final RowBlocks blocks;

  private PackedProduct(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole, PackedFormat format) {
    this.recipe = recipe;
    this.format = format;
    this.whole = whole;
    a = op.a();
    b = op.b();
    bias = op.bias();
    rows = a.dim(0);
    columns = b.dim(1);
    panels = parts(columns, PackedFormat.PANEL);
    int depth = a.dim(1);
    require(Routine.HAS_WIDE_VECTORS && isLarge(b));
    chunks = parts(depth, RowPacker.MAX_LINES * LINE * format.perWord);
    chunk = Math.min(depth, parts(depth, chunks * PackedFormat.GROUP) * PackedFormat.GROUP);
    require(packedWords() <= MAX_PACKED_WORDS);
    transposed = a.stride(1) != 1;
    inPlace = format == PackedFormat.FLOATS && !transposed && depth % LINE == 0;
    long fitting = BLOCK_WORDS / format.stripWords(chunk);
    blocks = RowBlocks.of(recipe, op, PackedFormat.STRIP, fitting, panels, chunks > 1 && !inPlace);
  }

  /** Whether weights have a size for which rounding is worth while. */
  public static boolean isLarge(Tensor b) {
    return b.dim(0) >= MIN_SIDE && b.dim(1) >= MIN_SIDE;
  }

  /** Whether the weights can be scaled once, and each row is deep enough to repay its scaling. */
  static boolean suitsIntegers(Op.MatMul op) {
    return op.b().buffer().constants() != null
        && op.a().dim(1) >= PackedFormat.GROUP
        && op.a().stride(1) == 1;
  }

  /** With weights that change, it would be no faster than oneDNN. */
  public static void inFloats(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole) {
    require(op.b().buffer().constants() != null);
    new PackedProduct(recipe, op, whole, PackedFormat.FLOATS).write();
  }

  public static void inBfloat16(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole) {
    require(Routine.HAS_BFLOAT16);
    new PackedProduct(recipe, op, whole, PackedFormat.BFLOAT16).write();
  }

  public static void inBytes(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole) {
    require(Routine.HAS_BYTE_PRODUCTS && suitsIntegers(op));
    new PackedProduct(recipe, op, whole, PackedFormat.BYTES).write();
  }

  private void write() {
    Location right = recipe.prepared(b, format, packedWords(), this::packRight);
    long block = inPlace ? 0 : blocks.height() / PackedFormat.STRIP * format.stripWords(chunk);
    Location left = recipe.scratch(block, blocks.shares());
    Location room = recipe.scratch(RowPacker.ROOM, blocks.shares());
    List<Chunk> all = IntStream.range(0, chunks).mapToObj(i -> new Chunk(i, left, right)).toList();
    blocks.deal(
        recipe,
        (caller, piece) -> {
          for (Chunk part : all) {
            if (!inPlace && (chunks > 1 || piece.fresh())) {
              part.packLeft(caller, piece.row(), piece.count(), room);
            }
            part.multiply(caller, piece.row(), piece.count(), piece.fromPanel(), piece.toPanel());
          }
        });
  }

  private void packRight(Recipe into, Location packed) {
    if (format == PackedFormat.BYTES && b.stride(0) != 1) {
      // A column's scale needs the whole column, so each is first made one run of memory.
      Tensor byColumn = Tensor.of(new Buffer("by column"), 0, Shape.of(columns, b.dim(0)));
      Location copy = into.scratch(b.count());
      GeneralRecipes.copy(into, b.transposed(), Location.of(b), byColumn, copy);
      packRight(into, byColumn.transposed(), copy, packed);
    } else {
      packRight(into, b, Location.of(b), packed);
    }
  }

  /** The matrix gives only its strides. */
  private void packRight(Recipe into, Tensor matrix, Location source, Location packed) {
    boolean byRows = matrix.stride(0) == 1;
    int unit = byRows ? LINE : PackedFormat.PANEL;
    int threads = into.shares(chunks * panels, b.count());
    Location room = into.scratch(RowPacker.ROOM, threads);
    List<Routine[]> packers = new ArrayList<>();
    for (int i = 0; i < chunks; i++) {
      int depth = depthOf(i);
      packers.add(
          bySize(
              into,
              unit,
              IntStream.of(columns),
              count ->
                  byRows
                      ? new RowPacker(format, false, depth, count, matrix.stride(1))
                      : new ColumnPacker(format, false, depth, count, matrix.stride(0))));
    }
    int pieces = Math.min(chunks * panels, 4 * threads);
    into.deal(
        pieces,
        threads,
        (caller, piece) -> {
          for (int at = piece * chunks * panels / pieces;
              at < (piece + 1) * chunks * panels / pieces;
              at++) {
            int index = at / panels;
            int first = at % panels * PackedFormat.PANEL;
            for (int column = first;
                column < Math.min(first + PackedFormat.PANEL, columns);
                column += unit) {
              long from =
                  (long) index * chunk * matrix.stride(0) + (long) column * matrix.stride(1);
              caller.call(
                  packers.get(index)[Math.min(unit, columns - column)],
                  caller.address(source, from),
                  caller.address(packed, placeOf(index, at % panels) + column - first),
                  caller.address(room, 0));
            }
          }
        });
  }

  private int depthOf(int index) {
    return Math.min(chunk, a.dim(1) - index * chunk);
  }

  /** The packed b is [chunk, panel]. */
  private long placeOf(int index, int panel) {
    return format.panelWords(chunk) * panels * index + format.panelWords(depthOf(index)) * panel;
  }

  private long packedWords() {
    return placeOf(chunks - 1, panels);
  }

  /** Returns a routine for each size of the parts that cut some counts into units. */
  private static Routine[] bySize(
      Recipe owner, int unit, IntStream counts, IntFunction<SharedRoutine.Source> source) {
    Routine[] routines = new Routine[unit + 1];
    sizes(unit, counts).forEach(size -> routines[size] = owner.routine(source.apply(size)));
    return routines;
  }

  private static IntStream sizes(int unit, IntStream counts) {
    return counts
        .flatMap(count -> IntStream.of(Math.min(unit, count), count % unit))
        .filter(size -> size > 0)
        .distinct();
  }

  /** A part of the depth, with its routines. */
  private final class Chunk {
    private final int index;
    private final Location left;
    private final Location right;
    private final long stripWords;
    private final int unit = transposed ? PackedFormat.PANEL : PackedFormat.STRIP;
    private final Routine[] packers;

    /** By the rows of a strip, and then by the columns of a panel. */
    private final Routine[][] products = new Routine[PackedFormat.STRIP + 1][];

    private final Location source = Location.of(a);
    private final Location y = Location.of(whole.result());
    private final Location biases = bias == null ? y : Location.of(bias);
    private final Location addend = whole.addend() == null ? y : Location.of(whole.addend());
    private final Location gate = whole.gate() == null ? y : Location.of(whole.gate());

    Chunk(int index, Location left, Location right) {
      this.index = index;
      this.left = left;
      this.right = right;
      int depth = depthOf(index);
      int height = blocks.height();
      stripWords = format.stripWords(depth);
      packers =
          bySize(
              recipe,
              unit,
              inPlace ? IntStream.empty() : IntStream.of(Math.min(height, rows), rows % height),
              count ->
                  transposed
                      ? new ColumnPacker(format, true, depth, count, a.stride(1))
                      : new RowPacker(format, true, depth, count, a.stride(0)));
      // A panel has 48 lines for each of a strip's, and they are to arrive within one block.
      int strips = height / PackedFormat.STRIP;
      int ahead = strips >= 12 ? 4 : strips >= 6 ? 8 : LINE;
      sizes(PackedFormat.STRIP, IntStream.of(rows))
          .forEach(
              count ->
                  products[count] =
                      bySize(
                          recipe,
                          PackedFormat.PANEL,
                          IntStream.of(columns),
                          width ->
                              new PanelProduct(
                                  format, layout(), depth, count, width, columns, ahead, steps())));
    }

    private PanelProduct.Strips layout() {
      if (inPlace) {
        return new PanelProduct.Strips(
            (long) PackedFormat.STRIP * a.stride(0), LINE, a.stride(0), 1);
      }
      return new PanelProduct.Strips(
          stripWords,
          PackedFormat.STRIP * LINE,
          transposed ? 1 : LINE,
          transposed ? PackedFormat.STRIP : 1);
    }

    private TileEpilogue.Steps steps() {
      return index < chunks - 1
          ? new TileEpilogue.Steps(index > 0, false, null, false, false, false)
          : TileEpilogue.Steps.of(index > 0, bias != null, whole);
    }

    void packLeft(Caller caller, int row, int count, Location room) {
      for (int i = 0; i < count; i += unit) {
        caller.call(
            packers[Math.min(unit, count - i)],
            caller.address(
                source, (long) (row + i) * a.stride(0) + (long) index * chunk * a.stride(1)),
            caller.address(left, i / PackedFormat.STRIP * stripWords),
            caller.address(room, 0));
      }
    }

    void multiply(Caller caller, int row, int count, int fromPanel, int toPanel) {
      for (int done = 0; done < count; ) {
        int each = Math.min(PackedFormat.STRIP, count - done);
        int strips = (count - done) / each;
        long first =
            inPlace
                ? caller.address(source, (long) (row + done) * a.stride(0) + (long) index * chunk)
                : caller.address(left, done / PackedFormat.STRIP * stripWords);
        for (int panel = fromPanel; panel < toPanel; panel++) {
          int column = panel * PackedFormat.PANEL;
          long corner = (long) (row + done) * columns + column;
          caller.call(
              products[each][Math.min(PackedFormat.PANEL, columns - column)],
              first,
              strips,
              caller.address(right, placeOf(index, panel)),
              caller.address(y, corner),
              caller.address(biases, column),
              caller.address(addend, corner),
              caller.address(gate, corner));
        }
        done += strips * each;
      }
    }
  }
}
