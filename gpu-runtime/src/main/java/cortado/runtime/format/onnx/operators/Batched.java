package cortado.runtime.format.onnx.operators;

import cortado.kernels.Comparison;
import cortado.kernels.DataType;
import cortado.kernels.Layout;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Reductions;
import cortado.runtime.autograd.Value;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One of ONNX's tensors for each row. The value has the rows along an extra first axis, which no
 * operator sees, so no row can reach another. A tensor that all rows share has extent 1 there.
 */
public record Batched(Value value) {
  public static Batched shared(Value tensor) {
    return new Batched(tensor.reshape(Shape.ones(1).concat(tensor.shape())));
  }

  /** Undoes {@link #merged}. */
  static Batched split(Value merged, int rows) {
    Shape each = merged.shape().with(0, merged.dim(0) / rows);
    return new Batched(merged.reshape(Shape.of(rows).concat(each)));
  }

  public int rows() {
    return value.dim(0);
  }

  public Shape shape() {
    return value.shape().axes(1, value.rank());
  }

  int rank() {
    return value.rank() - 1;
  }

  int dim(int axis) {
    return value.dim(axis + 1);
  }

  DataType type() {
    return value.type();
  }

  /** Returns the rows one after another along the tensor's own first axis. */
  Value merged() {
    return value.reshape(shape().with(0, Math.multiplyExact(rows(), dim(0))));
  }

  Batched apply(UnaryOperator<Value> function) {
    return new Batched(function.apply(value));
  }

  // Views and copies.

  Batched reshape(Shape shape) {
    Call.require(
        shape.count() == shape().count(),
        () -> "it turns %s into %s; expected the same number of values".formatted(shape(), shape));
    return new Batched(value.reshape(Shape.of(rows()).concat(shape)));
  }

  Batched reshape(int... dims) {
    return reshape(Shape.of(dims));
  }

  Batched permute(int... axes) {
    return new Batched(
        value.permute(
            IntStream.concat(IntStream.of(-1), IntStream.of(axes)).map(a -> a + 1).toArray()));
  }

  Batched swap(int one, int other) {
    return permute(
        IntStream.range(0, rank()).map(a -> a == one ? other : a == other ? one : a).toArray());
  }

  /** Puts axes of extent 1 in front. */
  Batched withRank(int rank) {
    return reshape(Shape.ones(Math.max(rank - rank(), 0)).concat(shape()));
  }

  Batched unsqueeze(int axis) {
    return reshape(shape().axes(0, axis).concat(Shape.ones(1)).concat(shape().axes(axis, rank())));
  }

  Batched squeeze(int axis) {
    return reshape(shape().axes(0, axis).concat(shape().axes(axis + 1, rank())));
  }

  Batched broadcastTo(Shape shape) {
    Call.require(
        broadcast(shape(), shape).equals(shape),
        () -> "the shape %s does not broadcast to %s".formatted(shape(), shape));
    return withRank(shape.rank()).apply(v -> v.broadcastTo(Shape.of(rows()).concat(shape)));
  }

  public Batched withRows(int rows) {
    return new Batched(value.broadcastTo(value.shape().with(0, rows)));
  }

  Batched slice(int axis, int from, int count) {
    return slice(axis, from, count, 1);
  }

  Batched slice(int axis, int from, int count, int step) {
    return new Batched(Parts.slice(value, axis + 1, from, count, step));
  }

  List<Batched> cut(int axis, int... extents) {
    return Parts.cut(value, axis + 1, extents).stream().map(Batched::new).toList();
  }

  static Batched join(List<Batched> parts, int axis) {
    Batched first = parts.get(0);
    for (Batched part : parts) {
      Call.require(
          part.rank() == first.rank()
              && part.shape().with(axis, 1).equals(first.shape().with(axis, 1)),
          () ->
              "it joins %s and %s; expected them to differ only along axis %d"
                  .formatted(first.shape(), part.shape(), axis));
    }
    int rows = parts.stream().mapToInt(Batched::rows).max().orElseThrow();
    Stream<Batched> each = parts.stream().map(part -> part.withRows(rows));
    // Only as plain images do they keep the channels last.
    return axis > 0 && first.dim(0) == 1
        ? split(Parts.join(each.map(Batched::merged).toList(), axis), rows)
        : new Batched(Parts.join(each.map(Batched::value).toList(), axis + 1));
  }

  /** A negative number cuts elements off. */
  Batched pad(int[] before, int[] after, Value fill) {
    if (rank() > 0 && dim(0) == 1 && before[0] == 0 && after[0] == 0) {
      return split(Parts.pad(merged(), before, after, fill), rows());
    }
    UnaryOperator<int[]> shifted =
        pads -> IntStream.concat(IntStream.of(0), IntStream.of(pads)).toArray();
    return new Batched(Parts.pad(value, shifted.apply(before), shifted.apply(after), fill));
  }

