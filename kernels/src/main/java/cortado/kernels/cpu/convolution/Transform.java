package cortado.kernels.cpu.convolution;

import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.ADD_PRODUCT;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.MULTIPLY;
import static cortado.kernels.cpu.x86.Assembler.Arithmetic.SUBTRACT;
import static cortado.kernels.cpu.x86.Assembler.vector;

import cortado.kernels.cpu.x86.Assembler;
import cortado.kernels.cpu.x86.Assembler.Address;
import cortado.kernels.cpu.x86.Assembler.Vector;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One of the matrices L of Winograd's convolution, and the code for {@code L X L'} on a square of
 * vectors. Each has a row for each of six points at which polynomials are evaluated (Toom and
 * Cook): 0, two pairs of opposite sign, and infinity. A pair's rows differ only in the sign of
 * every other entry, which halves the work.
 */
final class Transform {
  static final int SIZE = 6;

  /** These round about three times less than the usual 1 and 2. */
  private static final double[] POINTS = {0, 0.625, -0.625, 1.5, -1.5};

  /** Loads an element of X, or returns false if it is 0. */
  interface Reader {
    boolean read(int row, int column, Vector to);
  }

  /** Takes an element of the result, and may spoil it and the spare vector. */
  interface Writer {
    void write(int row, int column, Vector value, Vector spare);
  }

  /** Takes an element of a product with one column, and may spoil it and {@link #SPARE}. */
  interface Line {
    void write(int index, Vector value);
  }

  private static final Vector EVEN = vector(SIZE);
  private static final Vector ODD = vector(SIZE + 1);
  private static final Vector RESULT = vector(SIZE + 2);

  /** The last vector that a transform uses. */
  static final Vector SPARE = vector(SIZE + 3);

  private final double[][] matrix;
  private final boolean transposed;

  private Transform(double[][] matrix, boolean transposed) {
    this.matrix = matrix;
    this.transposed = transposed;
  }

  /** For the input: row i has the coefficients of the product of x - p over the other points. */
  static Transform inputs() {
    double[][] rows = new double[SIZE][SIZE];
    for (int i = 0; i < SIZE; i++) {
      rows[i][0] = 1;
      for (int k = 0; k < POINTS.length; k++) {
        for (int j = SIZE - 1; k != i && j >= 0; j--) {
          rows[i][j] = (j == 0 ? 0 : rows[i][j - 1]) - POINTS[k] * rows[i][j];
        }
      }
    }
    return new Transform(rows, false);
  }

  /** For a tile of outputs: row i has the powers of point i. */
  static Transform outputs(int count) {
    double[][] rows = new double[SIZE][count];
    for (int i = 0; i < POINTS.length; i++) {
      double point = POINTS[i];
      Arrays.setAll(rows[i], j -> Math.pow(point, j));
    }
    rows[SIZE - 1][count - 1] = 1;
    return new Transform(rows, false);
  }

  /** For the weights: those powers, over the product of the point's distances to the others. */
  static Transform weights(int taps) {
    Transform powers = outputs(taps);
    for (int i = 0; i < POINTS.length; i++) {
      for (int k = 0; k < POINTS.length; k++) {
        for (int j = 0; k != i && j < taps; j++) {
          powers.matrix[i][j] /= POINTS[i] - POINTS[k];
        }
      }
    }
    return powers;
  }

  Transform transposed() {
    return new Transform(matrix, !transposed);
  }

  /** Writes the code, which goes down the columns and then along the rows that are wanted. */
  void write(Assembler code, Reader x, IntPredicate wantsRow, Writer y) {
    int inputs = transposed ? SIZE : matrix[0].length;
    int outputs = transposed ? matrix[0].length : SIZE;
    var filled = new BitSet();
    for (int j = 0; j < inputs; j++) {
      int column = j;
      if (load(code, inputs, row -> x.read(row, column, vector(row)))) {
        filled.set(column);
        line(code, (row, value) -> code.store(code.spare(row * SIZE + column), value));
      }
    }
    for (int row : IntStream.range(0, outputs).filter(wantsRow).toArray()) {
      filled.stream().forEach(column -> code.load(vector(column), code.spare(row * SIZE + column)));
      load(code, inputs, filled::get);
      line(code, (column, value) -> y.write(row, column, value, SPARE));
    }
  }

  /** Writes the code for {@code L x}, where x is a column of vectors and null stands for 0. */
  void write(Assembler code, IntFunction<@Nullable Address> x, Line y) {
    for (int i = 0; i < (transposed ? SIZE : matrix[0].length); i++) {
      Address from = x.apply(i);
      if (from == null) {
        code.zero(vector(i));
      } else {
        code.load(vector(i), from);
      }
    }
    line(code, y);
  }

  /** Zeroes the inputs that are not loaded, and returns whether any was. */
  private static boolean load(Assembler code, int inputs, IntPredicate loads) {
    int[] absent = IntStream.range(0, inputs).filter(loads.negate()).toArray();
    IntStream.of(absent).forEach(i -> code.zero(vector(i)));
    return absent.length < inputs;
  }

  private void line(Assembler code, Line y) {
    if (transposed) {
      gather(code, y);
    } else {
      spread(code, y);
    }
  }

  /** From a few values to six. */
  private void spread(Assembler code, Line y) {
    for (int end : new int[] {0, SIZE - 1}) {
      dot(code, RESULT, matrix[end]);
      y.write(end, RESULT);
    }
    for (int pair = 1; pair < SIZE - 1; pair += 2) {
      double[] row = matrix[pair];
      dot(
          code,
          EVEN,
          IntStream.range(0, row.length).mapToDouble(j -> j % 2 == 0 ? row[j] : 0).toArray());
      dot(
          code,
          ODD,
          IntStream.range(0, row.length).mapToDouble(j -> j % 2 == 1 ? row[j] : 0).toArray());
      code.compute(RESULT, ADD, EVEN, ODD);
      y.write(pair, RESULT);
      code.compute(RESULT, SUBTRACT, EVEN, ODD);
      y.write(pair + 1, RESULT);
    }
  }

  /** From six values to a few. Each pair becomes its sum and its difference first. */
  private void gather(Assembler code, Line y) {
    for (int pair = 1; pair < SIZE - 1; pair += 2) {
      code.compute(EVEN, ADD, vector(pair), vector(pair + 1));
      code.compute(vector(pair + 1), SUBTRACT, vector(pair), vector(pair + 1));
      code.load(vector(pair), EVEN);
    }
    for (int j = 0; j < matrix[0].length; j++) {
      double[] weights = {matrix[0][j], 0, 0, 0, 0, matrix[SIZE - 1][j]};
      weights[1 + j % 2] = matrix[1][j];
      weights[3 + j % 2] = matrix[3][j];
      dot(code, RESULT, weights);
      y.write(j, RESULT);
    }
  }

  /** Weighs the first vectors. A weight of 1 comes first, where it needs no multiplication. */
  private static void dot(Assembler code, Vector to, double[] weights) {
    List<Integer> terms =
        IntStream.range(0, weights.length)
            .filter(j -> Math.abs(weights[j]) > 1e-12)
            .boxed()
            .sorted(Comparator.comparing(j -> weights[j] != 1))
            .toList();
    int first = terms.get(0);
    if (weights[first] == 1) {
      code.load(to, vector(first));
    } else {
      code.compute(to, MULTIPLY, vector(first), code.constant(weights[first]));
    }
    for (int j : terms.subList(1, terms.size())) {
      code.compute(to, ADD_PRODUCT, vector(j), code.constant(weights[j]));
    }
  }
}
