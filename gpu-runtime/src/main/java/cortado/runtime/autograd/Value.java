package cortado.runtime.autograd;

import static cortado.kernels.BinaryFunction.*;

import cortado.kernels.BinaryFunction;
import cortado.kernels.Comparison;
import cortado.kernels.DataType;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A tensor that a program will compute, with the general operations on it. Each is differentiable.
 * The shape does not depend on the layout; operands broadcast along axes of extent 1. Views and
 * copies take any type. Arithmetic takes floats, or INT32 where {@link BinaryFunction} says so.
 */
public final class Value {
  private final Tape tape;
  private final Tensor tensor;
  private final @Nullable GradientSink sink;
  private final Map<Layout, Value> copies = new EnumMap<>(Layout.class);

  /** The value of which this one is a view, or a view of a view. */
  private @Nullable Value origin;

  private @Nullable Ratio ratio;
  private @Nullable Supplier<Value> logarithm;

  Value(Tape tape, Tensor tensor, @Nullable GradientSink sink) {
    this.tape = tape;
    this.tensor = tensor;
    this.sink = sink;
  }

  public Tape tape() {
    return tape;
  }

  public Tensor tensor() {
    return tensor;
  }

  public DataType type() {
    return tensor.type();
  }

  public Shape shape() {
    return tensor.shape();
  }

  public int rank() {
    return tensor.rank();
  }

  public int dim(int axis) {
    return tensor.dim(axis);
  }

  public int count() {
    return tensor.count();
  }

  /** Returns its place in the report, if it came from {@link Tape#mean}. */
  public @Nullable Ratio ratio() {
    return ratio;
  }

  Value reportedAs(Ratio place) {
    ratio = place;
    return this;
  }

  // Gradients.

  public boolean needsGradient() {
    return sink != null;
  }

  /** Returns the same numbers, through which no gradient flows. */
  public Value detached() {
    return sink == null ? this : tape.constant(tensor);
  }

  /** Returns a dense tensor, laid out like this value, to write one term of its gradient into. */
  public Tensor gradientTarget() {
    return sink == null ? tape.like("unused gradient", tensor) : sink.target();
  }

  /** If a gradient is needed, emits the operation that writes one term of it. */
  public void gradientFrom(Function<Tensor, Op> writer) {
    if (sink != null) {
      tape.emit(writer.apply(sink.target()));
    }
  }

  /**
   * If a gradient is needed, adds the term of a lookup of this row-major matrix's rows. A large
   * table then gets a {@link RowGradient}.
   *
   * @param scatter takes indices like those and a matrix, and emits what overwrites the matrix with
   *     the term as if its rows had been read by them. It may run at the end of the backward stage.
   */
  public void gradientFromLookup(Tensor indices, BiConsumer<Tensor, Tensor> scatter) {
    if (origin != null && origin.tensor.equals(tensor)) {
      // The views have undone each other, and only the table itself can take rows.
      origin.gradientFromLookup(indices, scatter);
    } else if (sink != null) {
      sink.add(new Lookup(indices, scatter));
    }
  }

  /** Whether, once the backward stage is written, only lookups have given it a gradient. */
  public boolean isOnlyLookedUp() {
    return sink instanceof Accumulator sum && sum.hasOnlyLookups();
  }

  /** Adds a term to the gradient, summed over any axes along which this value was broadcast. */
  public void addGradient(Value term) {
    if (sink != null) {
      sink.add(count() == 1 ? term.sum().reshape(shape()) : term.sumTo(shape()));
    }
  }

  private void addGradient(Supplier<Value> term) {
    if (sink != null) {
      addGradient(term.get());
    }
  }

  /**
   * Returns the numbers of {@code y} as a function of this value alone, whose derivative is not
   * that of the way they were computed: {@code rule} turns y's gradient into this value's.
   */
  public Value giving(Value y, UnaryOperator<Value> rule) {
    return tape.resultInAnyLayout(y.tensor, List.of(this), dy -> addGradient(rule.apply(dy)));
  }

  // Views and layouts.

  /** Returns the same values in row-major order under another shape. It copies only if it must. */
  public Value reshape(Shape target) {
    if (target.equals(shape())) {
      return this;
    }
    Value source = tensor.canReshape(target) ? this : in(Layout.ROW_MAJOR);
    return source.view(t -> t.reshape(target), term -> term.reshape(shape()));
  }

  public Value reshape(int... dims) {
    return reshape(Shape.of(dims));
  }

  /** Returns the values as a row-major vector. */
  public Value flat() {
    return in(Layout.ROW_MAJOR).reshape(count());
  }

  /** Returns the view whose axis {@code i} is this value's axis {@code axes[i]}. */
  public Value permute(int... axes) {

    return view(t -> t.permute(axes), term -> term.permute(inverse(axes)));
  }