  /** Replaces an axis with the axes of some indices, which are within it. */
  Batched take(int axis, Batched indices) {
    if (rank() == 4 && dim(0) == 1 && axis > 1 && indices.rank() == 1 && hasChannelsLast()) {
      return permute(0, 2, 3, 1).take(axis - 1, indices).permute(0, 3, 1, 2);
    }
    int outer = shape().count(0, axis);
    int blocks = Math.multiplyExact(rows(), outer);
    Shape rest = shape().axes(axis + 1, rank());
    Value places = indices.value.reshape(indices.rows(), 1, indices.shape().count());
    if (blocks != 1) {
      Literal starts =
          Literal.of(DataType.INT32, Shape.of(rows(), outer, 1), i -> (double) i * dim(axis));
      places = places.plus(value.tape().literal(starts));
    }
    Value matrix = value.reshape(Shape.checked((long) blocks * dim(axis), rest.count()));
    Shape result = shape().axes(0, axis).concat(indices.shape()).concat(rest);
    return new Batched(
        Matrices.rows(matrix, places, null).reshape(Shape.of(places.dim(0)).concat(result)));
  }

  Batched take(int axis, int[] indices) {
    return take(
        axis, shared(value.tape().literal(indices, Shape.of(indices.length), DataType.INT32)));
  }

  private boolean hasChannelsLast() {
    Tensor images = merged().tensor();
    return images.is(Layout.CHANNELS_LAST) && !images.is(Layout.ROW_MAJOR);
  }

  // Arithmetic, with NumPy's broadcasting.

  /** Returns a number of this tensor's type. */
  Batched number(double number) {
    return new Batched(value.tape().constant(number, Shape.ones(1), type()));
  }

  Batched cast(DataType type) {
    return new Batched(value.cast(type));
  }

  Batched map(UnaryFunction.Kind kind) {
    return map(kind.of());
  }

  Batched map(UnaryFunction function) {
    Call.require(type() == DataType.FLOAT32, () -> "it gets integers or booleans; expected floats");
    return new Batched(value.map(function));
  }

  /** Returns {@code scale x + shift}. */
  Batched affine(double scale, double shift) {
    return type() == DataType.FLOAT32
        ? new Batched(value.affine((float) scale, (float) shift))
        : times(number(scale)).plus(number(shift));
  }

  Batched zip(Batched other, BinaryOperator<Value> function) {
    Call.require(
        type() == other.type(),
        () -> "it combines %s with %s; expected one type".formatted(type(), other.type()));
    int rank = broadcast(shape(), other.shape()).rank();
    return new Batched(function.apply(withRank(rank).value, other.withRank(rank).value));
  }

  Batched plus(Batched other) {
    return zip(other, Value::plus);
  }

  Batched minus(Batched other) {
    return zip(other, Value::minus);
  }

  Batched times(Batched other) {
    return zip(other, Value::times);
  }

  Batched over(Batched other) {
    return zip(other, Value::over);
  }

  Batched equalTo(Batched other) {
    return zip(other, (a, b) -> a.compare(Comparison.EQUAL, b));
  }

  Batched below(Batched other) {
    return zip(other, (a, b) -> a.compare(Comparison.LESS, b));
  }

  Batched atMost(Batched other) {
    return zip(other, (a, b) -> a.compare(Comparison.LESS_OR_EQUAL, b));
  }

  Batched not() {
    return equalTo(number(0));
  }

  Batched and(Batched other) {
    return choose(other, number(0));
  }

  /** Takes this tensor as a condition. */
  Batched choose(Batched then, Batched otherwise) {
    int rank = broadcast(broadcast(then.shape(), otherwise.shape()), shape()).rank();
    return new Batched(
        Value.where(
            withRank(rank).value, then.withRank(rank).value, otherwise.withRank(rank).value));
  }

  Batched abs() {
    return type() == DataType.FLOAT32
        ? map(UnaryFunction.Kind.ABS)
        : zip(affine(-1, 0), Value::max);
  }

  /** Returns an order-reversing image, which for integers cannot overflow. */
  Batched reversed() {
    return affine(-1, type() == DataType.FLOAT32 ? 0 : -1);
  }

  /** Adds up the axes along which {@code kept} has extent 1. */
  Batched sumTo(Shape kept) {
    return new Batched(value.sumTo(Shape.of(rows()).concat(kept)));
  }

  Batched meanTo(Shape kept) {
    Batched sums = sumTo(kept);
    return sums.over(sums.number((double) shape().count() / Math.max(kept.count(), 1)));
  }

  Batched maxTo(Shape kept) {
    return new Batched(Reductions.max(value, Shape.of(rows()).concat(kept)));
  }

  /** Returns the integers from 0 along one of this tensor's axes, in a shape that broadcasts. */
  Batched positions(int axis) {
    Shape shape = Shape.ones(rank()).with(axis, dim(axis));
    return shared(value.tape().literal(Literal.of(DataType.INT32, shape, i -> i)));
  }

  /** Returns the shape that two broadcast to. */
  public static Shape broadcast(Shape one, Shape other) {
    int[] dims = Shape.ones(Math.max(other.rank() - one.rank(), 0)).concat(one).dims();
    for (int i = 0, axis = dims.length - other.rank(); i < other.rank(); i++, axis++) {
      Call.require(
          dims[axis] == 1 || other.dim(i) == 1 || other.dim(i) == dims[axis],
          () -> "the shapes %s and %s do not broadcast".formatted(one, other));
      dims[axis] = dims[axis] == 1 ? other.dim(i) : dims[axis];
    }
    return Shape.of(dims);
  }
}
