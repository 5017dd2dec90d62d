package cortado.runtime;

import cortado.runtime.plan.Blueprint;
import cortado.runtime.spec.BadInputException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/** One input of a net as a column of a batch: {@code width} floats in each row. */
public record Field(String name, int width) implements Serializable {
  static List<Field> of(Blueprint blueprint) {
    List<Field> fields = new ArrayList<>();
    blueprint
        .inputs()
        .forEach(
            (name, shape) -> {
              if (shape.rank() == 0 || shape.count(1, shape.rank()) == 0) {
                throw new BadInputException(
                    "%s: input \"%s\" has shape %s; expected an axis of rows and at least one value in each row"
                        .formatted(blueprint.wiring().source(), name, shape));
              }
              fields.add(new Field(name, shape.count(1, shape.rank())));
            });
    return fields;
  }
}
