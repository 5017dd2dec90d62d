package cortado.runtime.data;

import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.graph.Edge;
import cortado.runtime.pixels.Augmentation;
import cortado.runtime.pixels.Preprocessing;
import cortado.runtime.plan.Blueprint;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Turns a batch's rows into a net's inputs: it preprocesses them, and lays out each group's rows as
 * the inputs take them.
 */
public final class Intake {
  private final Blueprint blueprint;
  private final RaggedInputs ragged;
  private final List<Input> inputs;
  private final boolean whole;
  private final BatchArena arena = new BatchArena();

  private record Input(
      String name, Optional<Augmentation> augmentation, Optional<Preprocessing> preprocessing) {}

  /** All of a batch's rows in a column of one width, each {@code rowBytes} long. */
  private record Rows(
      DataType type, ByteBuffer values, int rowBytes, @Nullable PixelLevels pixels) {
    ByteBuffer row(int index) {
      return values.slice(index * rowBytes, rowBytes).order(ByteOrder.LITTLE_ENDIAN);
    }
  }

  public Intake(Blueprint blueprint, RaggedInputs ragged) {
    this.blueprint = blueprint;
    this.ragged = ragged;
    whole = !GroupLimit.applies(blueprint);
    inputs = Inputs.edges(blueprint).stream().map(this::input).toList();
  }

  /** Whether a column's values always reach the net as they lie in the batch. */
  public boolean passesOn(int column, Field field) {
    Input input = inputs.get(column);
    // Each place in memory has its own programs, and ragged inputs need many as it is.
    return whole
        && !field.isList()
        && ragged.isEmpty()
        && input.augmentation.isEmpty()
        && input.preprocessing.isEmpty()
        && blueprint.rowAxis(input.name) == 0;
  }

  /** Whether a column of bytes becomes floats on the host. */
  public boolean widens(int column, Field field) {
    return field.pixels() != null && inputs.get(column).preprocessing.isPresent();
  }

  /** Whether each row always becomes the same run of values, of one width. */
  public boolean isRepeatable() {
    return whole
        && ragged.isEmpty()
        && inputs.stream()
            .allMatch(
                input ->
                    input.augmentation.isEmpty()
                        && input.preprocessing.filter(Preprocessing::isRandom).isEmpty()
                        && blueprint.rowAxis(input.name) == 0);
  }

  /**
   * Returns what each group feeds the net. It holds until the batch changes or this is called
   * again.
   *
   * @param random draws crops and mirrors; it is null in scoring
   */
  public List<List<Feed>> prepare(
      Batch batch, List<Group> groups, @Nullable SplittableRandom random) {
    arena.reset();
    List<List<Feed>> feeds = new ArrayList<>();
    groups.forEach(group -> feeds.add(new ArrayList<>()));
    // The inputs of one row move together, as an image and its mask must.
    long moves =
        random != null && inputs.stream().anyMatch(input -> input.augmentation.isPresent())
            ? random.nextLong()
            : 0;
    for (int column = 0, next = 0; column < inputs.size(); column++) {
      if (batch.fields().get(column).isRagged()) {
        for (int i = 0; i < groups.size(); i++) {
          feeds.get(i).addAll(Sequences.feeds(batch, ragged, next, groups.get(i), arena));
        }
        next++;
        continue;
      }
      Input input = inputs.get(column);
      Rows rows = stored(batch, column);
      if (input.augmentation.isPresent()) {
        rows = moved(rows, batch.rows(), input.augmentation.get(), new SplittableRandom(moves));
      }
      if (input.preprocessing.isPresent()) {
        rows = preprocessed(rows, batch.rows(), input.preprocessing.get(), random);
      }
      for (int i = 0; i < groups.size(); i++) {
        feeds.get(i).add(arranged(input.name, rows, groups.get(i)));
      }
    }
    return feeds;
  }

  /** If some of a column's images are stored as floats, the others become floats here too. */
  private Rows stored(Batch batch, int column) {
    Field field = batch.fields().get(column);
    PixelLevels pixels = field.pixels();
    ByteBuffer values = batch.values(column);
    if (pixels == null || values.limit() == batch.rows() * field.width()) {
      return new Rows(field.type(), values, field.width() * field.type().bytes(), pixels);
    }
    Rows floats = take(DataType.FLOAT32, batch.rows(), field.width(), null);
    for (int row = 0; row < batch.rows(); row++) {
      ByteBuffer image = batch.bytes(column, row);
      if (image.limit() == field.width()) {
        pixels.toFloats(image, floats.row(row).asFloatBuffer());
      } else {
        floats.row(row).put(image);
      }
    }
    return floats;
  }

  private Rows moved(Rows rows, int count, Augmentation augmentation, SplittableRandom draws) {
    Rows moved = take(rows.type, count, augmentation.result().count(), rows.pixels);
    for (int row = 0; row < count; row++) {
      augmentation.apply(rows.row(row), moved.row(row), draws);
    }
    return moved;
  }

  private Rows preprocessed(
      Rows rows, int count, Preprocessing steps, @Nullable SplittableRandom random) {
    Rows prepared = take(DataType.FLOAT32, count, steps.result().count(), null);
    FloatBuffer image =
        arena
            .take(DataType.FLOAT32, Shape.of(rows.pixels == null ? 0 : rows.rowBytes))
            .asFloatBuffer();
    for (int row = 0; row < count; row++) {
      if (rows.pixels != null) {
        rows.pixels.toFloats(rows.row(row), image);
      }
      steps.apply(
          rows.pixels == null ? rows.row(row).asFloatBuffer() : image,
          prepared.row(row).asFloatBuffer(),
          random);
    }
    return prepared;
  }

  /** Puts a group's rows along the input's row axis. A T x N input has T pieces of each. */
  private Feed arranged(String name, Rows rows, Group group) {
    Shape shape = blueprint.withRows(name, group.size());
    int axis = blueprint.rowAxis(name);
    ByteBuffer values = rows.values;
    if (axis != 0 || ragged.needsGroups() || !whole) {
      values = arena.take(rows.type, shape);
      int pieces = shape.count(0, axis);
      int size = rows.rowBytes / pieces;
      for (int place = 0; place < group.size(); place++) {
        for (int piece = 0; piece < pieces; piece++) {
          values.put(
              (piece * group.size() + place) * size,
              rows.values,
              group.rowAt(place) * rows.rowBytes + piece * size,
              size);
        }
      }
    }
    return new Feed(name, new Literal(rows.type, shape, values), rows.pixels);
  }

  private Rows take(DataType type, int count, int width, @Nullable PixelLevels pixels) {
    return new Rows(type, arena.take(type, Shape.of(count, width)), width * type.bytes(), pixels);
  }

  private Input input(Edge edge) {
    return new Input(
        edge.name(), blueprint.graph().augmentation(edge), blueprint.graph().preprocessing(edge));
  }
}
