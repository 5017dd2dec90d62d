package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.vector;
import static cortado.kernels.cpu.x86.Declined.require;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.portable.HostMemory;
import java.nio.FloatBuffer;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Matrix products that skip the zeros of the left operand. A rectifier makes about half of its
 * outputs zero, and as many of its gradients.
 *
 * <p>A piece is some rows of a. They are first copied as [block, row, record], where a record has a
 * block of the depth and a mask of its nonzero values. Each such value then adds its multiple of a
 * row of b to sums in registers. That takes a load for each product, so b is copied a block of one
 * panel at a time, which stays in the nearest cache.
 *
 * <p>Zero times a value that is not finite is NaN. So one row of zeros is multiplied in full, and
 * its products are added to every row.
 */
public final class SparseProducts {
  /** So many sums keep two multipliers busy. A last panel may have up to three more. */
  private static final int PANEL = 8;

  private static final int WIDEST = PANEL + 3;
  private static final Vector VALUE = vector(WIDEST);

  /** A block of b has at most this many floats, which is 24 KiB. */
  private static final int BLOCK_FLOATS = 6144;

  /** Fewer rows do not repay the copying of b. */
  private static final int MIN_ROWS = 48;

  private static final int MAX_ROWS = 256;
  private static final int ROWS_AHEAD = 4;

  /** Of so many values of a, at least so many have to be zero. Otherwise the dense code runs. */
  private static final int SAMPLES = 128;

  private static final int MIN_ZEROS = 48;

  private final Tensor a;
  private final Tensor b;
  private final VectorRow columns;
  private final int block;
  private final int blocks;
  private final int recordSize;
  private final int height;
  private final int pieces;

  private SparseProducts(Recipe recipe, Tensor a, Tensor b) {
    this.a = a;
    this.b = b;
    int rows = a.dim(0);
    int depth = a.dim(1);
    columns = VectorRow.dense(b.dim(1));
    require(columns.vectors() >= PANEL && rows >= MIN_ROWS * recipe.threads());
    blocks = parts(depth, Math.min(Long.SIZE, BLOCK_FLOATS / PANEL / columns.lanes()));
    block = parts(depth, blocks * PanelCopy.SIDE) * PanelCopy.SIDE;
    recordSize = block + PanelCopy.SIDE;
    pieces = parts(rows, MAX_ROWS * recipe.threads()) * recipe.threads();
    height = parts(rows, pieces);
    require(depth >= 4 * PanelCopy.SIDE && lastBlock() >= PanelCopy.SIDE);
    require(lastHeight() >= PanelCopy.SIDE);
  }

  public static void matMul(Recipe recipe, Op.MatMul op, Op.FusedEpilogue whole) {
    new SparseProducts(recipe, op.a(), op.b()).write(recipe, whole, op.bias());
  }

  /** A 1x1 convolution of channels-last images is a product with a row for each pixel. */
  public static void convolution(Recipe recipe, Op.Convolution op, Op.FusedEpilogue whole) {
    require(
        Convolution2d.suits(op.filter(), op.x(), op.y())
            && op.filter().equals(Op.Filter.POINTWISE));
    new SparseProducts(
            recipe, Convolution2d.matrix(op.x()), Convolution2d.matrix(op.w()).permute(1, 0))
        .write(recipe, whole, op.bias());
  }

  private void write(Recipe recipe, Op.FusedEpilogue whole, @Nullable Tensor bias) {
    recipe.onlyWhen(enoughZeros());
    int shares = recipe.threads();
    long widest = (long) WIDEST * columns.lanes();
    Location records = recipe.scratch((long) blocks * height * recordSize, shares);
    Location panel = recipe.scratch((block + 1) * widest, shares);
    Location sums = recipe.scratch(height * widest, shares);
    recipe.generate(
        pieces,
        shares,
        code -> {
          var writer =
              new Writer(
                  code,
                  code.pointer(Location.of(a), (long) height * a.stride(0)),
                  code.pointer(records),
                  code.pointer(Location.of(b)),
                  code.pointer(panel),
                  code.pointer(sums),
                  Output.finishing(code, whole, bias, (long) height * columns.count()));
          code.eachPart(a.dim(0), height, writer::piece);
        });
  }

  /** The same places are looked at each time, so equal inputs take the same code. */
  private BooleanSupplier enoughZeros() {
    FloatBuffer values = HostMemory.of(a);
    int[] places = new SplittableRandom(0).ints(SAMPLES, 0, a.count()).toArray();
    return () -> {
      int zeros = 0;
      for (int place : places) {
        zeros += values.get(place) == 0 ? 1 : 0;
      }
      return zeros >= MIN_ZEROS;
    };
  }

  private int lastBlock() {
    return a.dim(1) - (blocks - 1) * block;
  }

  private int lastHeight() {
    return a.dim(0) - (pieces - 1) * height;
  }

