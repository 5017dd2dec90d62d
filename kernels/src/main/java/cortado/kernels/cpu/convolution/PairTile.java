package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_BFLOAT16_PAIRS;
import static cortado.kernels.cpu.x86.Assembler.vector;
import static cortado.kernels.cpu.x86.VectorWidth.WIDE;

import cortado.kernels.cpu.routines.Output;
import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Move;
import cortado.kernels.cpu.x86.Assembler.Pointer;
import cortado.kernels.cpu.x86.Assembler.Vector;
import cortado.kernels.cpu.x86.VectorRow;
import cortado.kernels.cpu.x86.VectorRow.Panel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/**
 * Writes the products of a tile of sums that stay in registers: some rows, by a panel of vectors.
 * Both factors are {@link Pairs}. One of a is broadcast, and those of b are read as vectors.
 *
 * @param reuse how many rows of b are held at once. The taps of a window read the same places of a,
 *     so this saves loads, which would otherwise be as many as the products.
 */
record PairTile(
    Assembler code,
    Pointer a,
    Pointer b,
    VectorRow columns,
    Panel panel,
    int reuse,
    List<Lookahead> ahead) {
  private static final Vector SPARE = vector(WIDE.registers - 1);

  /** A row of sums gains the product of two places. */
  record Term(int row, long a, long b) {}

  /** Fetches the next piece of a tensor bit by bit, at so many floats for each product. */
  record Lookahead(Pointer cursor, double rate) {
    /** More would push what is in use out of the second cache. */
    private static final long MAX_FLOATS = 1 << 16;

    /** Starts after the current piece. Returns nothing if that is too large. */
    static List<Lookahead> of(
        Assembler code, Pointer cursor, Pointer piece, long floats, long products) {
      code.point(cursor, piece.at(floats));
      return floats > MAX_FLOATS
          ? List.of()
          : List.of(new Lookahead(cursor, (double) floats / products));
    }
  }

  int maxRows() {
    return SPARE.number() / panel.size() - reuse;
  }

  void clear(int rows) {
    IntStream.range(0, rows * panel.size()).forEach(sum -> code.zero(vector(sum)));
  }

  void add(List<Term> terms) {
    for (Lookahead next : ahead) {
      long floats = (long) Math.ceil(next.rate * terms.size() * panel.size());
      code.prefetch(next.cursor, 0, floats);
      code.move(Move.of(next.cursor, floats));
    }
    List<Long> all = terms.stream().map(Term::b).distinct().toList();
    for (int from = 0; from < all.size(); from += reuse) {
      add(terms, all.subList(from, Math.min(from + reuse, all.size())));
    }
  }

  /** The functions give the offsets in y of each row, and of each of the panel's vectors. */
  void store(Output y, int rows, IntToLongFunction row, IntToLongFunction column) {
    for (int i = 0; i < rows; i++) {
      for (int v = 0; v < panel.size(); v++) {
        y.store(sum(i, v), SPARE, row.applyAsLong(i), column.applyAsLong(v));
      }
    }
  }

  private void add(List<Term> terms, List<Long> held) {
    for (int i = 0; i < held.size(); i++) {
      for (int v = 0; v < panel.size(); v++) {
        code.load(held(i, v), b.at(held.get(i) + columns.offset(panel.first() + v)));
      }
    }
    Map<Long, List<Term>> byPlace = new TreeMap<>();
    terms.stream()
        .filter(term -> held.contains(term.b))
        .forEach(term -> byPlace.computeIfAbsent(term.a, unused -> new ArrayList<>()).add(term));
    byPlace.forEach(
        (place, users) -> {
          code.broadcast(SPARE, a.at(place));
          for (Term term : users) {
            for (int v = 0; v < panel.size(); v++) {
              code.compute(
                  sum(term.row, v), ADD_BFLOAT16_PAIRS, SPARE, held(held.indexOf(term.b), v));
            }
          }
        });
  }

  private Vector sum(int row, int v) {
    return vector(row * panel.size() + v);
  }

  private Vector held(int index, int v) {
    return sum(maxRows() + index, v);
  }
}
