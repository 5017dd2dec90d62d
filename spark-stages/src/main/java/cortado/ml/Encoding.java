package cortado.ml;

import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.runtime.Perceptron;
import cortado.runtime.spec.BadInputException;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a model knows about its columns besides its net, saved as {@code columns.json}.
 *
 * @param categories each categorical column's values, sorted
 * @param labels the names of the classes, if the label column had them
 * @param vectorLabel whether the label was a Vector or an array, which makes a classifier
 *     multi-label
 */
record Encoding(List<List<String>> categories, List<String> labels, boolean vectorLabel)
    implements Serializable {
  static final Encoding NONE = new Encoding(List.of(), List.of(), false);

  private static final ObjectMapper JSON = new ObjectMapper();

  static Encoding parse(byte[] json) {
    try {
      return JSON.readValue(json, Encoding.class);
    } catch (IOException e) {
      throw new BadInputException("a model's columns.json is damaged: " + e.getMessage(), e);
    }
  }

  /** Returns null if there is nothing to save. */
  byte @Nullable [] toJson() {
    try {
      return equals(NONE) ? null : JSON.writeValueAsBytes(this);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the net's input for each categorical column. */
  List<String> inputs() {
    return IntStream.range(0, categories.size()).mapToObj(Perceptron::category).toList();
  }
}
