package cortado.checks;

import static java.util.stream.Collectors.joining;

import cortado.ml.AccuracyEvaluator;
import cortado.ml.NeuralNet;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetEmbedder;
import cortado.ml.NeuralNetRegressor;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;

/**
 * Generates the manual's tables of Params. A page chooses a table's rows by the names in its first
 * column, and the Params themselves supply the other cells.
 */
final class ParamTables {
  private static final Pattern TABLE =
      Pattern.compile("(?m)^(<!-- Generated from the Params of (.+)\\. -->\n)((?:\\|.*\n)+)");
  private static final Pattern NAME = Pattern.compile("(?m)^\\| `(\\w+)`");
  private static final String HEADER = "| Param | Default | Meaning |\n| --- | --- | --- |\n";

  /** The row of each Param that Cortado declares, by its {@link #key}. */
  private final Map<String, String> rows = new TreeMap<>();

  ParamTables() throws NoSuchMethodException {
    add(
        "the estimators",
        new NeuralNetClassifier(),
        new NeuralNetRegressor(),
        new NeuralNetEmbedder(),
        new NeuralNet());
    add("AccuracyEvaluator", new AccuracyEvaluator());
  }

  /** Returns the keys of the Params that need a row. MLlib documents those that it declares. */
  List<String> declared() {
    return List.copyOf(rows.keySet());
  }

  /** Returns the keys of the Params that have a row in a text. */
  static List<String> listed(String text) {
    return TABLE.matcher(text).results().flatMap(table -> keys(table).stream()).toList();
  }

  /** Returns a page with its tables written anew, without the rows of Params that do not exist. */
  String refreshed(String page) {
    return TABLE
        .matcher(page)
        .replaceAll(
            table ->
                Matcher.quoteReplacement(
                    keys(table).stream()
                        .map(key -> rows.getOrDefault(key, ""))
                        .collect(joining("", table.group(1) + HEADER, ""))));
  }

  private void add(String owner, Params... stages) throws NoSuchMethodException {
    for (Params stage : stages) {
      for (Param<?> param : stage.params()) {
        Class<?> declaring = stage.getClass().getMethod(param.name()).getDeclaringClass();
        if (declaring.getName().startsWith("cortado.")) {
          rows.put(key(owner, param.name()), row(stage, param));
        }
      }
    }
  }

  private static List<String> keys(MatchResult table) {
    return NAME.matcher(table.group(3))
        .results()
        .map(name -> key(table.group(2), name.group(1)))
        .toList();
  }

  private static String key(String owner, String name) {
    return name + " of " + owner;
  }

  private static String row(Params stage, Param<?> param) {
    String value = stage.hasDefault(param) ? cell(stage.getDefault(param).get()) : "";
    String doc = param.doc();
    return "| `%s` |%s| %s |\n"
        .formatted(
            param.name(),
            value.isEmpty() ? " " : " " + value + " ",
            doc.substring(0, 1).toUpperCase(Locale.ROOT) + doc.substring(1));
  }

  private static String cell(Object value) {
    if (value instanceof double[] numbers) {
      return Arrays.stream(numbers).mapToObj(ParamTables::cell).collect(joining(", "));
    }
    if (value instanceof String[] texts) {
      return Arrays.stream(texts).map(ParamTables::cell).collect(joining(", "));
    }
    if (value instanceof Double number) {
      BigDecimal rounded = BigDecimal.valueOf(number).round(new MathContext(4));
      return rounded.stripTrailingZeros().toString().replace('E', 'e');
    }
    return value instanceof Number || value.equals("") ? value.toString() : "`" + value + "`";
  }
}
