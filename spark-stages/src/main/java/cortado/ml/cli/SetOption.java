package cortado.ml.cli;

import cortado.runtime.BadInputException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.ml.param.DoubleArrayParam;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.IntArrayParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.param.StringArrayParam;
import picocli.CommandLine.Option;

/** The {@code --set} flag, which gives any of a stage's Params as text. */
final class SetOption {
  @Option(
      names = "--set",
      paramLabel = "PARAM=V",
      description =
          "Any other Param of the estimator, such as hiddenLayers=256,64, validationFraction=0.1,"
              + " patience=3 or newHead=true.")
  Map<String, String> settings = new LinkedHashMap<>();

  /** Returns the text that is given for a Param, or an empty one. */
  String value(String param) {
    return settings.entrySet().stream()
        .filter(setting -> setting.getKey().equalsIgnoreCase(param))
        .map(Map.Entry::getValue)
        .findFirst()
        .orElse("");
  }

  /** Returns the values of the Params that name a file or a folder. */
  Stream<String> paths() {
    return settings.entrySet().stream()
        .filter(setting -> setting.getKey().matches("(?i).*(File|Dir)"))
        .map(Map.Entry::getValue);
  }

  void applyTo(Params stage) {
    settings.forEach((name, text) -> apply(stage, name, text));
  }

  private static void apply(Params stage, String name, String text) {
    List<String> known =
        Stream.of(stage.params())
            .map(Param::name)
            .filter(param -> !param.matches(".*Cols?"))
            .toList();
    String found =
        known.stream()
            .filter(name::equalsIgnoreCase)
            .findFirst()
            .orElseThrow(
                () ->
                    new BadInputException(
                        "--set names \""
                            + name
                            + "\"; expected one of "
                            + String.join(", ", known)));
    Param<?> param = stage.getParam(found);
    try {
      stage.set(found, parse(param, text));
    } catch (BadInputException e) {
      throw e;
    } catch (Exception e) { // The JSON parser and the validator each have their own.
      throw new BadInputException(
          "--set %s is \"%s\"; expected %s".formatted(found, text, param.doc()), e);
    }
  }

  private static Object parse(Param<?> param, String text) {
    if (param instanceof StringArrayParam) {
      // An input's shape has commas of its own.
      return text.split(text.contains("=") ? ";" : ",", -1);
    }
    if (param instanceof DoubleParam) {
      return Double.parseDouble(text);
    }
    if (param instanceof IntArrayParam || param instanceof DoubleArrayParam) {
      return param.jsonDecode("[" + text + "]");
    }
    return param.getClass() == Param.class ? text : param.jsonDecode(text);
  }
}
