package cortado.runtime.optim;

import static cortado.kernels.BinaryFunction.*;
import static cortado.kernels.UnaryFunction.Kind.AFFINE;
import static cortado.kernels.UnaryFunction.Kind.POWER;

import cortado.kernels.BinaryFunction;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.runtime.layout.Parameter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The six solvers, as operations on one span of the weights. SGD and Adam have kernels of their
 * own; the rest use up the gradient and two spare vectors. An instance writes one update.
 */
final class Updates {
  static final String SCRATCH = "solver scratch";

  private final List<Op> ops = new ArrayList<>();
  private final SolverSettings settings;
  private final Function<String, Tensor> vectors;
  private final List<Tensor> histories;
  private final Tensor g;
  private final Tensor w;

  /** {@code vectors} gives a spare vector like the gradient, which exists once it is asked for. */
  Updates(SolverSettings settings, Span span, Tensor gradient, Function<String, Tensor> vectors) {
    this.settings = settings;
    this.vectors = vectors;
    histories = span.histories();
    g = gradient;
    w = span.weights();
  }

  /** Returns the update of every weight, with a parameter's factors on the rate and the decay. */
  List<Op> everywhere(Parameter factors, StepValues values) {
    descend(factors.rateFactor(), factors.decayFactor(), values.rate(), values.rates());
    return ops;
  }

  /** Returns the update of the rows that have a gradient, if {@link SolverSettings#isLazy}. */
  Op lazily(Parameter factors, StepValues values, int width, @Nullable Tensor rows) {
    return new Op.RowUpdate((Op.Update) everywhere(factors, values).get(0), width, rows);
  }

  private void descend(float rateFactor, float decayFactor, Tensor rate, Tensor rates) {
    float decay = decayFactor * settings.number("weight_decay");
    float shrink = settings.regularization().equals("decoupled") ? rateFactor * decay : 0;
    if (decay != 0 && settings.regularization().equals("l1")) {
      apply(ADD, g, map(UnaryFunction.Kind.STEP.of(0, decay), w, spare()), g);
      apply(
          SUBTRACT,
          g,
          map(UnaryFunction.Kind.STEP.of(0, decay), scale(-1, w, spare()), spare()),
          g);
    } else if (shrink != 0 && !settings.hasKernel()) {
      apply(SUBTRACT, w, apply(MULTIPLY, scale(shrink, w, spare()), rate, spare()), w);
    }
    var descent =
        new Op.UpdateParams(rateFactor, settings.regularization().equals("l2") ? decay : 0, shrink);
    Tensor h = histories.get(0);
    switch (settings.type()) {
      case "sgd" -> ops.add(new Op.Sgd(descent, settings.number("momentum"), rates, g, w, h));
      case "adam" ->
          ops.add(
              new Op.Adam(
                  descent,
                  settings.number("momentum"),
                  settings.number("momentum2"),
                  settings.number("delta"),
                  rates,
                  g,
                  w,
                  h,
                  secondHistory()));
      default -> composed(descent, rate, h);
    }
  }

  private void composed(Op.UpdateParams descent, Tensor rate, Tensor h) {
    String type = settings.type();
    if (descent.decay() != 0) {
      apply(ADD, g, scale(descent.decay(), w, spare()), g);
    }
    float m = settings.number("momentum");
    switch (type) {
      case "adagrad" -> overRoot(addSquares(h, 1, 1));
      case "rmsprop" ->
          overRoot(addSquares(h, settings.number("rms_decay"), 1 - settings.number("rms_decay")));
      case "adadelta" -> {
        // g *= sqrt((the past steps' mean square + delta) / (the gradients' + delta))
        Tensor squares =
            map(AFFINE.of(1, settings.number("delta")), addSquares(h, m, 1 - m), spare());
        Tensor ratio =
            map(
                AFFINE.of(1, settings.number("delta")),
                secondHistory(),
                vectors.apply("second solver scratch"));
        apply(MULTIPLY, g, map(POWER.of(0.5f), apply(DIVIDE, ratio, squares, ratio), ratio), g);
        addSquares(secondHistory(), m, 1 - m);
      }
      default -> {}
    }
    apply(MULTIPLY, scale(descent.rateFactor(), g, g), rate, g);
    if (type.equals("nesterov")) {
      apply(ADD, scale(m, h, h), g, h);
      apply(ADD, g, scale(m, h, spare()), g);
    }
    apply(SUBTRACT, w, g, w);
  }

  /** {@code history = keep history + take g^2}. */
  private Tensor addSquares(Tensor history, float keep, float take) {
    return apply(
        ADD,
        scale(keep, history, history),
        scale(take, apply(MULTIPLY, g, g, spare()), spare()),
        history);
  }

  /** {@code g /= sqrt(history) + delta}. */
  private void overRoot(Tensor history) {
    apply(
        DIVIDE,
        g,
        map(AFFINE.of(1, settings.number("delta")), map(POWER.of(0.5f), history, spare()), spare()),
        g);
  }

  private Tensor secondHistory() {
    return histories.get(1);
  }

  private Tensor spare() {
    return vectors.apply(SCRATCH);
  }

  private Tensor scale(float factor, Tensor x, Tensor y) {
    return factor == 1 && x.equals(y) ? y : map(AFFINE.of(factor), x, y);
  }

  private Tensor map(UnaryFunction f, Tensor x, Tensor y) {
    ops.add(new Op.Unary(f, x, y));
    return y;
  }

  private Tensor apply(BinaryFunction f, Tensor a, Tensor b, Tensor y) {
    ops.add(new Op.Binary(f, a, b.broadcast(a.shape()), y));
    return y;
  }
}
