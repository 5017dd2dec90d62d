package cortado.runtime.format.caffe.fromonnx;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.format.caffe.fromonnx.Term.Constant;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.onnx.operators.Batched;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** The operators with which exporters work out shapes, zero biases and transposed weights. */
final class Folding {
  private Folding() {}

  static Constant constant(NodeConversion c) {
    Constant value = c.constants.decode(Tensors.ofConstant(c.node));
    c.ignore(c.node.getAttribute(0).getName());
    return value;
  }

  /** Gives the planned number of rows for the batch axis, which {@link Reshaping} frees again. */
  static Constant shape(NodeConversion c) {
    Shape shape = c.term(0).shape();
    return range(
        Constant.of(Shape.of(shape.rank()), ElementType.INT64, shape::dim),
        c.integer("start", 0),
        c.integer("end", shape.rank()));
  }

  static Constant slice(NodeConversion c) {
    int[] starts = c.integers("starts", 1);
    int[] ends = c.integers("ends", 2);
    c.ignore("axes");
    NodeConversion.require(
        starts.length == 1
            && ends.length == 1
            && IntStream.of(c.integers("steps", 4)).allMatch(step -> step == 1),
        "it cuts several axes or skips values; expected one run of a list");
    return range(list(c, 0), starts[0], ends[0]);
  }

  static Constant gather(NodeConversion c) {
    Constant list = list(c, 0);
    Constant indices = c.constant(1);
    c.ignore("axis");
    return Constant.of(
        indices.shape(),
        list.type(),
        i -> list.at(NodeConversion.axis((int) indices.at(i), list.shape().count())));
  }

  static Constant concat(NodeConversion c) {
    c.ignore("axis");
    List<Constant> parts =
        IntStream.range(0, Math.max(c.node.getInputCount(), 1)).mapToObj(i -> list(c, i)).toList();
    Blob all =
        Blob.zeros(
            c.constants.reserved(
                Shape.checked(parts.stream().mapToLong(part -> part.shape().count()).sum())));
    FloatBuffer into = FloatBuffer.wrap(all.values());
    parts.forEach(part -> into.put(part.blob().values()));
    return new Constant(all, parts.get(0).type(), "");
  }

  static Constant expand(NodeConversion c) {
    return c.constant(0)
        .expanded(
            c.constants.reserved(
                Batched.broadcast(c.constant(0).shape(), Shape.of(c.integers("shape", 1)))));
  }

  static Constant filled(NodeConversion c) {
    return c.attribute("value")
        .map(value -> c.constants.decode(value.getTensor()).reshaped(Shape.SCALAR))
        .orElseGet(() -> Constant.of(Shape.SCALAR, ElementType.FLOAT, i -> 0))
        .expanded(c.constants.reserved(Shape.of(c.integers("shape", 0))));
  }

  static Constant transpose(NodeConversion c) {
    return Arrays.equals(c.integers("perm"), new int[] {0, 1})
        ? c.constant(0)
        : c.constant(0).transposed();
  }

  private static Constant list(NodeConversion c, int input) {
    Constant list = c.constant(input);
    NodeConversion.require(
        list.shape().rank() == 1,
        "it reads a constant of shape " + list.shape() + "; expected a list");
    return list;
  }

  /** Takes its bounds as Python does. */
  private static Constant range(Constant list, int start, int end) {
    int count = list.shape().count();
    IntUnaryOperator within = at -> Math.max(0, Math.min(at < 0 ? at + count : at, count));
    int first = within.applyAsInt(start);
    return Constant.of(
        Shape.of(Math.max(within.applyAsInt(end) - first, 0)),
        list.type(),
        i -> list.at(first + i));
  }
}
