package cortado.runtime.format.huggingface.files;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import cortado.runtime.BadInputException;
import java.io.EOFException;
import java.io.IOException;
import java.util.Map;
import java.util.TreeSet;

/**
 * One JSON file of settings. A setting that is absent or null has the default that the caller
 * gives, which is that of the Python library.
 *
 * @param file names it in errors
 */
public record ModelConfig(String file, JsonNode json) {
  /** Python writes NaN and Infinity as they are. */
  private static final ObjectMapper JSON =
      JsonMapper.builder().enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS).build();

  private static final int MAX_SIZE = 1 << 24;
  private static final int MAX_LAYERS = 256;

  public static ModelConfig parse(String file, byte[] bytes) {
    try {
      JsonNode json = JSON.readTree(bytes);
      if (!json.isContainerNode()) {
        throw new EOFException("it has no settings");
      }
      return new ModelConfig(file, json);
    } catch (IOException e) {
      String line =
          e instanceof JacksonException json && json.getLocation() != null
              ? " at line " + json.getLocation().getLineNr()
              : "";
      throw new BadInputException(
          "%s is truncated or damaged: it is not JSON%s. Download or copy it again"
              .formatted(file, line),
          e);
    }
  }

  public static ModelConfig empty(String file) {
    return new ModelConfig(file, JSON.createObjectNode());
  }

  public boolean has(String key) {
    return json.hasNonNull(key);
  }

  /** Returns the settings under a key, which may be none. */
  public ModelConfig section(String key) {
    return new ModelConfig(file + ", in " + key, json.path(key));
  }

  /** Returns a width or a count. */
  public int size(String key, int otherwise) {
    return whole(key, otherwise, 1, MAX_SIZE);
  }

  public int layers(String key, int otherwise) {
    return whole(key, otherwise, 1, MAX_LAYERS);
  }

  public int whole(String key, int otherwise, int least, int most) {
    JsonNode value = json.path(key);
    double number = has(key) ? value.asDouble() : otherwise;
    if ((has(key) && !value.canConvertToExactIntegral()) || number < least || number > most) {
      throw fault(key, "a whole number from " + least + " to " + most);
    }
    return (int) number;
  }

  /** Returns a number of heads, which has to divide their width. */
  public int heads(String key, int otherwise, int width) {
    int heads = size(key, otherwise);
    if (width % heads != 0) {
      throw fault(key, "a number of heads that divides the width, " + width);
    }
    return heads;
  }

  /** Returns a finite number that is not negative. */
  public float number(String key, double otherwise) {
    float value = (float) json.path(key).asDouble();
    if (has(key) && !(json.path(key).isNumber() && Float.isFinite(value) && value >= 0)) {
      throw fault(key, "a number of at least 0");
    }
    return has(key) ? value : (float) otherwise;
  }

  /** Returns the share of values that a dropout drops. */
  public float ratio(String key, double otherwise) {
    float value = number(key, otherwise);
    if (value >= 1) {
      throw fault(key, "a number below 1");
    }
    return value;
  }

  public boolean flag(String key, boolean otherwise) {
    if (has(key) && !json.path(key).isBoolean()) {
      throw fault(key, "true or false");
    }
    return json.path(key).asBoolean(otherwise);
  }

  public String text(String key, String otherwise) {
    if (has(key) && !json.path(key).isTextual()) {
      throw fault(key, "a text");
    }
    return has(key) ? json.path(key).asText() : otherwise;
  }

  /** Returns what a setting's text stands for. */
  public <T> T choice(String key, String otherwise, Map<String, T> choices) {
    T chosen = choices.get(text(key, otherwise));
    if (chosen == null) {
      throw unsupported(key, "one of " + new TreeSet<>(choices.keySet()));
    }
    return chosen;
  }

  /** Refuses any other value of a setting. */
  public void require(String key, String value) {
    if (!text(key, value).equals(value)) {
      throw unsupported(key, '"' + value + '"');
    }
  }

  /** Refuses the settings unless they are absent, null, false or empty. */
  public void refuse(String... keys) {
    for (String key : keys) {
      JsonNode value = json.path(key);
      if (has(key)
          && (value.isContainerNode()
              ? !value.isEmpty()
              : !value.equals(JSON.getNodeFactory().booleanNode(false)))) {
        throw unsupported(key, "a model without it");
      }
    }
  }

  /** Returns the error for a setting that the Python libraries take, and Cortado does not. */
  public BadInputException unsupported(String key, String expected) {
    return new BadInputException(
        "%s: %s is %s, which Cortado does not support; expected %s. Choose another model, or export this one as ONNX"
            .formatted(file, key, shown(key), expected));
  }

  public BadInputException fault(String key, String expected) {
    return new BadInputException(
        "%s: %s is %s; expected %s".formatted(file, key, shown(key), expected));
  }

  private String shown(String key) {
    String value = has(key) ? json.path(key).toString() : "absent";
    return value.length() > 200 ? value.substring(0, 200) + "..." : value;
  }
}
