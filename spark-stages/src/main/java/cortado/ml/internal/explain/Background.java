package cortado.ml.internal.explain;

import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.ml.internal.input.statistics.LabelledSample;
import cortado.ml.internal.input.statistics.LabelledSample.Example;
import cortado.runtime.BadInputException;
import cortado.runtime.data.Field;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What contributions compare a row with, saved as {@code background.json}. Each input value is
 * summarised on its own, so no training row is in it. The quantiles of a category's index give each
 * category about as often as it occurs. The parts of one value, such as a date's, stay together; a
 * Vector's values do not, since they may be a whole row.
 *
 * @param quantiles for each field of one width, {@link #ROWS} quantiles of each value
 */
public record Background(Map<String, List<List<Double>>> quantiles) implements Serializable {
  public static final Background NONE = new Background(Map.of());

  /** The most values that a net's inputs may have in a row. */
  public static final int MAX_VALUES = 2048;

  public static final int SAMPLED_ROWS = 4096;
  static final int ROWS = 32;

  private static final ObjectMapper JSON = new ObjectMapper();

  public static Background of(LabelledSample sample, List<Field> fields, List<InputGroup> groups) {
    List<Example> rows = sample.draw(SAMPLED_ROWS);
    Map<String, List<List<Double>>> quantiles = new LinkedHashMap<>();
    for (int i = 0; i < fields.size() && !rows.isEmpty(); i++) {
      int index = i;
      Field field = fields.get(index);
      List<ByteBuffer> cells = rows.stream().map(row -> wrap(row.inputs()[index])).toList();
      quantiles.put(
          field.name(),
          runs(fields, index, groups).stream()
              .flatMap(run -> quantiles(cells, field, run))
              .toList());
    }
    return new Background(quantiles);
  }

  public static Background parse(byte[] json) {
    try {
      return JSON.readValue(json, Background.class);
    } catch (IOException e) {
      throw new BadInputException("a model's background.json is damaged: " + e.getMessage(), e);
    }
  }

  public byte[] toJson() {
    try {
      return JSON.writeValueAsBytes(this);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public boolean covers(List<Field> fields) {
    return fields.stream()
        .allMatch(
            field ->
                quantiles.containsKey(field.name())
                    && slots(field).size() == (field.isRagged() ? 0 : field.width()));
  }

  /**
   * Returns made-up rows in which each value has each of its quantiles once (a Latin hypercube). A
   * ragged field is empty in them.
   */
  List<byte[][]> rows(List<Field> fields, List<InputGroup> groups, Random random) {
    List<byte[][]> rows =
        IntStream.range(0, ROWS)
            .mapToObj(
                row ->
                    fields.stream()
                        .map(field -> new byte[slots(field).size() * field.valueBytes()])
                        .toArray(byte[][]::new))
            .toList();
    for (int index = 0; index < fields.size(); index++) {
      Field field = fields.get(index);
      for (int[] run : runs(fields, index, groups)) {
        List<Integer> order = new ArrayList<>(IntStream.range(0, ROWS).boxed().toList());
        Collections.shuffle(order, random);
        for (int slot = run[0]; slot < run[1]; slot++) {
          for (int row = 0; row < ROWS; row++) {
            field.put(wrap(rows.get(row)[index]), slot, slots(field).get(slot).get(order.get(row)));
          }
        }
      }
    }
    return rows;
  }

  private List<List<Double>> slots(Field field) {
    return quantiles.getOrDefault(field.name(), List.of());
  }

  /**
   * Returns the runs of a field's slots that are drawn together, each from its first to after its
   * last.
   */
  private static List<int[]> runs(List<Field> fields, int index, List<InputGroup> groups) {
    Field field = fields.get(index);
    Map<Integer, Integer> ends = new HashMap<>();
    groups.stream()
        .flatMap(group -> group.spans().stream())
        .filter(span -> span.field() == index && span.oneValue())
        .forEach(
            span -> ends.put(span.from() / field.valueBytes(), span.to() / field.valueBytes()));
    List<int[]> runs = new ArrayList<>();
    int slot = 0;
    while (!field.isRagged() && slot < field.width()) {
      int end = ends.getOrDefault(slot, slot + 1);
      runs.add(new int[] {slot, end});
      slot = end;
    }
    return runs;
  }

  /**
   * Orders the cells by a run's first value, then by its next, and gives the quantiles of each slot
   * in that order.
   */
  private static Stream<List<Double>> quantiles(List<ByteBuffer> cells, Field field, int[] run) {
    if (run[1] - run[0] == 1) {
      double[] values = cells.stream().mapToDouble(cell -> field.get(cell, run[0])).toArray();
      Arrays.sort(values);
      return Stream.of(
          IntStream.range(0, ROWS).mapToObj(i -> values[rank(i, values.length)]).toList());
    }
    List<double[]> sorted =
        cells.stream()
            .map(
                cell ->
                    IntStream.range(run[0], run[1])
                        .mapToDouble(slot -> field.get(cell, slot))
                        .toArray())
            .sorted(Arrays::compare)
            .toList();
    return IntStream.range(0, run[1] - run[0])
        .mapToObj(
            slot ->
                IntStream.range(0, ROWS)
                    .mapToObj(i -> sorted.get(rank(i, sorted.size()))[slot])
                    .toList());
  }

  private static int rank(int quantile, int count) {
    return (2 * quantile + 1) * count / (2 * ROWS);
  }

  private static ByteBuffer wrap(byte[] values) {
    return ByteBuffer.wrap(values).order(ByteOrder.LITTLE_ENDIAN);
  }
}