  /** Returns a view in which axes of extent 1, or a single element, repeat to fill a shape. */
  public Value broadcastTo(Shape target) {
    return target.equals(shape())
        ? this
        : tape.resultInAnyLayout(tensor.broadcast(target), List.of(this), dy -> addGradient(dy));
  }

  /** Returns this value in a layout. The copy, if one is needed, serves every later reader. */
  public Value in(Layout layout) {
    return tensor.is(layout)
        ? this
        : copies.computeIfAbsent(
            layout, unused -> copyTo(tape.tensor("copy", shape(), layout, type())));
  }

  /** Returns a dense copy, with the same order of axes. */
  public Value copy() {
    return copyTo(tape.like("copy", tensor));
  }

  /** Returns a row-major copy in which axes of extent 1 repeat to fill {@code target}. */
  public Value repeatedTo(Shape target) {
    return copyTo(tape.tensor("copy", target, type()));
  }

  /** Converts as {@link Op.Cast} does. Only floats take a gradient, so none passes a change. */
  public Value cast(DataType target) {
    if (target == type()) {
      return this;
    }
    Tensor y = tape.like("cast", tensor, target);
    tape.emit(new Op.Cast(tensor, y));
    return tape.constant(y);
  }

  Value laidOutLike(Tensor model) {
    Tensor target = tape.like("copy", model, type());
    return tensor.isLaidOutLike(target) ? this : copyTo(target);
  }

  private Value copyTo(Tensor target) {
    tape.emit(new Op.Copy(tensor.broadcast(target.shape()), target));
    return tape.resultInAnyLayout(target, List.of(this), dy -> addGradient(dy));
  }

  /** A view that shows every element once needs no operation in either direction. */
  private Value view(UnaryOperator<Tensor> there, UnaryOperator<Value> back) {
    GradientSink base = sink;
    var view =
        new Value(
            tape,
            there.apply(tensor),
            base == null
                ? null
                : new GradientSink() {
                  @Override
                  public Tensor target() {
                    return there.apply(base.target());
                  }

                  @Override
                  public void add(Value term) {
                    base.add(back.apply(term));
                  }
                });
    view.origin = origin == null ? this : origin;
    return view;
  }

  static int[] inverse(int[] axes) {
    int[] inverse = new int[axes.length];
    for (int i = 0; i < axes.length; i++) {
      inverse[axes[i]] = i;
    }
    return inverse;
  }

  // Arithmetic.

  public Value map(UnaryFunction f) {
    Tensor y = resultOf(type(), this);
    tape.emit(new Op.Unary(f, tensor, y));
    Tensor saved = f.kind().derivesFromOutput() ? y : tensor;
    return tape.result(
        y,
        List.of(this),
        dy ->
            // A constant derivative must not keep the input alive.
            gradientFrom(
                dx ->
                    f.kind() == UnaryFunction.Kind.AFFINE
                        ? new Op.Unary(f.kind().of(f.a()), dy, dx)
                        : new Op.UnaryGradient(f, saved, dy, dx)));
  }

  /** Returns {@code scale x + shift}. */
  public Value affine(float scale, float shift) {
    return scale == 1 && shift == 0 ? this : map(UnaryFunction.Kind.AFFINE.of(scale, shift));
  }

  /** Returns the natural logarithm. */
  public Value log() {
    return logarithm == null ? map(UnaryFunction.Kind.LOG.of()) : logarithm.get();
  }

  /** Gives {@link #log} a formula that still holds where this value has underflowed to 0. */
  public Value withLogarithm(Supplier<Value> formula) {
    logarithm = formula;
    return this;
  }

  public Value power(float exponent) {
    return map(UnaryFunction.Kind.POWER.of(exponent));
  }

  public Value plus(Value other) {
    return other.count() > count()
        ? other.plus(this)
        : binary(
            ADD,
            other,
            dy -> {
              addGradient(dy);
              other.addGradient(dy);
            });
  }

  public Value minus(Value other) {
    return binary(
        SUBTRACT,
        other,
        dy -> {
          addGradient(dy);
          other.addGradient(() -> dy.affine(-1, 0));
        });
  }

  public Value times(Value other) {
    return other.count() > count()
        ? other.times(this)
        : binary(
            MULTIPLY,
            other,
            dy -> {
              other.addGradient(() -> detached().times(dy));
              addGradient(() -> dy.times(other.detached()));
            });
  }

  /** Returns {@code this / other}. */
  public Value over(Value other) {
    return binary(
        DIVIDE,
        other,
        dy -> {
          Value quotient = dy.over(other.detached());
          other.addGradient(() -> quotient.times(detached()).over(other.detached()).affine(-1, 0));
          addGradient(quotient);
        });
  }

  /** Returns the larger of the two. In a tie, {@code other} takes the gradient. */
  public Value max(Value other) {
    return binary(
        MAX,
        other,
        dy -> {
          Value wins = greaterThan(other);
          addGradient(() -> dy.times(wins));
          other.addGradient(() -> dy.times(wins.affine(-1, 1)));
        });
  }

