package cortado.kernels.cpu.attention;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_INTEGERS;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.AND;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.Transposition;
import cortado.kernels.cpu.x86.VectorDraws;
import cortado.kernels.cpu.x86.VectorRow;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The steps that both passes are made of. They work on copies in a thread's scratch memory, where
 * there is room to round every count up. What is computed beyond a count is never used.
 *
 * <p>Scores are [key, query], so each lane of a vector has one query, and a softmax needs no sum
 * across lanes.
 */
final class QueryBlock {
  /** The sizes of a block. The larger reads fewer values for each product. */
  static final int FEW = LINE;

  static final int MANY = 2 * LINE;

  /** A matrix in scratch memory. */
  record Area(long start, int rowStep, int columnStep, int columns) {
    Area transposed() {
      return new Area(start, columnStep, rowStep, 0);
    }
  }

  /** Where the matrices lie. The first four last for a whole head, whatever its blocks. */
  static final class Room {
    final Area keys;
    final Area values;
    final Area dKeys;
    final Area dValues;
    final Area scores;
    final Area queries;
    final Area queriesByColumn;
    final Area results;

    /** Two numbers for each query. */
    final Area figures;

    final Area slopes;
    final Area dy;
    final Area dyByColumn;
    final Area yByColumn;
    private long floats;

    Room(int size, int longest, int block) {
      int columns = parts(size, LINE) * LINE;
      int rows = parts(longest, LINE) * LINE;
      keys = area(rows, columns);
      values = area(rows, columns);
      dKeys = area(rows, columns);
      dValues = area(rows, columns);
      scores = area(rows, block);
      queries = area(block, columns);
      queriesByColumn = area(columns, block);
      results = area(block, columns);
      figures = area(2, block);
      slopes = area(rows, block);
      dy = area(block, columns);
      dyByColumn = area(columns, block);
      yByColumn = area(columns, block);
    }

    long floats() {
      return floats;
    }

    private Area area(int rows, int columns) {
      floats += (long) rows * columns;
      return new Area(floats - (long) rows * columns, columns, 1, columns);
    }
  }

  private static final Vector INDICES = vector(8);
  private static final Vector STREAM = vector(9);

  private final Assembler code;
  private final AttentionPass pass;
  private final VectorRow row;
  private final int lanes;
  private final Pointer arguments;
  private final Pointer room;
  private final Pointer from;
  private final Pointer to;
  private final Pointer left;
  private final Pointer right;

  QueryBlock(Assembler code, AttentionPass pass) {
    this.code = code;
    this.pass = pass;
    row = VectorRow.dense(pass.size(), code.width());
    lanes = row.lanes();
    arguments = code.arguments(Argument.values().length);
    room = code.pointer();
    from = code.pointer();
    to = code.pointer();
    left = code.pointer();
    right = code.pointer();
  }

  void eachCall(Runnable body) {
    code.eachPiece(
        () -> {
          code.follow(room, word(Argument.ROOM));
          body.run();
        });
  }

  /** Writes the body for the first query of each vector. */
  void eachVector(IntConsumer body) {
    IntStream.range(0, pass.block() / lanes).forEach(v -> body.accept(v * lanes));
  }

  Address at(Area area, int index, int column) {
    return room.at(area.start + (long) index * area.rowStep + column);
  }

  void copyIn(Argument source, int stride, Argument count, Area target) {
    code.follow(from, word(source));
    code.point(to, room.at(target.start));
    copyRows(count, stride, target.rowStep, count == Argument.QUERIES ? from : null);
  }

  void copyOut(Area source, Argument count, Argument target, int stride) {
    code.point(from, room.at(source.start));
    code.follow(to, word(target));
    copyRows(count, source.rowStep, stride, to);
  }

  void clear(Area target, Argument count) {
    code.point(to, room.at(target.start));
    code.zero(vector(0));
    code.repeat(
        word(count),
        1,
        Move.of(to, target.rowStep),
        () -> row.unrolled(code, v -> code.store(to.at(row.offset(v)), vector(0))));
  }

  /** Writes each query's result times its first figure to y, and its second figure to logSums. */
  void storeResults(Room areas) {
    code.point(from, room.at(areas.results.start));
    code.follow(to, word(Argument.Y));
    code.point(left, room.at(areas.figures.start));
    code.follow(right, word(Argument.LOG_SUMS));
    code.repeat(
        word(Argument.QUERIES),
        1,
        Move.of(from, areas.results.rowStep)
            .and(to, pass.width())
            .and(left, 1)
            .and(right, pass.heads()),
        () -> {
          code.broadcast(vector(1), left.at(0));
          row.unrolled(
              code,
              v -> {
                code.compute(vector(0), MULTIPLY, vector(1), from.at(row.offset(v)));
                code.store(to.at(row.offset(v)), vector(0));
              });
          fetchNextHead(to);
          code.copyFloat(right.at(0), left.at(pass.block()));
        });
  }

  void loadLogSums(Area target) {
    code.follow(from, word(Argument.LOG_SUMS));
    code.point(to, room.at(target.start));
    code.repeat(
        word(Argument.QUERIES),
        1,
        Move.of(from, pass.heads()).and(to, 1),
        () -> code.copyFloat(to.at(0), from.at(0)));
  }

