package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.loops.Counts.parts;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_INTEGERS;
import static cortado.kernels.cpu.x86.Assembler.LINE;
import static cortado.kernels.cpu.x86.Assembler.vector;
import static cortado.kernels.cpu.x86.Declined.require;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import cortado.kernels.cpu.x86.SharedRoutine;
import cortado.kernels.cpu.x86.VectorDraws;
import cortado.kernels.cpu.x86.VectorWidth;
import cortado.kernels.portable.Draws;
import cortado.kernels.portable.HostMemory;
import java.nio.FloatBuffer;
import java.util.stream.IntStream;

/** {@link Op.Random} in generated code, which multiplies several longs at once. */
public final class RandomRoutine {
  /** The values of one piece. */
  private static final int RUN = 4096;

  private RandomRoutine() {}

  /** The few values past the last whole line go to a loop. */
  public static void write(Recipe recipe, Op.Random op) {
    int whole = op.y().count() / LINE * LINE;
    require(op.y().is(Layout.ROW_MAJOR) && whole > 0);
    Routine routine = recipe.routine(new Lines());
    FloatBuffer key = HostMemory.of(op.key());
    FloatBuffer values = HostMemory.of(op.y());
    Location y = Location.of(op.y());
    int pieces = parts(whole, RUN);
    recipe.deal(
        pieces,
        recipe.shares(pieces, whole),
        (caller, piece) -> {
          int first = piece * RUN;
          long stream = Draws.of(key, op.salt()).stream();
          caller.call(
              routine, caller.address(y, first), Math.min(RUN, whole - first), stream, first);
        });
    recipe.then(
        () -> {
          Draws draws = Draws.of(key, op.salt());
          IntStream.range(whole, op.y().count()).forEach(i -> values.put(i, draws.uniform(i)));
        });
  }

  /** Takes the target, the number of values, the stream and the first index. */
  private record Lines() implements SharedRoutine.Source {
    @Override
    public void write(Assembler code) {
      Pointer arguments = code.arguments(4);
      Pointer to = code.pointer();
      Vector indices = vector(4);
      Vector stream = vector(5);
      VectorWidth width = VectorWidth.of(LINE);
      code.using(
          width,
          () ->
              code.eachPiece(
                  () -> {
                    code.follow(to, arguments.word(0));
                    VectorDraws.loadStream(code, stream, arguments.word(2));
                    code.broadcast(indices, arguments.word(3));
                    code.compute(indices, ADD_INTEGERS, indices, code.bits(lane -> lane));
                    code.repeat(
                        arguments.word(1),
                        width.lanes,
                        Move.of(to, width.lanes),
                        () -> {
                          VectorDraws.uniform(code, vector(0), stream, indices);
                          code.store(to.at(0), vector(0));
                          code.compute(indices, ADD_INTEGERS, indices, code.bits(width.lanes));
                        });
                  }));
    }
  }
}
