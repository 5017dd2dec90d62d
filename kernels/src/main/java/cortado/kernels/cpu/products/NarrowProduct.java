package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.products.NarrowFormat.PANEL;
import static cortado.kernels.cpu.products.NarrowFormat.STRIP;
import static cortado.kernels.cpu.x86.Declined.require;

import com.sun.jna.Pointer;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Caller;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * {@code y = a b} for constant weights with AVX2, on factors in a {@link NarrowFormat}. A thread
 * takes a block of rows, and multiplies it by one panel after another while it stays in the second
 * cache.
 */
public final class NarrowProduct {
  /** The words of a packed block, which is half of the usual second cache. */
  private static final int BLOCK_WORDS = 1 << 16;

  /** With fewer, deep rows would have the weights read too often. */
  private static final int MIN_STRIPS = 12;

  private final Tensor a;
  private final Tensor b;
  private final NarrowFormat format;
  private final int columns;
  private final RowBlocks blocks;
  private final Location left;
  private final Location right;
  private final Location source;
  private final Location y;
  private final Location bias;
  private final Location addend;
  private final Location gate;
  private final @Nullable Routine packer;

  /** By the rows of a strip. */
  private final Routine[] products = new Routine[STRIP + 1];

  private NarrowProduct(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole, NarrowFormat format) {
    this.format = format;
    a = op.a();
    b = op.b();
    columns = b.dim(1);
    int panels = parts(columns, PANEL);
    long words = (long) panels * format.panelWords();
    require(words <= PackedProduct.MAX_PACKED_WORDS);
    blocks =
        RowBlocks.of(
            recipe,
            op,
            STRIP,
            Math.max(MIN_STRIPS, BLOCK_WORDS / STRIP / format.rowWords()),
            panels,
            false);
    packer =
        format instanceof ShortFormat shorts
            ? recipe.routine(new ShortRowPacker(shorts, a.stride(0)))
            : null;
    left =
        recipe.scratch(
            packer == null ? 0 : (long) blocks.height() * format.rowWords(), blocks.shares());
    right = recipe.prepared(b, format, words, this::packRight);
    source = Location.of(a);
    y = Location.of(whole.result());
    bias = op.bias() == null ? y : Location.of(op.bias());
    addend = whole.addend() == null ? y : Location.of(whole.addend());
    gate = whole.gate() == null ? y : Location.of(whole.gate());
    var steps = TileEpilogue.Steps.of(false, op.bias() != null, whole);
    // Together, a block's strips fetch the next panel, which has a line for each word of depth.
    int ahead = parts(NarrowFormat.LANES, blocks.height() / STRIP);
    IntStream.of(STRIP, a.dim(0) % STRIP)
        .filter(rows -> rows > 0)
        .forEach(
            rows ->
                products[rows] =
                    recipe.routine(new NarrowPanelProduct(format, rows, columns, ahead, steps)));
  }

  public static void inFloats(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole) {
    Tensor a = op.a();
    require(op.b().buffer().constants() != null && a.stride(1) == 1);
    require(a.dim(0) == 1 || a.stride(0) == a.dim(1));
    write(recipe, op, whole, new NarrowFormat.Floats(a.dim(1)));
  }

  /**
   * Shorts stand in for bytes on AVX2, which takes two multiplications for 32 products of either
   * size, and whose sums of bytes would saturate.
   */
  public static void inShorts(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole) {
    require(PackedProduct.suitsIntegers(op));
    write(recipe, op, whole, new ShortFormat(op.a().dim(1)));
  }

  private static void write(
      Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole, NarrowFormat format) {
    require(
        Routine.USABLE && PackedProduct.isLarge(op.b()) && op.a().dim(1) <= ShortFormat.MAX_DEPTH);
    var product = new NarrowProduct(recipe, op, whole, format);
    product.blocks.deal(recipe, product::multiply);
  }

  /** The last panel overlaps the one before, and gives the same values there. */
  private int firstColumn(int panel) {
    return Math.min(panel * PANEL, columns - PANEL);
  }

  private void packRight(Recipe into, Location packed) {
    into.deal(
        blocks.panels(),
        into.shares(blocks.panels(), b.count()),
        (caller, panel) -> {
          int[] words = format.panel(b, firstColumn(panel));
          new Pointer(caller.address(packed, (long) panel * words.length))
              .write(0, words, 0, words.length);
        });
  }

  private void multiply(Caller caller, RowBlocks.Piece piece) {
    long first = caller.address(source, (long) piece.row() * a.stride(0));
    if (packer != null) {
      if (piece.fresh()) {
        caller.call(packer, first, caller.address(left, 0), piece.count());
      }
      first = caller.address(left, 0);
    }
    for (int done = 0; done < piece.count(); ) {
      int each = Math.min(STRIP, piece.count() - done);
      int strips = (piece.count() - done) / each;
      for (int panel = piece.fromPanel(); panel < piece.toPanel(); panel++) {
        long corner = (long) (piece.row() + done) * columns + firstColumn(panel);
        caller.call(
            products[each],
            first + (long) Float.BYTES * done * format.rowWords(),
            strips,
            caller.address(right, (long) panel * format.panelWords()),
            caller.address(y, corner),
            caller.address(bias, firstColumn(panel)),
            caller.address(addend, corner),
            caller.address(gate, corner),
            caller.address(right, (panel + 1L) % blocks.panels() * format.panelWords()));
      }
      done += strips * each;
    }
  }
}