  private final class Writer {
    private final Assembler code;
    private final Pointer left;
    private final Pointer records;
    private final Pointer right;
    private final Pointer panel;
    private final Pointer sums;
    private final Output y;

    Writer(
        Assembler code,
        Pointer left,
        Pointer records,
        Pointer right,
        Pointer panel,
        Pointer sums,
        Output y) {
      this.code = code;
      this.left = left;
      this.records = records;
      this.right = right;
      this.panel = panel;
      this.sums = sums;
      this.y = y;
    }

    void piece(int rows) {
      Move nextBlock = Move.of(records, (long) rows * recordSize);
      Move inA = nextBlock.and(left, (long) block * a.stride(1));
      code.repeat(blocks - 1, inA, () -> record(rows, block));
      code.moved(inA.times(blocks - 1), () -> record(rows, lastBlock()));
      Move inB = nextBlock.and(right, (long) block * b.stride(0));
      columns.eachPanel(
          code,
          PANEL,
          WIDEST,
          p -> y.across(columns.step(p)).and(right, columns.step(p) * b.stride(1)),
          p -> {
            long first = (long) p.first() * columns.lanes();
            int count = (int) Math.min(columns.step(p), columns.count() - first);
            VectorRow own = VectorRow.dense(count, columns.width());
            code.moved(
                y.across(first).and(right, first * b.stride(1)),
                () -> {
                  if (blocks > 1) {
                    multiply(rows, own, true, false);
                    code.moved(
                        inB,
                        () ->
                            code.repeat(blocks - 2, inB, () -> multiply(rows, own, false, false)));
                  }
                  code.moved(inB.times(blocks - 1), () -> multiply(rows, own, blocks == 1, true));
                });
          });
    }

    private void record(int rows, int depth) {
      PanelCopy.write(code, a.slice(0, 0, rows), left, depth, records, recordSize);
      code.repeat(
          rows,
          Move.of(records, recordSize),
          () -> code.markNonzero(records.at(block), records, depth));
    }

    /** Takes one block of one panel. While its first rows go by, it fetches the next block. */
    private void multiply(int rows, VectorRow own, boolean first, boolean last) {
      PanelCopy.write(
          code, b.slice(0, 0, last ? lastBlock() : block), right, own.count(), panel, own.padded());
      rowOfZeros(own, first, last ? lastBlock() : block);
      Move down =
          Move.of(records, recordSize)
              .and(sums, own.padded())
              .and(last ? y.down(columns.count()) : Move.NONE);
      boolean inRows = b.stride(1) == 1;
      int runs = Math.min(rows, inRows ? block : own.count());
      long ahead =
          last
              ? (long) own.count() * b.stride(1) - (blocks - 1L) * block * b.stride(0)
              : (long) block * b.stride(0);
      code.repeat(
          runs,
          down.and(right, b.stride(inRows ? 0 : 1)),
          () -> {
            code.prefetch(right, ahead, inRows ? own.count() : block);
            row(own, first, last);
          });
      code.moved(
          down.times(runs), () -> code.repeat(rows - runs, down, () -> row(own, first, last)));
    }

    private void rowOfZeros(VectorRow own, boolean first, int depth) {
      own.unrolled(
          code, first ? v -> code.zero(vector(v)) : v -> code.load(vector(v), zeroSum(own, v)));
      code.zero(VALUE);
      code.repeat(
          depth,
          Move.of(panel, own.padded()),
          () ->
              own.unrolled(
                  code, v -> code.compute(vector(v), ADD_PRODUCT, VALUE, panel.at(own.offset(v)))));
      own.unrolled(code, v -> code.store(zeroSum(own, v), vector(v)));
    }

    /** The sums of the row of zeros lie after the widest block of b. */
    private Address zeroSum(VectorRow own, int v) {
      return panel.at((long) block * WIDEST * columns.lanes() + own.inAdjoiningSlots().offset(v));
    }

    private void row(VectorRow own, boolean first, boolean last) {
      if (last) {
        y.prefetch((long) ROWS_AHEAD * columns.count(), own.count());
      }
      VectorRow slots = own.inAdjoiningSlots();
      own.unrolled(
          code,
          first ? v -> code.zero(vector(v)) : v -> code.load(vector(v), sums.at(slots.offset(v))));
      code.eachMarked(
          records.at(block),
          records,
          panel,
          own.padded(),
          (value, row) -> {
            code.broadcast(VALUE, value);
            own.unrolled(
                code, v -> code.compute(vector(v), ADD_PRODUCT, VALUE, row.at(own.offset(v))));
          });
      if (last) {
        own.unrolled(code, v -> code.compute(vector(v), ADD, vector(v), zeroSum(own, v)));
      }
      own.unrolled(
          code,
          last
              ? v -> y.store(vector(v), VALUE, 0, own.offset(v))
              : v -> code.store(sums.at(slots.offset(v)), vector(v)));
    }
  }
}
