package cortado.kernels;

import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tensors of an operation, by what it does to them. */
public record Operands(List<Tensor> inputs, List<Tensor> outputs, List<Tensor> updated) {
  public static Operands of(Op op) {
    var operands = new Operands(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    for (RecordComponent component : op.getClass().getRecordComponents()) {
      if (read(op, component) instanceof Tensor tensor) {
        if (component.isAnnotationPresent(Op.Out.class)) {
          operands.outputs.add(tensor);
        } else if (component.isAnnotationPresent(Op.InOut.class)) {
          operands.updated.add(tensor);
        } else {
          operands.inputs.add(tensor);
        }
      }
    }
    return operands;
  }

  public List<Tensor> all() {
    return Stream.of(inputs, outputs, updated).flatMap(List::stream).toList();
  }

  private static @Nullable Object read(Op op, RecordComponent component) {
    try {
      return component.getAccessor().invoke(op);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot read " + component, e);
    }
  }
}
