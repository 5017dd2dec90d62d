package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.DIVIDE;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.vector;
import static cortado.kernels.cpu.x86.Declined.require;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * LRN with the usual exponent of 0.75 on channels-last data, in generated code. The terms of a
 * window are first written out between zeros, so that its sum is a few shifted loads.
 */
public final class LrnRoutines {
  private static final int MAX_SIZE = 31;
  private static final Vector A = vector(0);
  private static final Vector SCALE = vector(1);
  private static final Vector POWER = vector(2);

  private final Assembler code;
  private final Op.LrnParams params;
  private final ChannelPass pass;
  private final Pointer x;
  private final Pointer squares;
  private final Supplier<Pointer> bordered;

  private LrnRoutines(
      Recipe recipe, Assembler code, Op.LrnParams params, Tensor input, int rows, int shares) {
    this.code = code;
    this.params = params;
    pass = new ChannelPass(code, input.dim(1), rows);
    x = pass.matrix(input);
    int stride = input.dim(1) + params.size() - 1;
    bordered = () -> pass.rows(code.cleared(recipe.scratch((long) rows * stride, shares)), stride);
    squares = bordered.get();
  }

  public static void forward(Recipe recipe, Op.Lrn op) {
    generate(
        recipe,
        op.params(),
        op.x(),
        c -> {
          Pointer y = c.pass.matrix(op.y());
          return () ->
              c.withPowers(
                  at -> {
                    c.code.load(A, c.x.at(at));
                    c.code.compute(A, DIVIDE, A, POWER);
                    c.code.store(y.at(at), A);
                  });
        });
  }

  /** {@code dx = dy s^-beta - 2 alpha beta / size * x * sum over the window of dy y / s}. */
  public static void gradient(Recipe recipe, Op.LrnGradient op) {
    Op.LrnParams r = op.params();
    generate(
        recipe,
        r,
        op.x(),
        c -> {
          Assembler code = c.code;
          Pointer dy = c.pass.matrix(op.dy());
          Pointer dx = c.pass.matrix(op.dx());
          Pointer direct = c.bordered.get();
          Pointer ratios = c.bordered.get();
          return () -> {
            c.withPowers(
                at -> {
                  code.load(A, dy.at(at));
                  code.compute(A, DIVIDE, A, POWER);
                  code.store(direct.at(at), A);
                  code.compute(A, MULTIPLY, A, c.x.at(at));
                  code.compute(A, DIVIDE, A, SCALE);
                  code.store(ratios.at(at + r.size() / 2), A);
                });
            c.pass.visit(
                at -> {
                  c.windowSum(SCALE, ratios, at);
                  code.compute(SCALE, MULTIPLY, SCALE, c.x.at(at));
                  code.load(A, direct.at(at));
                  code.compute(
                      A,
                      SUBTRACT_PRODUCT,
                      SCALE,
                      code.constant(2 * r.alpha() * r.beta() / r.size()));
                  code.store(dx.at(at), A);
                });
          };
        });
  }

  private static void generate(
      Recipe recipe, Op.LrnParams params, Tensor x, Function<LrnRoutines, Runnable> piece) {
    require(x.dim(2) == 1 && params.beta() == 0.75f && params.size() <= MAX_SIZE);
    int rows = ChannelPass.rowsPerPiece(x.dim(0), x.dim(1));
    int shares = recipe.shares(x.dim(0) / rows, x.count());
    recipe.generate(
        x.dim(0) / rows,
        shares,
        code ->
            code.eachPiece(piece.apply(new LrnRoutines(recipe, code, params, x, rows, shares))));
  }

  /** Runs the body with {@code s = k + alpha / size * sum of x^2} in SCALE and s^0.75 in POWER. */
  private void withPowers(LongConsumer body) {
    pass.visit(
        at -> {
          code.load(A, x.at(at));
          code.compute(A, MULTIPLY, A, A);
          code.store(squares.at(at + params.size() / 2), A);
        });
    pass.visit(
        at -> {
          windowSum(A, squares, at);
          code.load(SCALE, code.constant(params.k()));
          code.compute(SCALE, ADD_PRODUCT, A, code.constant(params.alpha() / params.size()));
          code.squareRoot(A, SCALE);
          code.squareRoot(POWER, A);
          code.compute(POWER, MULTIPLY, POWER, A);
          body.accept(at);
        });
  }

  private void windowSum(Vector to, Pointer terms, long at) {
    code.load(to, terms.at(at));
    IntStream.range(1, params.size()).forEach(i -> code.compute(to, ADD, to, terms.at(at + i)));
  }
}
