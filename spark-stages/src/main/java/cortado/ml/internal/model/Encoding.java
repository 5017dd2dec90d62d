package cortado.ml.internal.model;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.ml.internal.input.Centring;
import cortado.runtime.BadInputException;
import cortado.runtime.data.ColumnEncoding;
import cortado.runtime.data.TableEncoding;
import cortado.runtime.model.PerceptronInputs;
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
 * @param fills what stands for NaN in each of the first features, where a pipeline leaves that open
 * @param featureOffsets what is subtracted from the features before they become floats; often none
 * @param targetOffsets the same for a regressor's targets, which its predictions get back
 * @param sparseWidth the width of features that the net takes as (index, value) pairs, or 0
 * @param labelType {@code string} or {@code boolean} if the label column held the classes' names,
 *     and otherwise null
 * @param table how each of {@code featuresCols} is read, if they are used
 */
public record Encoding(
    List<List<String>> categories,
    List<String> labels,
    boolean vectorLabel,
    @JsonInclude(NON_EMPTY) @JsonSetter(nulls = Nulls.AS_EMPTY) List<Double> fills,
    @JsonInclude(NON_EMPTY) @JsonSetter(nulls = Nulls.AS_EMPTY) List<Double> featureOffsets,
    @JsonInclude(NON_EMPTY) @JsonSetter(nulls = Nulls.AS_EMPTY) List<Double> targetOffsets,
    @JsonInclude(JsonInclude.Include.NON_DEFAULT) int sparseWidth,
    @JsonInclude(NON_EMPTY) @Nullable String labelType,
    @JsonInclude(NON_EMPTY) @JsonSetter(nulls = Nulls.AS_EMPTY) List<ColumnEncoding> table)
    implements Serializable {
  public static final Encoding NONE =
      new Encoding(
          List.of(), List.of(), false, List.of(), List.of(), List.of(), 0, null, List.of());

  private static final ObjectMapper JSON = new ObjectMapper();

  /** For a model whose net says all about its input. */
  public static Encoding ofLabels(List<String> labels, boolean vector, @Nullable String type) {
    return new Encoding(
        List.of(), labels, vector, List.of(), List.of(), List.of(), 0, type, List.of());
  }

  public static Encoding parse(byte[] json) {
    try {
      return JSON.readValue(json, Encoding.class);
    } catch (IOException e) {
      throw new BadInputException("a model's columns.json is damaged: " + e.getMessage(), e);
    }
  }

  /** Returns null if there is nothing to save. */
  public byte @Nullable [] toJson() {
    try {
      return equals(NONE) ? null : JSON.writeValueAsBytes(this);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  Centring features() {
    return new Centring(fills, featureOffsets, sparseWidth);
  }

  public Centring targets() {
    return new Centring(List.of(), targetOffsets);
  }

  public Encoding withOffsets(List<Double> features, List<Double> targets) {
    return new Encoding(
        categories, labels, vectorLabel, fills, features, targets, sparseWidth, labelType, table);
  }

  public Encoding withSparseWidth(int width) {
    return new Encoding(
        categories,
        labels,
        vectorLabel,
        fills,
        featureOffsets,
        targetOffsets,
        width,
        labelType,
        table);
  }

  public boolean hasTable() {
    return !table.isEmpty();
  }

  public TableEncoding tableEncoding() {
    return new TableEncoding(table);
  }

  /** Returns the net's input for each categorical column, or all that {@code featuresCols} feed. */
  public List<String> inputs() {
    if (hasTable()) {
      return List.copyOf(tableEncoding().inputs().keySet());
    }
    return IntStream.range(0, categories.size()).mapToObj(PerceptronInputs::category).toList();
  }
}
