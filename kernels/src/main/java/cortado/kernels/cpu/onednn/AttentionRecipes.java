package cortado.kernels.cpu.onednn;

import static org.bytedeco.dnnl.global.dnnl.dnnl_sgemm;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.loops.ArrayMath;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.portable.HostMemory;
import cortado.kernels.portable.Loop;
import cortado.kernels.portable.Offsets;
import cortado.kernels.portable.ScoreEdits;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * Attention within packed rows, as oneDNN's products around a softmax in Java. A thread takes one
 * head of one row at a time, and keeps the scores of only one block of its queries.
 */
public final class AttentionRecipes {
  private static final int BLOCK = 128;

  /** Probabilities below e to this count as 0, since their products could be slow denormals. */
  private static final float LOWEST = -60;

  private AttentionRecipes() {}

  public static void forward(Recipe recipe, Op.Attention op) {
    Op.Heads heads = op.heads();
    Matrix q = Matrix.of(op.q());
    Matrix k = Matrix.of(op.k());
    Matrix v = Matrix.of(op.v());
    Matrix y = Matrix.of(op.y());
    FloatBuffer logSums = HostMemory.of(op.logSums());
    int size = heads.size(op.q());
    float scale = heads.scale(op.q());
    var edits = new ScoreEdits(heads, op.bias(), op.key());
    clearPadding(recipe, op.offsets(), op.y(), op.logSums());
    eachBlock(
        recipe,
        heads,
        op.offsets(),
        op.q(),
        b -> {
          multiply(b.ofQueries(q), b.ofKeys(k).transpose(), b.p, b.queries, b.keys, size, 0);
          for (int i = 0; i < b.queries; i++) {
            int seen = b.seenBy(i);
            b.readScores(i, edits, scale);
            logSums.put(b.place(i), ArrayMath.softmax(b.row, seen, scale, LOWEST, b.spare));
            if (edits.drops()) {
              edits.factors(b.place(i), seen, b.factors);
              ArrayMath.multiply(b.row, seen, b.factors);
            }
            b.write(b.p, i, b.row);
          }
          multiply(b.p, b.ofKeys(v), b.ofQueries(y), b.queries, size, b.keys, 0);
        });
  }

  public static void gradient(Recipe recipe, Op.AttentionGradient op) {
    Op.Heads heads = op.heads();
    Matrix q = Matrix.of(op.q());
    Matrix k = Matrix.of(op.k());
    Matrix v = Matrix.of(op.v());
    Matrix y = Matrix.of(op.y());
    Matrix dy = Matrix.of(op.dy());
    Matrix dq = Matrix.of(op.dq());
    Matrix dk = Matrix.of(op.dk());
    Matrix dv = Matrix.of(op.dv());
    FloatBuffer logSums = HostMemory.of(op.logSums());
    int size = heads.size(op.q());
    float scale = heads.scale(op.q());
    var edits = new ScoreEdits(heads, op.bias(), op.key());
    clearPadding(recipe, op.offsets(), op.dq(), op.dk(), op.dv());
    FloatBuffer biasTerms = op.biasTerms() == null ? null : HostMemory.of(op.biasTerms());
    if (op.biasTerms() != null) {
      clearPadding(recipe, op.offsets(), op.biasTerms());
    }
    eachBlock(
        recipe,
        heads,
        op.offsets(),
        op.q(),
        b -> {
          multiply(b.ofQueries(q), b.ofKeys(k).transpose(), b.p, b.queries, b.keys, size, 0);
          multiply(b.ofQueries(dy), b.ofKeys(v).transpose(), b.ds, b.queries, b.keys, size, 0);
          for (int i = 0; i < b.queries; i++) {
            int seen = b.seenBy(i);
            b.readScores(i, edits, scale);
            ArrayMath.exp(b.row, seen, scale, logSums.get(b.place(i)), LOWEST, b.spare);
            b.ds.read(i, b.spare, seen);
            if (edits.drops()) {
              edits.factors(b.place(i), seen, b.factors);
              ArrayMath.multiply(b.spare, seen, b.factors);
            }
            float dot = b.ofQueries(dy).dot(i, b.ofQueries(y), size);
            ArrayMath.affine(b.spare, seen, scale, -scale * dot);
            ArrayMath.multiply(b.spare, seen, b.row);
            b.write(b.ds, i, b.spare);
            if (biasTerms != null) {
              b.addUp(i, edits, scale, biasTerms);
            }
            if (edits.drops()) {
              ArrayMath.multiply(b.row, seen, b.factors);
            }
            b.write(b.p, i, b.row);
          }
          float kept = b.isLast ? 0 : 1;
          multiply(b.ds, b.ofKeys(k), b.ofQueries(dq), b.queries, size, b.keys, 0);
          multiply(b.ds.transpose(), b.ofQueries(q), b.ofKeys(dk), b.keys, size, b.queries, kept);
          multiply(b.p.transpose(), b.ofQueries(dy), b.ofKeys(dv), b.keys, size, b.queries, kept);
        });
  }

  /** Appends the steps that give zeros to the tokens that are in no row. */
  public static void clearPadding(Recipe recipe, Tensor offsets, Tensor... results) {
    for (Tensor result : results) {
      var rows = new Offsets(offsets, result.dim(0));
      FloatBuffer values = HostMemory.of(result);
      float[] zeros = new float[result.shape().count(1, result.rank())];
      recipe.then(
          () -> {
            for (int token = 0; token < result.dim(0); token++) {
              if (token < rows.start(0) || token >= rows.start(rows.rows())) {
                values.put(token * zeros.length, zeros);
              }
            }
          });
    }
  }