  /** Turns [query, column] into [column, query]. */
  void transpose(Area source, double factor, Area target) {
    eachVector(
        query -> {
          code.point(from, at(source, query, 0));
          code.point(to, at(target, 0, query));
          code.repeat(
              row.vectors(),
              Move.of(from, lanes).and(to, (long) lanes * pass.block()),
              () -> {
                for (int i = 0; i < lanes; i++) {
                  code.load(vector(i), from.at((long) i * source.rowStep));
                }
                int first = Transposition.write(code);
                for (int i = 0; i < lanes; i++) {
                  if (factor != 1) {
                    code.compute(
                        vector(first + i), MULTIPLY, vector(first + i), code.constant(factor));
                  }
                  code.store(to.at((long) i * pass.block()), vector(first + i));
                }
              });
        });
  }

  /** Gives each query's dot product of two matrices that are [column, query]. */
  void dot(Vector result, Area a, Area b, int query) {
    code.zero(result);
    code.point(from, room.at(query));
    code.repeat(
        pass.size(),
        Move.of(from, pass.block()),
        () -> {
          code.load(vector(0), from.at(a.start));
          code.compute(result, ADD_PRODUCT, vector(0), from.at(b.start));
        });
  }

  /** {@code y = a b}, or {@code y += a b}. Half of the registers hold a tile of sums. */
  void multiply(Area a, Argument rows, Argument depth, Area b, Area y, boolean adds) {
    int sums = code.width().registers / 2;
    int all = b.columns / lanes;
    for (int first = 0; first < all; first += sums / 4) {
      int width = Math.min(sums / 4, all - first);
      int height = Integer.highestOneBit(sums / width);
      long column = (long) first * lanes;
      code.point(from, room.at(a.start));
      code.point(to, room.at(y.start + column));
      IntFunction<Address> place =
          i -> to.at((long) i / width * y.rowStep + (long) i % width * lanes);
      code.repeat(
          word(rows),
          height,
          Move.of(from, (long) height * a.rowStep).and(to, (long) height * y.rowStep),
          () -> {
            for (int i = 0; i < height * width; i++) {
              if (adds) {
                code.load(vector(i), place.apply(i));
              } else {
                code.zero(vector(i));
              }
            }
            code.point(left, from.at(0));
            code.point(right, room.at(b.start + column));
            code.repeat(
                word(depth),
                1,
                Move.of(left, a.columnStep).and(right, b.rowStep),
                () -> step(height, width, a.rowStep));
            for (int i = 0; i < height * width; i++) {
              code.store(place.apply(i), vector(i));
            }
          });
    }
  }

  /** Runs the body for each key, with a pointer from which an area's start gives that key's row. */
  void eachKey(int query, Consumer<Pointer> body) {
    code.point(from, room.at(query));
    code.follow(to, word(Argument.BIAS));
    code.move(Move.of(to, query));
    code.follow(left, word(Argument.K));
    code.follow(right, word(Argument.V));
    if (pass.drops()) {
      int apart = pass.heads() * pass.longest();
      code.broadcast(INDICES, word(Argument.DRAW));
      code.compute(INDICES, ADD_INTEGERS, INDICES, code.bits(lane -> (query + lane) * apart));
      VectorDraws.loadStream(code, STREAM, word(Argument.STREAM));
    }
    code.repeat(
        word(Argument.KEYS),
        1,
        Move.of(from, pass.block())
            .and(to, -1)
            .and(left, pass.strides().get(1))
            .and(right, pass.strides().get(2)),
        () -> body.accept(from));
  }

  /** Within {@link #eachKey}, where there is time for it. */
  void fetchNextKeyAndValue(int query) {
    if (query == 0) {
      fetchNextHead(left);
    }
    if (query + lanes == pass.block()) {
      fetchNextHead(right);
    }
  }

  /** Within {@link #eachKey}. */
  void addBias(Vector score) {
    if (pass.hasBias()) {
      code.compute(score, ADD, score, to.at(0));
    }
  }

  /** Within {@link #eachKey}, applies dropout to some of the first eight vectors. */
  void drop(Vector... values) {
    if (pass.drops()) {
      Vector draws = vector(11);
      Vector factors = vector(12);
      VectorDraws.uniform(code, draws, STREAM, INDICES);
      code.compute(INDICES, ADD_INTEGERS, INDICES, code.bits(1));
      code.compute(draws, SUBTRACT, draws, code.constant(pass.dropout()));
      code.markPositive(factors, draws);
      code.compute(factors, AND, factors, code.constant(1 / (1 - pass.dropout())));
      Stream.of(values).forEach(value -> code.compute(value, MULTIPLY, value, factors));
    }
  }

  private void step(int height, int width, int rowStep) {
    int first = height * width;
    Vector value = vector(first + width);
    for (int v = 0; v < width; v++) {
      code.load(vector(first + v), right.at((long) v * lanes));
    }
    for (int i = 0; i < height; i++) {
      if (width == 1) {
        code.addScaled(vector(i), vector(first), left.at((long) i * rowStep), value);
      } else {
        code.broadcast(value, left.at((long) i * rowStep));
        for (int v = 0; v < width; v++) {
          code.compute(vector(i * width + v), ADD_PRODUCT, value, vector(first + v));
        }
      }
    }
  }

  private void copyRows(Argument count, int fromStep, int toStep, @Nullable Pointer ahead) {
    code.repeat(
        word(count),
        1,
        Move.of(from, fromStep).and(to, toStep),
        () -> {
          row.unrolled(code, v -> code.copy(to.at(row.offset(v)), from.at(row.offset(v))));
          if (ahead != null) {
            fetchNextHead(ahead);
          }
        });
  }

  /** A head's rows are short and far apart, so the processor would not fetch them in time. */
  private void fetchNextHead(Pointer place) {
    code.prefetch(place, pass.size(), pass.size());
  }

  private Address word(Argument argument) {
    return arguments.word(argument.index());
  }
}
