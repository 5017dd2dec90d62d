package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.DIVIDE;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorWidth;
import cortado.kernels.portable.Loop;
import java.util.function.Function;

/** The solvers' updates, each in one pass of generated code. A piece is one vector. */
public final class SolverRoutines {
  private static final int LANES = VectorWidth.NARROW.lanes;
  private static final Vector RATE = vector(0);
  private static final Vector GRADIENT = vector(1);
  private static final Vector WEIGHT = vector(2);
  private static final Vector A = vector(3);
  private static final Vector B = vector(4);
  private static final Vector SHRINK = vector(5);
  private static final Vector SCALE = vector(6);

  private SolverRoutines() {}

  public static void sgd(Recipe recipe, Op.Sgd op) {
    update(
        recipe,
        op,
        op.params(),
        op.rate(),
        op.gradient(),
        op.weights(),
        code -> {
          Pointer history = code.pointer(Location.of(op.history()), LANES);
          return () -> {
            decayed(code, A, history, op.momentum());
            code.compute(A, ADD_PRODUCT, RATE, GRADIENT);
            code.store(history.at(0), A);
            code.compute(WEIGHT, SUBTRACT, WEIGHT, A);
          };
        });
  }

  public static void adam(Recipe recipe, Op.Adam op) {
    update(
        recipe,
        op,
        op.params(),
        op.rate(),
        op.gradient(),
        op.weights(),
        code -> {
          Pointer m = code.pointer(Location.of(op.m()), LANES);
          Pointer v = code.pointer(Location.of(op.v()), LANES);
          return () -> {
            decayed(code, A, m, op.beta1());
            code.compute(A, ADD_PRODUCT, GRADIENT, code.constant(1 - op.beta1()));
            code.store(m.at(0), A);
            decayed(code, B, v, op.beta2());
            code.compute(GRADIENT, MULTIPLY, GRADIENT, GRADIENT);
            code.compute(B, ADD_PRODUCT, GRADIENT, code.constant(1 - op.beta2()));
            code.store(v.at(0), B);
            code.squareRoot(B, B);
            code.compute(B, ADD, B, code.constant(op.epsilon()));
            code.compute(A, DIVIDE, A, B);
            code.compute(WEIGHT, SUBTRACT_PRODUCT, RATE, A);
          };
        });
  }

  /** {@code rule} changes WEIGHT. The few values past the last whole vector go to a loop. */
  private static void update(
      Recipe recipe,
      Op op,
      Op.UpdateParams params,
      Tensor rate,
      Tensor gradient,
      Tensor weights,
      Function<Assembler, Runnable> rule) {
    int vectors = weights.count() / LANES;
    recipe.generate(
        vectors,
        recipe.shares(vectors, weights.count()),
        code -> {
          Pointer g = code.pointer(Location.of(gradient), LANES);
          Pointer w = code.pointer(Location.of(weights), LANES);
          Runnable step = rule.apply(code);
          Pointer rates = code.pointer(Location.of(rate));
          code.broadcast(SHRINK, rates.at(1));
          code.compute(SHRINK, MULTIPLY, SHRINK, code.constant(params.shrink()));
          code.broadcast(SCALE, rates.at(2));
          code.broadcast(RATE, rates.at(0));
          code.compute(RATE, MULTIPLY, RATE, code.constant(params.rateFactor()));
          code.eachPiece(
              () -> {
                code.load(WEIGHT, w.at(0));
                if (params.shrink() != 0) {
                  code.compute(WEIGHT, SUBTRACT_PRODUCT, SHRINK, WEIGHT);
                }
                code.compute(GRADIENT, MULTIPLY, SCALE, g.at(0));
                code.compute(GRADIENT, ADD_PRODUCT, WEIGHT, code.constant(params.decay()));
                step.run();
                code.store(w.at(0), WEIGHT);
              });
        });
    Loop loop = Loop.of(op);
    recipe.then(() -> loop.body().run(vectors * LANES, loop.count()));
  }

  private static void decayed(Assembler code, Vector to, Pointer history, float factor) {
    code.load(to, history.at(0));
    code.compute(to, MULTIPLY, to, code.constant(factor));
  }
}
