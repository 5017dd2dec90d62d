package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MIN;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT;
import static cortado.kernels.cpu.x86.Assembler.vector;
import static cortado.kernels.cpu.x86.Declined.require;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.Walk;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.portable.HostMemory;
import java.nio.FloatBuffer;
import java.util.function.BiConsumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Batch normalisation, PReLU's gradient and column sums on channels-last data, in generated code.
 */
public final class ChannelRoutines {
  private static final Vector A = vector(0);
  private static final Vector B = vector(1);
  private static final Vector C = vector(2);
  private static final Vector D = vector(3);

  private final Recipe recipe;
  private final Tensor x;
  private final int channels;
  private final int rows;
  private final int rowsPerPiece;
  private final int shares;

  private ChannelRoutines(Recipe recipe, Tensor x, int channels) {
    this.recipe = recipe;
    this.x = x;
    this.channels = channels;
    rows = x.count() / channels;
    rowsPerPiece = ChannelPass.rowsPerPiece(rows, channels);
    shares = recipe.shares(rows / rowsPerPiece, x.count());
  }

  private static ChannelRoutines of(Recipe recipe, Tensor x) {
    require(x.dim(2) == 1);
    return new ChannelRoutines(recipe, x, x.dim(1));
  }

  public static void sum(Recipe recipe, Op.Sum op) {
    Walk results = Walk.over(op.y(), op.firstTerms());
    require(
        op.x().isDense() && results.rank() == 1 && results.step(0) == 1 && results.step(1) == 1);
    columnSums(recipe, op.x(), op.y());
  }

  /** Adds up the rows of a dense tensor, which are as long as y. */
  static void columnSums(Recipe recipe, Tensor x, Tensor y) {
    var c = new ChannelRoutines(recipe, x, y.count());
    PartialSums sums = PartialSums.of(recipe, c.shares, 1, c.channels);
    c.generate(
        (code, pass) -> {
          Pointer terms = pass.matrix(x);
          pass.write(
              sums, (at, sum) -> code.compute(sum.apply(0), ADD, sum.apply(0), terms.at(at)));
        });
    sums.addUp(recipe, Location.of(y));
  }

  /** Measures from each channel's first value, so that a large mean cannot cancel. */
  public static void batchNorm(Recipe recipe, Op.BatchNorm op, Op.FusedEpilogue whole) {
    ChannelRoutines c = of(recipe, op.x());
    Location moments = c.moments(op.x(), null);
    Location slopes = recipe.scratch(c.channels);
    FloatBuffer first = HostMemory.of(op.x());
    FloatBuffer scale = HostMemory.of(op.scale());
    FloatBuffer mean = HostMemory.of(op.mean());
    FloatBuffer variance = HostMemory.of(op.variance());
    recipe.then(
        () -> {
          FloatBuffer sums = recipe.floats(moments);
          FloatBuffer slope = recipe.floats(slopes);
          for (int i = 0; i < c.channels; i++) {
            double distance = (double) sums.get(i) / c.rows;
            double spread =
                Math.max((double) sums.get(c.channels + i) / c.rows - distance * distance, 0);
            mean.put(i, (float) (first.get(i) + distance));
            variance.put(i, (float) spread);
            slope.put(i, (float) (scale.get(i) / Math.sqrt(spread + op.epsilon())));
          }
        });
    c.generate(
        (code, pass) -> {
          Output y = pass.output(whole);
          LongConsumer line =
              c.line(code, pass, Location.of(op.mean()), slopes, Location.of(op.shift()));
          pass.write(
              at -> {
                line.accept(at);
                y.store(A, B, 0, at);
              });
        });
  }

