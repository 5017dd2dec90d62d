package cortado.runtime.format.caffe.fromonnx;

import cortado.kernels.Shape;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Tensors;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import java.util.function.IntToDoubleFunction;

/** Counts the constants of one conversion, since a few bytes of a file can ask for any size. */
final class ConstantBudget {
  /** The heap also holds the model, and later the flat weights. */
  private long left = Runtime.getRuntime().maxMemory() / 3 / Float.BYTES;

  Shape reserved(Shape shape) {
    left -= shape.count();
    if (left < 0) {
      throw new IllegalArgumentException(
          "with shape %s, the constants take over a third of the Java heap of %d bytes; expected a smaller model or a larger heap"
              .formatted(shape, Runtime.getRuntime().maxMemory()));
    }
    return shape;
  }

  Term.Constant decode(OnnxTensor tensor) {
    IntToDoubleFunction values = Tensors.values(tensor);
    return Term.Constant.of(
        reserved(Tensors.shape(tensor)), ElementType.of(tensor.getElementType()), values);
  }
}
