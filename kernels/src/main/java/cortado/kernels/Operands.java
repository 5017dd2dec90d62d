package cortado.kernels;

import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tensors of an operation, by what it does to them. */
public record Operands(List<Tensor> inputs, List<Tensor> outputs, List<Tensor> updated) {
  public static Operands of(Op op) {
    var operands = new Operands(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    operands.add(op);
    return operands;
  }

  /** Returns the same operation on other tensors. */
  public static Op replace(Op op, UnaryOperator<Tensor> change) {
    RecordComponent[] components = op.getClass().getRecordComponents();
    @Nullable Object[] values = new Object[components.length];
    for (int i = 0; i < values.length; i++) {
      Object value = read(op, components[i]);
      values[i] =
          value instanceof Tensor tensor
              ? change.apply(tensor)
              : value instanceof Op part ? replace(part, change) : value;
    }
    Class<?>[] types = Stream.of(components).map(RecordComponent::getType).toArray(Class<?>[]::new);
    try {
      return op.getClass().getConstructor(types).newInstance(values);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot rebuild " + op, e);
    }
  }

  public List<Tensor> all() {
    return Stream.of(inputs, outputs, updated).flatMap(List::stream).toList();
  }

  /** Returns the tensors whose old values matter. */
  public List<Tensor> read() {
    return Stream.concat(inputs.stream(), updated.stream()).toList();
  }

  /** Returns the tensors that may change. */
  public List<Tensor> written() {
    return Stream.concat(outputs.stream(), updated.stream()).toList();
  }

  private void add(Op op) {
    for (RecordComponent component : op.getClass().getRecordComponents()) {
      Object value = read(op, component);
      if (value instanceof Op part) {
        add(part);
      } else if (value instanceof Tensor tensor) {
        if (component.isAnnotationPresent(Op.Out.class)) {
          outputs.add(tensor);
        } else if (component.isAnnotationPresent(Op.InOut.class)) {
          updated.add(tensor);
        } else {
          inputs.add(tensor);
        }
      }
    }
  }

  private static @Nullable Object read(Op op, RecordComponent component) {
    try {
      return component.getAccessor().invoke(op);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot read " + component, e);
    }
  }
}