  /**
   * With v = variance + epsilon, {@code dx = (dy - mean(dy) - (x - mean) mean(dy (x - mean)) / v)
   * scale / sqrt(v)}.
   */
  public static void batchNormGradient(Recipe recipe, Op.BatchNormGradient op) {
    ChannelRoutines c = of(recipe, op.x());
    int count = c.channels;
    Location moments = c.moments(op.mean(), op.dy());
    Location factors = recipe.scratch(3L * count);
    FloatBuffer scale = HostMemory.of(op.scale());
    FloatBuffer variance = HostMemory.of(op.variance());
    FloatBuffer dscale = HostMemory.of(op.dscale());
    FloatBuffer dshift = HostMemory.of(op.dshift());
    recipe.then(
        () -> {
          FloatBuffer sums = recipe.floats(moments);
          FloatBuffer factor = recipe.floats(factors);
          for (int i = 0; i < count; i++) {
            double v = (double) variance.get(i) + op.epsilon();
            double gain = scale.get(i) / Math.sqrt(v);
            dshift.put(i, sums.get(i));
            dscale.put(i, (float) (sums.get(count + i) / Math.sqrt(v)));
            factor.put(i, (float) (-gain * sums.get(count + i) / c.rows / v));
            factor.put(count + i, (float) (-gain * sums.get(i) / c.rows));
            factor.put(2 * count + i, (float) gain);
          }
        });
    c.generate(
        (code, pass) -> {
          Pointer dy = pass.matrix(op.dy());
          Pointer dx = pass.matrix(op.dx());
          Pointer gain = pass.perChannel(code.pointer(factors.plus(2L * count)));
          LongConsumer line =
              c.line(code, pass, Location.of(op.mean()), factors, factors.plus(count));
          pass.write(
              at -> {
                line.accept(at);
                code.load(B, dy.at(at));
                code.compute(A, ADD_PRODUCT, B, gain.at(at));
                code.store(dx.at(at), A);
              });
        });
  }

  /** A piece is one of the operation's parts. */
  public static void preluGradient(Recipe recipe, Op.PReluGradient op) {
    ChannelRoutines c = of(recipe, op.x());
    int parts = op.partials().dim(0);
    require(c.rows % parts == 0 && op.slopes().is(Layout.ROW_MAJOR));
    VectorRow columns = VectorRow.dense(c.channels);
    recipe.generate(
        parts,
        recipe.shares(parts, op.x().count()),
        code -> {
          var pass = new ChannelPass(code, c.channels, c.rows / parts);
          Pointer x = pass.matrix(op.x());
          Pointer dy = pass.matrix(op.dy());
          Pointer dx = pass.matrix(op.dx());
          Pointer slopes = pass.perChannel(code.pointer(Location.of(op.slopes())));
          Pointer partials = pass.perChannel(code.pointer(Location.of(op.partials()), c.channels));
          pass.write(
              1,
              (at, sums) -> {
                code.load(B, dy.at(at));
                code.zero(A);
                code.compute(A, MIN, A, x.at(at));
                code.compute(sums.apply(0), ADD_PRODUCT, A, B);
                code.compute(C, MULTIPLY, B, slopes.at(at));
                code.markPositive(D, x.at(at));
                code.select(C, D, B, C);
                code.store(dx.at(at), C);
              },
              (which, v, sum) -> code.store(partials.at(columns.offset(v)), sum));
        });
  }

  /**
   * Appends the sums of g and of g (x - centre), where g is dy or, without that, x - centre.
   * Returns their place, as [2, channels].
   */
  private Location moments(Tensor centres, @Nullable Tensor dy) {
    PartialSums sums = PartialSums.of(recipe, shares, 2, channels);
    generate(
        (code, pass) -> {
          Pointer values = pass.matrix(x);
          Pointer gradient = dy == null ? null : pass.matrix(dy);
          Pointer centre = pass.perChannel(code.pointer(Location.of(centres)));
          pass.write(
              sums,
              (at, sum) -> {
                code.load(A, values.at(at));
                code.compute(A, SUBTRACT, A, centre.at(at));
                code.load(B, gradient == null ? A : gradient.at(at));
                code.compute(sum.apply(0), ADD, sum.apply(0), B);
                code.compute(sum.apply(1), ADD_PRODUCT, A, B);
              });
        });
    Location totals = recipe.scratch(2L * channels);
    sums.addUp(recipe, totals);
    return totals;
  }

  /** Returns the code for {@code A = (x - centre) slope + shift}, which spoils B. */
  private LongConsumer line(
      Assembler code, ChannelPass pass, Location centres, Location slopes, Location shifts) {
    Pointer values = pass.matrix(x);
    Pointer centre = pass.perChannel(code.pointer(centres));
    Pointer slope = pass.perChannel(code.pointer(slopes));
    Pointer shift = pass.perChannel(code.pointer(shifts));
    return at -> {
      code.load(B, values.at(at));
      code.compute(B, SUBTRACT, B, centre.at(at));
      code.load(A, shift.at(at));
      code.compute(A, ADD_PRODUCT, B, slope.at(at));
    };
  }

  private void generate(BiConsumer<Assembler, ChannelPass> author) {
    recipe.generate(
        rows / rowsPerPiece,
        shares,
        code -> author.accept(code, new ChannelPass(code, channels, rowsPerPiece)));
  }
}