  /** Returns the smaller of the two. In a tie, {@code other} takes the gradient. */
  public Value min(Value other) {
    return binary(
        MIN,
        other,
        dy -> {
          Value wins = other.greaterThan(this);
          addGradient(() -> dy.times(wins));
          other.addGradient(() -> dy.times(wins.affine(-1, 1)));
        });
  }

  /** Returns what is left of this value after a truncated division. It has this value's sign. */
  public Value remainder(Value other) {
    return binary(
        REMAINDER,
        other,
        dy -> {
          Value a = detached();
          Value b = other.detached();
          addGradient(dy);
          other.addGradient(() -> dy.times(a.remainder(b).minus(a).over(b)));
        });
  }

  /** Returns {@code this ^ exponent}. A gradient whose formula is 0 times an infinity is 0. */
  public Value pow(Value exponent) {
    return binary(
        POWER,
        exponent,
        dy -> {
          Value a = detached();
          Value b = exponent.detached();
          Value zero = tape.constant(0);
          addGradient(
              () -> {
                Value slope = a.pow(b.affine(1, -1)).times(b);
                return dy.times(where(b.compare(Comparison.EQUAL, zero), zero, slope));
              });
          exponent.addGradient(
              () ->
                  dy.times(
                      where(a.compare(Comparison.EQUAL, zero), zero, a.pow(b).times(a.log()))));
        });
  }

  /** Returns as BOOL whether this value stands in a relation to another of the same type. */
  public Value compare(Comparison relation, Value other) {
    Tensor y = resultOf(DataType.BOOL, this, other);
    tape.emit(
        new Op.Compare(
            relation, tensor.broadcast(y.shape()), other.tensor.broadcast(y.shape()), y));
    return tape.constant(y);
  }

  /**
   * Returns {@code a} where a BOOL condition holds and {@code b} elsewhere. The side that is not
   * chosen has no effect, whatever it holds, and gets a gradient of exactly 0.
   */
  public static Value where(Value condition, Value a, Value b) {
    Tape tape = a.tape;
    Tensor y = resultOf(a.type(), a, b, condition);
    Shape full = y.shape();
    tape.emit(
        new Op.Where(
            condition.tensor.broadcast(full),
            a.tensor.broadcast(full),
            b.tensor.broadcast(full),
            y));
    return tape.resultInAnyLayout(
        y,
        List.of(a, b),
        dy -> {
          a.addGradient(() -> where(condition, dy, tape.constant(0)));
          b.addGradient(() -> where(condition, tape.constant(0), dy));
        });
  }

  /** Returns the floats 1 or 0, with no gradient. */
  public Value greaterThan(Value other) {
    return detached().binary(GREATER, other.detached(), dy -> {});
  }

  /** Applies a function of two values, whose derivative the caller supplies as {@code rule}. */
  public Value binary(BinaryFunction f, Value other, Consumer<Value> rule) {
    Tensor y = resultOf(type(), this, other);
    Shape full = y.shape();
    Tensor a = tensor.broadcast(full);
    // One copy between layouts is faster than arithmetic across them.
    Value b =
        other.shape().equals(full) && other.tensor.isDense()
            ? other.detached().laidOutLike(y)
            : other;
    tape.emit(new Op.Binary(f, a, b.tensor.broadcast(full), y));
    return tape.resultInAnyLayout(y, List.of(this, other), rule);
  }

  /** Adds up the axes along which {@code target}, of the same rank, has extent 1. */
  public Value sumTo(Shape target) {
    if (target.equals(shape())) {
      return this;
    }
    Tensor y = tape.tensor("sum", target, type());
    tape.emit(new Op.Sum(tensor, y));
    return tape.resultInAnyLayout(
        y, List.of(this), dy -> addGradient(tape.constant(dy.tensor.broadcast(shape()))));
  }

  /** Returns the sum of all elements, without axes. */
  public Value sum() {
    return sumTo(Shape.ones(rank())).reshape(Shape.SCALAR);
  }

  /** Returns room for an element-wise result, laid out like the first operand that fills it. */
  private static Tensor resultOf(DataType type, Value... operands) {
    Shape full = Stream.of(operands).map(Value::shape).reduce(Value::broadcast).orElseThrow();
    Tape tape = operands[0].tape;
    return Stream.of(operands)
        .map(Value::tensor)
        .filter(t -> t.shape().equals(full) && !t.isBroadcast())
        .findFirst()
        .map(model -> tape.like("result", model, type))
        .orElseGet(() -> tape.tensor("result", full, type));
  }

  static Shape broadcast(Shape a, Shape b) {
    if (a.rank() != b.rank()) {
      return b.count() == 1 && (a.count() != 1 || a.rank() > b.rank()) ? a : b;
    }
    return Shape.of(
        IntStream.range(0, a.rank()).map(i -> a.dim(i) == 1 ? b.dim(i) : a.dim(i)).toArray());
  }
}
