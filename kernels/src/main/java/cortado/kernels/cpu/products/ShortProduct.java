package cortado.kernels.cpu.products;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.products.ShortFormat.PANEL;
import static cortado.kernels.cpu.products.ShortFormat.STRIP;
import static cortado.kernels.cpu.x86.Declined.require;

import com.sun.jna.Pointer;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Caller;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import java.util.stream.IntStream;

/**
 * {@code y = a b} for constant weights, on factors in {@link ShortFormat}. It stands in for bytes
 * on AVX2, which takes two multiplications for 32 products of either size, and whose sums of bytes
 * would saturate.
 */
public final class ShortProduct {
  /** The words of a packed block, which is half of the usual second cache. */
  private static final int BLOCK_WORDS = 1 << 16;

  private final Tensor a;
  private final Tensor b;
  private final ShortFormat format;
  private final int columns;
  private final RowBlocks blocks;
  private final Location left;
  private final Location right;
  private final Location source;
  private final Location y;
  private final Location bias;
  private final Location addend;
  private final Location gate;
  private final Routine packer;

  /** By the rows of a strip. */
  private final Routine[] products = new Routine[STRIP + 1];

  private ShortProduct(Recipe recipe, Op.MatMul op, Op.Finished whole) {
    a = op.a();
    b = op.b();
    format = new ShortFormat(a.dim(1));
    columns = b.dim(1);
    int panels = parts(columns, PANEL);
    long words = (long) panels * format.panelWords();
    require(words <= PackedProduct.MAX_PACKED_WORDS);
    blocks =
        RowBlocks.of(recipe, op, STRIP, BLOCK_WORDS / STRIP / format.rowWords(), panels, false);
    left = recipe.scratch((long) blocks.height() * format.rowWords(), blocks.shares());
    right = recipe.prepared(b, format, words, this::packRight);
    source = Location.of(a);
    y = Location.of(whole.result());
    bias = op.bias() == null ? y : Location.of(op.bias());
    addend = whole.addend() == null ? y : Location.of(whole.addend());
    gate = whole.gate() == null ? y : Location.of(whole.gate());
    packer = recipe.routine(new ShortRowPacker(format, a.stride(0)));
    var steps = TileEpilogue.Steps.of(false, op.bias() != null, whole);
    IntStream.of(STRIP, a.dim(0) % STRIP)
        .filter(rows -> rows > 0)
        .forEach(
            rows ->
                products[rows] =
                    recipe.routine(new ShortPanelProduct(format, rows, columns, steps)));
  }

  public static void write(Recipe recipe, Op.MatMul op, Op.Finished whole) {
    require(Routine.USABLE && PackedProduct.isLarge(op.b()) && PackedProduct.suitsIntegers(op));
    require(op.a().dim(1) <= ShortFormat.MAX_DEPTH);
    var product = new ShortProduct(recipe, op, whole);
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
    if (piece.fresh()) {
      caller.call(
          packer,
          caller.address(source, (long) piece.row() * a.stride(0)),
          caller.address(left, 0),
          piece.count());
    }
    for (int done = 0; done < piece.count(); ) {
      int each = Math.min(STRIP, piece.count() - done);
      int strips = (piece.count() - done) / each;
      for (int panel = piece.fromPanel(); panel < piece.toPanel(); panel++) {
        long corner = (long) (piece.row() + done) * columns + firstColumn(panel);
        caller.call(
            products[each],
            caller.address(left, (long) done * format.rowWords()),
            strips,
            caller.address(right, (long) panel * format.panelWords()),
            caller.address(y, corner),
            caller.address(bias, firstColumn(panel)),
            caller.address(addend, corner),
            caller.address(gate, corner));
      }
      done += strips * each;
    }
  }
}
