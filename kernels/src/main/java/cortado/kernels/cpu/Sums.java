package cortado.kernels.cpu;

import static cortado.kernels.cpu.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.Assembler.vector;

import cortado.kernels.cpu.Assembler.Move;
import cortado.kernels.cpu.Assembler.Pointer;
import cortado.kernels.cpu.Assembler.Vector;

/** A matrix of sums of which each thread keeps its own. They are added up in the threads' order. */
record Sums(Place place, int shares, int rows, Columns slots) {
  static Sums of(Recipe recipe, int shares, int rows, int count) {
    Columns slots = Columns.dense(count).inAdjoiningSlots();
    return new Sums(recipe.scratch((long) rows * slots.padded(), shares), shares, rows, slots);
  }

  long rowStride() {
    return slots.padded();
  }

  /** Loads the total of one slot, given a pointer into the first thread's sums. */
  void load(Assembler code, Vector to, Pointer first, long offset) {
    code.load(to, first.at(offset));
    code.repeat(
        shares - 1,
        Move.of(first, place.floatsPerShare()),
        () -> code.compute(to, ADD, to, first.at(offset + place.floatsPerShare())));
  }

  /** Appends the step that writes the totals as a dense matrix. */
  void addUp(Recipe recipe, Place target) {
    Columns dense = Columns.dense(slots.count());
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
