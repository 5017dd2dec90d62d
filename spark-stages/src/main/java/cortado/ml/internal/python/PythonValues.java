package cortado.ml.internal.python;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.runtime.BadInputException;
import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Base64;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.DoubleArrayParam;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.IntArrayParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.LongParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.StringArrayParam;
import org.apache.spark.sql.RowFactory;
import org.jspecify.annotations.Nullable;

/** Values as the JSON of Python's {@code json} module, which has NaN and Infinity. */
final class PythonValues {
  private static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
              .disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
              .streamReadConstraints(
                  StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
              .build());

  private static final Map<Class<?>, Class<?>> VALUE_TYPES =
      Map.of(
          Param.class, String.class,
          BooleanParam.class, Boolean.class,
          IntParam.class, Integer.class,
          LongParam.class, Long.class,
          DoubleParam.class, Double.class,
          StringArrayParam.class, String[].class,
          IntArrayParam.class, int[].class,
          DoubleArrayParam.class, double[].class);

  private PythonValues() {}

  static JsonNode parse(String json) {
    try {
      return JSON.readTree(json);
    } catch (JsonProcessingException e) {
      throw new BadInputException("a request is not JSON: " + e.getOriginalMessage(), e);
    }
  }

  /** Bytes become Base64, and records become objects. */
  static String write(@Nullable Object value) {
    try {
      return JSON.writeValueAsString(value);
    } catch (JsonProcessingException e) {
      throw new IllegalStateException("an answer has no JSON form", e);
    }
  }

  /** Unlike the Param's own {@code jsonDecode}, this refuses a number that does not fit. */
  static Object valueOf(Param<?> param, JsonNode json) {
    Class<?> type = VALUE_TYPES.getOrDefault(param.getClass(), String.class);
    try {
      return JSON.convertValue(json, type);
    } catch (IllegalArgumentException e) {
      throw new BadInputException(
          "%s is %s; expected a value that fits Java's %s"
              .formatted(param.name(), json, type.getSimpleName()),
          e);
    }
  }

  /** Reads what {@code predict} takes, or one of its cells, as {@code _rows.py} writes them. */
  static @Nullable Serializable cell(JsonNode json) {
    if (json.isArray()) {
      return cells(json);
    } else if (json.isNumber()) {
      return json.numberValue();
    } else if (json.isBoolean()) {
      return json.booleanValue();
    } else if (!json.isObject()) {
      return json.textValue();
    }
    JsonNode value = json.path("value");
    return switch (json.path("type").asText()) {
      case "row" -> RowFactory.create(cells(value));
      case "dense" -> Vectors.dense(JSON.convertValue(value, double[].class));
      case "sparse" ->
          Vectors.sparse(
              value.path(0).intValue(),
              JSON.convertValue(value.path(1), int[].class),
              JSON.convertValue(value.path(2), double[].class));
      case "bytes" -> Base64.getDecoder().decode(value.asText());
      case "decimal" -> new BigDecimal(value.asText());
      case "date" -> LocalDate.parse(value.asText());
      case "localTime" -> LocalDateTime.parse(value.asText());
      case "instant" -> Instant.parse(value.asText());
      default -> throw new BadInputException("a cell has the unknown type " + json.path("type"));
    };
  }

  private static Object[] cells(JsonNode array) {
    return IntStream.range(0, array.size()).mapToObj(i -> cell(array.path(i))).toArray();
  }
}