  /** Rows differ in length, so each thread takes the next head when it is free. */
  private static void eachBlock(
      Recipe recipe, Op.Heads heads, Tensor offsets, Tensor q, Consumer<Block> body) {
    var rows = new Offsets(offsets, q.dim(0));
    int tasks = rows.rows() * heads.count();
    int shares = recipe.shares(tasks, (long) q.count() * heads.longest());
    long floats = (long) Math.min(BLOCK, heads.longest()) * heads.longest();
    Location p = recipe.scratch(floats, shares);
    Location ds = recipe.scratch(floats, shares);
    Block[] blocks = new Block[shares];
    Arrays.setAll(blocks, share -> new Block(heads, heads.size(q)));
    var next = new AtomicInteger();
    recipe.then(() -> next.set(0));
    recipe.onThreads(
        new Loop(
            shares,
            (from, to) -> {
              for (int share = from; share < to; share++) {
                Block block = blocks[share];
                block.p = block.scores(recipe.floats(p.plus(share * p.floatsPerShare())));
                block.ds = block.scores(recipe.floats(ds.plus(share * ds.floatsPerShare())));
                for (int task; (task = next.getAndIncrement()) < tasks; ) {
                  int row = task / heads.count();
                  block.visit(task % heads.count(), rows.start(row), rows.end(row), body);
                }
              }
            }));
  }

  /** {@code y = a b + kept y}. Among OpenMP's threads, oneDNN computes on the calling one. */
  private static void multiply(
      Matrix a, Matrix b, Matrix y, int rows, int columns, int depth, float kept) {
    Recipe.check(
        dnnl_sgemm(
            a.form(), b.form(), rows, columns, depth, 1, a.values, a.stride, b.values, b.stride,
            kept, y.values, y.stride));
  }

  /** One thread's current queries, and its room for their scores. */
  private static final class Block {
    final float[] row;
    final float[] spare;
    final float[] factors;
    Matrix p = Matrix.NONE;
    Matrix ds = Matrix.NONE;
    int queries;
    int keys;
    boolean isLast;
    private final Op.Heads heads;
    private final int size;
    private int head;
    private int start;
    private int first;

    Block(Op.Heads heads, int size) {
      this.heads = heads;
      this.size = size;
      row = new float[heads.longest()];
      spare = new float[heads.longest()];
      factors = new float[heads.longest()];
    }

    /** Starts with the last block, because that sees all keys and so writes all their gradients. */
    void visit(int head, int start, int end, Consumer<Block> body) {
      heads.requireRoomFor(end - start);
      this.head = head;
      this.start = start;
      for (int stop = end; stop > start; stop = first) {
        first = Math.max(start, stop - BLOCK);
        queries = stop - first;
        keys = (heads.causal() ? stop : end) - start;
        isLast = stop == end;
        body.accept(this);
      }
    }

    Matrix scores(FloatBuffer room) {
      return new Matrix(room, heads.longest(), false);
    }

    Matrix ofQueries(Matrix all) {
      return all.from(first, head * size);
    }

    Matrix ofKeys(Matrix all) {
      return all.from(start, head * size);
    }

    int seenBy(int query) {
      return heads.causal() ? first + query + 1 - start : keys;
    }

    /** Returns the index of a query's sum. */
    int place(int query) {
      return (first + query) * heads.count() + head;
    }

    /** Puts a query's scores in {@link #row}, still to be multiplied by the scale. */
    void readScores(int query, ScoreEdits edits, float scale) {
      int seen = seenBy(query);
      p.read(query, row, seen);
      for (int key = 0; edits.hasBias() && key < seen; key++) {
        row[key] += edits.bias(head, start + key - first - query) / scale;
      }
    }

    /** Adds up {@link #spare}, which has a query's ds times the scale, by the bias's columns. */
    void addUp(int query, ScoreEdits edits, float scale, FloatBuffer terms) {
      int at = place(query) * edits.span();
      for (int column = 0; column < edits.span(); column++) {
        terms.put(at + column, 0);
      }
      for (int key = 0; key < seenBy(query); key++) {
        int to = at + edits.column(start + key - first - query);
        terms.put(to, terms.get(to) + spare[key] / scale);
      }
    }

    /** Stores a query's values, with zeros for the keys that it does not see. */
    void write(Matrix scores, int query, float[] values) {
      Arrays.fill(values, seenBy(query), keys, 0);
      scores.values.put(query * scores.stride, values, 0, keys);
    }
  }

  private record Matrix(FloatBuffer values, int stride, boolean isTransposed) {
    static final Matrix NONE = new Matrix(FloatBuffer.allocate(0), 0, false);

    static Matrix of(Tensor t) {
      return new Matrix(HostMemory.of(t), Math.max(t.stride(0), t.dim(1)), false);
    }

    Matrix from(int row, int column) {
      int at = row * stride + column;
      return new Matrix(values.slice(at, values.capacity() - at), stride, false);
    }

    Matrix transpose() {
      return new Matrix(values, stride, true);
    }

    byte form() {
      return (byte) (isTransposed ? 'T' : 'N');
    }

    void read(int row, float[] to, int count) {
      values.get(row * stride, to, 0, count);
    }

    float dot(int row, Matrix other, int count) {
      float sum = 0;
      for (int i = 0; i < count; i++) {
        sum += values.get(row * stride + i) * other.values.get(row * other.stride + i);
      }
      return sum;
    }
  }
}
