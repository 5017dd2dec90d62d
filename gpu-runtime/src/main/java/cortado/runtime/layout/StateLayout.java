package cortado.runtime.layout;

import static java.util.Objects.requireNonNull;

import cortado.runtime.FloatSource;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Which of the flat weights a fit changes, and where its state holds them: first the learned
 * parameters and then the running statistics, each in the order of the weights and with their gaps.
 * A solver's history is laid out as the learned part. All other weights are frozen.
 */
public final class StateLayout implements Serializable {
  private static final long serialVersionUID = 1;

  /** A stretch of the flat weights, and its place in a packed array. */
  public record Range(int weightsAt, int packedAt, int count) implements Serializable {}

  private final int weights;
  private final int learnedSize;
  private final List<Range> changing;
  private final List<Range> frozen;
  private final Map<Integer, Integer> places = new HashMap<>();

  public StateLayout(ParameterTable table, List<BatchMoments> moments) {
    weights = table.size();
    Set<Integer> running =
        moments.stream()
            .flatMap(layer -> Stream.of(layer.meanAt(), layer.varianceAt(), layer.weightAt()))
            .collect(Collectors.toSet());
    List<Parameter> all = table.distinct();
    List<Parameter> learned = all.stream().filter(Parameter::isLearned).toList();
    List<Parameter> statistics =
        all.stream().filter(p -> !p.isLearned() && running.contains(p.offset())).toList();
    learnedSize = learned.stream().mapToInt(Parameter::paddedCount).sum();
    changing = packed(Stream.concat(learned.stream(), statistics.stream()).toList(), places);
    frozen =
        packed(all.stream().filter(p -> !places.containsKey(p.offset())).toList(), new HashMap<>());
  }

  /** Returns the number of all weights. */
  public int weightsSize() {
    return weights;
  }

  /** Returns the number of floats in the learned part. */
  public int learnedSize() {
    return learnedSize;
  }

  /** Returns the number of floats in the learned part and the running statistics. */
  public int size() {
    return sizeOf(changing);
  }

  /** Returns the weights that change, with neighbours joined. */
  public List<Range> ranges() {
    return changing;
  }

  /** Returns the place in a state of the changing parameter that has that offset in the weights. */
  public int placeOf(int offset) {
    return requireNonNull(places.get(offset), "the parameter is frozen");
  }

  public FloatSource changingOf(FloatSource flat) {
    return pack(changing, flat);
  }

  public FloatSource frozenOf(FloatSource flat) {
    return pack(frozen, flat);
  }

  /**
   * Returns the flat weights, from their frozen part and the one that {@code state} begins with.
   */
  public FloatSource weights(FloatSource frozenPart, FloatSource state) {
    Map<Integer, FloatSource> parts = new HashMap<>();
    frozen.forEach(r -> parts.put(r.weightsAt, frozenPart.slice(r.packedAt, r.count)));
    changing.forEach(r -> parts.put(r.weightsAt, state.slice(r.packedAt, r.count)));
    return FloatSource.placed(weights, parts);
  }

  private static FloatSource pack(List<Range> ranges, FloatSource flat) {
    return FloatSource.joined(ranges.stream().map(r -> flat.slice(r.weightsAt, r.count)).toList());
  }

  private static int sizeOf(List<Range> ranges) {
    return ranges.stream().mapToInt(Range::count).sum();
  }

  /** Puts parameters one after another, and notes the place of each by its offset. */
  private static List<Range> packed(List<Parameter> parameters, Map<Integer, Integer> places) {
    List<Range> ranges = new ArrayList<>();
    int at = 0;
    for (Parameter p : parameters) {
      places.put(p.offset(), at);
      Range last = ranges.isEmpty() ? null : ranges.get(ranges.size() - 1);
      if (last != null && last.weightsAt + last.count == p.offset()) {
        ranges.set(
            ranges.size() - 1,
            new Range(last.weightsAt, last.packedAt, last.count + p.paddedCount()));
      } else {
        ranges.add(new Range(p.offset(), at, p.paddedCount()));
      }
      at += p.paddedCount();
    }
    return ranges;
  }
}
