package cortado.runtime.data;

import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.graph.Port;
import java.nio.ByteBuffer;
import java.util.List;

/** Lays a group's rows of one ragged column out as its input takes them. */
final class Sequences {
  private Sequences() {}

  /** {@code index} counts the ragged inputs. */
  static List<Feed> feeds(
      Batch batch, RaggedInputs ragged, int index, Group group, BatchArena arena) {
    RaggedInputs.Input input = ragged.inputs().get(index);
    int length = group.lengths().get(index);
    return input.isPacked()
        ? packed(batch, ragged, input, group, length, arena)
        : List.of(padded(batch, input, group, length, arena));
  }

  private static List<Feed> packed(
      Batch batch,
      RaggedInputs ragged,
      RaggedInputs.Input input,
      Group group,
      int bound,
      BatchArena arena) {
    int[] offsets = new int[group.size() + 1];
    for (int place = 0; place < group.size(); place++) {
      int length =
          place < group.rows().length ? batch.length(input.column(), group.rowAt(place)) : 0;
      offsets[place + 1] = offsets[place] + length;
    }
    DataType type = input.port().type();
    int tokens = ragged.plannedTokens(offsets[group.size()]);
    int longest = Math.min(bound, tokens);
    Shape shape = RaggedInputs.shape(input, group.size(), tokens);
    ByteBuffer values = arena.zeros(type, shape);
    for (int place = 0, at = 0; place < group.rows().length; place++) {
      ByteBuffer row = batch.bytes(input.column(), group.rowAt(place));
      values.put(at, row, 0, row.limit());
      at += row.limit();
    }
    // Padding repeats a real token. Zeros could become infinite, as under a logarithm, and the
    // product of that with their gradient of 0 would be NaN.
    int size = values.limit() / tokens;
    for (int token = offsets[group.size()]; token > 0 && token < tokens; token++) {
      values.put(token * size, values, 0, size);
    }
    return List.of(
        new Feed(input.name(), new Literal(type, shape, values), null),
        new Feed(
            Port.offsetsOf(input.name()),
            Literal.of(offsets, Shape.of(offsets.length), DataType.INT32),
            null),
        new Feed(
            Port.longestOf(input.name()), Literal.of(new float[0], Shape.of(longest, 0)), null));
  }

  /**
   * A row lies in one run for each index of the axes before the free one, and zeros follow each.
   */
  private static Feed padded(
      Batch batch, RaggedInputs.Input input, Group group, int length, BatchArena arena) {
    DataType type = input.port().type();
    Shape shape = RaggedInputs.shape(input, group.size(), length);
    int runs = shape.count(1, input.port().freeAxis());
    int stride = shape.count(input.port().freeAxis(), shape.rank()) * type.bytes();
    ByteBuffer values = arena.zeros(type, shape);
    for (int place = 0; place < group.size(); place++) {
      ByteBuffer row = batch.bytes(input.column(), group.rowAt(place));
      int size = row.limit() / runs;
      for (int run = 0; run < runs; run++) {
        values.put((place * runs + run) * stride, row, run * size, size);
      }
    }
    return new Feed(input.name(), new Literal(type, shape, values), null);
  }
}
