package cortado.ml.param;

import cortado.runtime.BadInputException;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.ml.param.Param;
import scala.Function1;

/** A Param with a fixed list of values, whose error gives that list. */
public final class Choices {
  private Choices() {}

  public static Param<String> param(String uid, String name, String doc, List<String> choices) {
    String listed = " (one of `" + String.join("`, `", choices) + "`)";
    return new Param<>(uid, name, doc + listed, new Validator(name, choices));
  }

  private record Validator(String name, List<String> choices)
      implements Function1<String, Object>, Serializable {
    @Override
    public Object apply(String value) {
      if (value == null || !choices.contains(value)) {
        throw new BadInputException(
            name + " is \"" + value + "\"; expected one of " + String.join(", ", choices));
      }
      return true;
    }
  }
}
