package cortado.ml.param;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.TextNode;
import cortado.kernels.TestDevices;
import cortado.ml.param.ParamCatalog.Entry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.ClassUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.ml.param.Params;
import org.junit.jupiter.api.Test;

/** Writes the Python package's Params from Java's: a class for each interface that has some. */
class PythonParamsTest {
  private static final Path FILE =
      TestDevices.ROOT.resolve("spark-stages/src/main/python/cortado/ml/_params.py");

  private static final String HEADER =
      """
      \"""The stages' Params. PythonParamsTest writes this file from Java's, so do not edit it.

      A Param without accessors here inherits PySpark's.
      \"""

      # ruff: noqa: E501

      from pyspark.ml.param import Params, shared

      from cortado.ml._settings import (
          Flag,
          Location,
          Net,
          Real,
          Reals,
          Text,
          Texts,
          Whole,
          Wholes,
          accessors,
          keywords,
          optional_accessors,
      )
      """;

  private static final Map<String, String> SETTINGS =
      Map.of(
          "Param", "Text",
          "BooleanParam", "Flag",
          "IntParam", "Whole",
          "LongParam", "Whole",
          "DoubleParam", "Real",
          "StringArrayParam", "Texts",
          "IntArrayParam", "Wholes",
          "DoubleArrayParam", "Reals");

  /** The Params whose classes PySpark's own code asks for, in the order of its base classes. */
  private static final List<String> SHARED =
      List.of(
          "probabilityCol",
          "thresholds",
          "rawPredictionCol",
          "labelCol",
          "featuresCol",
          "predictionCol",
          "weightCol");

  @Test
  void theGeneratedFileIsCurrent() throws IOException {
    String expected = module();
    if (Boolean.getBoolean("cortado.regenerate")) {
      Files.writeString(FILE, expected);
    }
    assertThat(Files.readString(FILE))
        .as("Params have changed; run this test with -Dcortado.regenerate=true")
        .isEqualTo(expected);
  }

  private static String module() {
    Map<Class<?>, Set<Entry>> classes = new LinkedHashMap<>();
    for (Params stage : ParamCatalog.STAGES) {
      for (Entry entry : ParamCatalog.of(stage)) {
        classes.computeIfAbsent(home(stage, entry), type -> new LinkedHashSet<>()).add(entry);
      }
    }
    return HEADER
        + classes.keySet().stream()
            .sorted(
                comparing((Class<?> type) -> ancestors(type, classes.keySet()).size())
                    .thenComparing(Class::getName))
            .map(type -> pythonClass(type, classes))
            .collect(joining());
  }

  /** One of Spark's own Params goes to the most general interface whose stages all have it. */
  private static Class<?> home(Params stage, Entry entry) {
    if (isOurs(entry.declaredBy())) {
      return entry.declaredBy();
    }
    return ClassUtils.getAllInterfaces(stage.getClass()).stream()
        .filter(type -> isOurs(type) && type.getSimpleName().startsWith("NeuralNet"))
        .filter(
            type ->
                ParamCatalog.STAGES.stream()
                    .filter(type::isInstance)
                    .allMatch(other -> other.hasParam(entry.name())))
        .min(comparing(type -> ClassUtils.getAllInterfaces(type).size()))
        .orElseThrow();
  }

  private static String pythonClass(Class<?> type, Map<Class<?>, Set<Entry>> classes) {
    List<String> bases = new ArrayList<>();
    for (String name : SHARED) {
      if (type.isInterface() && classes.get(type).stream().anyMatch(e -> e.name().equals(name))) {
        bases.add("shared.Has" + StringUtils.capitalize(name));
      }
    }
    Stream.of(type.getInterfaces())
        .filter(classes::containsKey)
        .forEach(base -> bases.add(base.getSimpleName()));
    return "\n\n@keywords\nclass %s(%s):\n"
            .formatted(
                type.getSimpleName() + (type.isInterface() ? "" : "Params"),
                bases.isEmpty() ? "Params" : String.join(", ", bases))
        + classes.get(type).stream()
            // Spark's own are declared by another class in each stage.
            .map(PythonParamsTest::declaration)
            .distinct()
            .collect(joining());
  }

  private static String declaration(Entry entry) {
    String setting = setting(entry);
    String line =
        "    %s: %s = %s(%s%s)\n"
            .formatted(
                entry.name(),
                setting,
                setting,
                new TextNode(entry.doc()),
                entry.defaultJson() == null ? "" : ", " + literal(entry.defaultJson()));
    return isOurs(entry.declaredBy())
        ? line
            + "    get%1$s, set%1$s = %3$s(%2$s)\n"
                .formatted(
                    StringUtils.capitalize(entry.name()),
                    entry.name(),
                    entry.defaultJson() == null ? "optional_accessors" : "accessors")
        : line;
  }

  private static String setting(Entry entry) {
    if (entry.name().equals("net")) {
      return "Net";
    }
    return entry.name().matches(".*(File|Dir)|baseModel")
        ? "Location"
        : SETTINGS.getOrDefault(entry.type().getSimpleName(), "unknown " + entry.type());
  }

  private static String literal(String json) {
    return json.equals("true") || json.equals("false") ? StringUtils.capitalize(json) : json;
  }

  private static List<Class<?>> ancestors(Class<?> type, Set<Class<?>> among) {
    return ClassUtils.getAllInterfaces(type).stream().filter(among::contains).toList();
  }

  private static boolean isOurs(Class<?> type) {
    return type.getName().startsWith("cortado.");
  }
}
