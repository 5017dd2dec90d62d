package cortado.kernels.cpu.routines;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorRow;

/** A matrix of sums of which each thread keeps its own. They are added up in the threads' order. */
public record PartialSums(Location place, int shares, int rows, VectorRow slots) {
  public static PartialSums of(Recipe recipe, int shares, int rows, int count) {
    VectorRow slots = VectorRow.dense(count).inAdjoiningSlots();
    return new PartialSums(
        recipe.scratch((long) rows * slots.padded(), shares), shares, rows, slots);
  }

  public long rowStride() {
    return slots.padded();
  }

  /** Loads the total of one slot, given a pointer into the first thread's sums. */
  public void load(Assembler code, Vector to, Pointer first, long offset) {
    code.load(to, first.at(offset));
    code.repeat(
        shares - 1,
        Move.of(first, place.floatsPerShare()),
        () -> code.compute(to, ADD, to, first.at(offset + place.floatsPerShare())));
  }

  /** Appends the step that writes the totals as a dense matrix. */
  public void addUp(Recipe recipe, Location target) {
    VectorRow dense = VectorRow.dense(slots.count(), slots.width());
    recipe.generate(
        rows,
        1,
        code -> {
          Pointer from = code.pointer(place.first(), rowStride());
          Pointer to = code.pointer(target, dense.count());
          code.eachPiece(
              () ->
                  dense.each(
                      code,
                      Move.of(from, dense.lanes()).and(to, dense.lanes()),
                      v -> {
                        load(code, vector(0), from, slots.offset(v));
                        code.store(to.at(dense.offset(v)), vector(0));
                      }));
        });
  }
}
