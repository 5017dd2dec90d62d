package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.AND;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MAX;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.Declined;
import cortado.kernels.cpu.x86.Location;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Where generated code puts its results, and what it does to each on the way. */
public record Output(
    Assembler code,
    Pointer y,
    @Nullable Pointer bias,
    @Nullable Pointer addend,
    boolean rectifies,
    @Nullable Pointer gate) {
  public static Output overwriting(Assembler code, Pointer y) {
    return new Output(code, y, null, null, false, null);
  }

  public static Output addingTo(Assembler code, Pointer y) {
    return new Output(code, y, null, y, false, null);
  }

  /** For pieces that are whole rows of an operation's result. */
  public static Output finishing(
      Assembler code, Op.FusedEpilogue op, @Nullable Tensor bias, long perPiece) {
    return finishing(code, op, bias, perPiece, 0);
  }

  /** For pieces that move the bias along if they are columns. */
  public static Output finishing(
      Assembler code,
      Op.FusedEpilogue op,
      @Nullable Tensor bias,
      long perPiece,
      long biasPerPiece) {
    Declined.require(op.activation() == null);
    Function<Tensor, Pointer> point = t -> code.pointer(Location.of(t), perPiece);
    return new Output(
        code,
        point.apply(op.result()),
        bias == null ? null : code.pointer(Location.of(bias), biasPerPiece),
        op.addend() == null ? null : point.apply(op.addend()),
        op.rectifies(),
        op.gate() == null ? null : point.apply(op.gate()));
  }

  /** Moves to the same columns of another row. */
  public Move down(long floats) {
    Move move = Move.of(y, floats);
    move = addend == null ? move : move.and(addend, floats);
    return gate == null ? move : move.and(gate, floats);
  }

  public Move across(long floats) {
    return bias == null ? down(floats) : down(floats).and(bias, floats);
  }

  /** Asks for part of a row, of y and of all that is laid out like it. */
  public void prefetch(long from, long floats) {
    down(0).floats().keySet().forEach(pointer -> code.prefetch(pointer, from, floats));
  }

  /** Spoils both vectors. */
  public void store(Vector value, Vector spare, long row, long column) {
    if (bias != null) {
      code.compute(value, ADD, value, bias.at(column));
    }
    if (addend != null) {
      code.compute(value, ADD, value, addend.at(row + column));
    }
    if (rectifies) {
      code.zero(spare);
      code.compute(value, MAX, spare, value);
    }
    if (gate != null) {
      code.markPositive(spare, gate.at(row + column));
      code.compute(spare, AND, spare, code.constant(1));
      code.compute(value, MULTIPLY, value, spare);
    }
    code.store(y.at(row + column), value);
  }
}
