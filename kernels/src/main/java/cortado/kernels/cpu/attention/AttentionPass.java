package cortado.kernels.cpu.attention;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.DIVIDE;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MAX;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.attention.QueryBlock.Room;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.SharedRoutine;
import cortado.kernels.cpu.x86.VectorMath;
import cortado.kernels.cpu.x86.VectorWidth;
import java.util.List;

/**
 * The routine of one pass, which takes each {@link Argument}. Its scores are in units of log 2.
 *
 * @param block the most queries in a call
 * @param dropout 0 for none
 * @param strides those of the rows of q, k and v; for the gradient also of dq, dk and dv
 */
record AttentionPass(
    int heads,
    int size,
    int longest,
    int block,
    boolean hasBias,
    float dropout,
    List<Integer> strides)
    implements SharedRoutine.Source {
  static final double LOG2_E = 1 / Math.log(2);

  private static final Vector SCORE = vector(0);
  private static final Vector SLOPE = vector(4);
  private static final Vector TOP = vector(5);
  private static final Vector SUM = vector(6);

  int width() {
    return heads * size;
  }

  boolean drops() {
    return dropout > 0;
  }

  @Override
  public void write(Assembler code) {
    var room = new Room(size, longest, block);
    code.using(
        VectorWidth.of(size),
        () -> {
          var steps = new QueryBlock(code, this);
          steps.eachCall(
              () -> {
                steps.copyIn(Argument.Q, strides.get(0), Argument.QUERIES, room.queries);
                steps.copyIn(Argument.K, strides.get(1), Argument.NEW_KEYS, room.keys);
                steps.copyIn(Argument.V, strides.get(2), Argument.NEW_KEYS, room.values);
                steps.transpose(room.queries, LOG2_E / Math.sqrt(size), room.queriesByColumn);
                steps.multiply(
                    room.keys,
                    Argument.KEYS,
                    Argument.SIZE,
                    room.queriesByColumn,
                    room.scores,
                    false);
                if (strides.size() == 3) {
                  forward(code, steps, room);
                } else {
                  gradient(code, steps, room);
                }
              });
        });
  }

  private void forward(Assembler code, QueryBlock steps, Room room) {
    steps.eachVector(query -> softmax(code, steps, room, query));
    steps.multiply(
        room.scores.transposed(),
        Argument.QUERIES,
        Argument.KEYS,
        room.values,
        room.results,
        false);
    steps.storeResults(room);
  }

  /** Leaves the division by the sum to the results, which are fewer. */
  private void softmax(Assembler code, QueryBlock steps, Room room, int query) {
    long scores = room.scores.start();
    code.load(TOP, code.constant(Float.NEGATIVE_INFINITY));
    steps.eachKey(
        query,
        key -> {
          code.load(SCORE, key.at(scores));
          steps.addBias(SCORE);
          code.compute(TOP, MAX, TOP, SCORE);
        });
    code.zero(SUM);
    steps.eachKey(
        query,
        key -> {
          steps.fetchNextKeyAndValue(query);
          exponentiate(code, steps, key.at(scores));
          code.compute(SUM, ADD, SUM, SCORE);
          steps.drop(SCORE);
          code.store(key.at(scores), SCORE);
        });
    code.load(SCORE, code.constant(1));
    code.compute(SCORE, DIVIDE, SCORE, SUM);
    code.store(steps.at(room.figures, 0, query), SCORE);
    new VectorMath(code, SUM.number(), 1).log2();
    code.compute(SUM, ADD, SUM, TOP);
    code.compute(SUM, MULTIPLY, SUM, code.constant(1 / LOG2_E));
    code.store(steps.at(room.figures, 1, query), SUM);
  }

  private void gradient(Assembler code, QueryBlock steps, Room room) {
    steps.clear(room.dKeys, Argument.NEW_KEYS);
    steps.clear(room.dValues, Argument.NEW_KEYS);
    steps.loadLogSums(room.figures);
    steps.copyIn(Argument.DY, width(), Argument.QUERIES, room.dy);
    steps.copyIn(Argument.Y, width(), Argument.QUERIES, room.results);
    steps.transpose(room.dy, 1, room.dyByColumn);
    steps.transpose(room.results, 1, room.yByColumn);
    steps.multiply(room.values, Argument.KEYS, Argument.SIZE, room.dyByColumn, room.slopes, false);
    steps.eachVector(query -> softmaxGradient(code, steps, room, query));
    steps.multiply(
        room.slopes.transposed(), Argument.QUERIES, Argument.KEYS, room.keys, room.results, false);
    steps.multiply(room.slopes, Argument.KEYS, Argument.QUERIES, room.queries, room.dKeys, true);
    steps.multiply(room.scores, Argument.KEYS, Argument.QUERIES, room.dy, room.dValues, true);
    steps.copyOut(room.results, Argument.QUERIES, Argument.DQ, strides.get(3));
    steps.copyOut(room.dKeys, Argument.DONE_KEYS, Argument.DK, strides.get(4));
    steps.copyOut(room.dValues, Argument.DONE_KEYS, Argument.DV, strides.get(5));
  }

  /** Turns the scores into {@code m p}, and {@code dy v^T} into {@code scale ds}. */
  private void softmaxGradient(Assembler code, QueryBlock steps, Room room, int query) {
    Vector dropped = vector(1);
    steps.dot(SUM, room.dyByColumn, room.yByColumn, query);
    code.load(TOP, steps.at(room.figures, 0, query));
    code.compute(TOP, MULTIPLY, TOP, code.constant(LOG2_E));
    steps.eachKey(
        query,
        key -> {
          steps.fetchNextKeyAndValue(query);
          exponentiate(code, steps, key.at(room.scores.start()));
          code.load(dropped, SCORE);
          code.load(SLOPE, key.at(room.slopes.start()));
          steps.drop(dropped, SLOPE);
          code.compute(SLOPE, SUBTRACT, SLOPE, SUM);
          code.compute(SLOPE, MULTIPLY, SLOPE, SCORE);
          code.compute(SLOPE, MULTIPLY, SLOPE, code.constant(1 / Math.sqrt(size)));
          code.store(key.at(room.slopes.start()), SLOPE);
          code.store(key.at(room.scores.start()), dropped);
        });
  }

  private static void exponentiate(Assembler code, QueryBlock steps, Address score) {
    code.load(SCORE, score);
    steps.addBias(SCORE);
    code.compute(SCORE, SUBTRACT, SCORE, TOP);
    new VectorMath(code, SCORE.number(), 1).exp2();
  }
}
