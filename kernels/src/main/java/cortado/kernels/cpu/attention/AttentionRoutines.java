package cortado.kernels.cpu.attention;

import static cortado.kernels.cpu.x86.Declined.require;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.attention.QueryBlock.Room;
import cortado.kernels.cpu.onednn.AttentionRecipes;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Caller;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.Routine;
import cortado.kernels.cpu.x86.VectorWidth;
import cortado.kernels.portable.Draws;
import cortado.kernels.portable.HostMemory;
import cortado.kernels.portable.Offsets;
import cortado.kernels.portable.ScoreEdits;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Attention in which every token sees its whole row. A thread copies one head's keys and values,
 * and then takes 16 or 32 queries at a time, so that short rows stay in the nearest cache.
 */
public final class AttentionRoutines {
  private static final int MAX_SIZE = 512;

  /** Rows differ in length, so each thread's share comes in several pieces. */
  private static final int PIECES_PER_THREAD = 8;

  /** A tensor that an argument points into, at a head of the first query or of the first key. */
  private record Operand(
      Argument argument, Location place, int stride, int perHead, boolean ofKeys) {}

  private final Recipe recipe;
  private final Op.Heads heads;
  private final int size;
  private final List<Operand> operands = new ArrayList<>();

  /** Takes the operands that both passes have. */
  private AttentionRoutines(Recipe recipe, Op.Attention op) {
    this.recipe = recipe;
    heads = op.heads();
    size = heads.size(op.q());
    require(!heads.causal() && size >= VectorWidth.NARROW.lanes && size <= MAX_SIZE);
    add(Argument.Q, op.q(), false);
    add(Argument.K, op.k(), true);
    add(Argument.V, op.v(), true);
    add(Argument.Y, op.y(), false);
    add(Argument.LOG_SUMS, op.logSums(), false);
  }

  public static void forward(Recipe recipe, Op.Attention op) {
    new AttentionRoutines(recipe, op).write(op, op.q(), op.k(), op.v());
    AttentionRecipes.clearPadding(recipe, op.offsets(), op.y(), op.logSums());
  }

  public static void gradient(Recipe recipe, Op.AttentionGradient op) {
    require(op.biasTerms() == null);
    Op.Attention forward = op.forward();
    var routines = new AttentionRoutines(recipe, forward);
    routines.add(Argument.DY, op.dy(), false);
    routines.add(Argument.DQ, op.dq(), false);
    routines.add(Argument.DK, op.dk(), true);
    routines.add(Argument.DV, op.dv(), true);
    routines.write(forward, op.q(), op.k(), op.v(), op.dq(), op.dk(), op.dv());
    AttentionRecipes.clearPadding(recipe, op.offsets(), op.dq(), op.dk(), op.dv());
  }

  private void add(Argument argument, Tensor t, boolean ofKeys) {
    operands.add(new Operand(argument, Location.of(t), t.stride(0), heads.size(t), ofKeys));
  }

  private void write(Op.Attention op, Tensor... bands) {
    var rows = new Offsets(op.offsets(), op.q().dim(0));
    int tasks = rows.rows() * heads.count();
    require(tasks > 0);
    Routine few = routine(op, QueryBlock.FEW, bands);
    Routine many = heads.longest() > QueryBlock.FEW ? routine(op, QueryBlock.MANY, bands) : few;
    int shares = recipe.shares(tasks, (long) op.q().count() * heads.longest());
    int pieces = Math.min(tasks, PIECES_PER_THREAD * shares);
    Location room =
        recipe.scratch(new Room(size, heads.longest(), QueryBlock.MANY).floats(), shares);
    Location biases = op.bias() == null ? room : byDistance(op.bias());
    FloatBuffer key = op.key() == null ? null : HostMemory.of(op.key());
    recipe.deal(
        pieces,
        shares,
        (caller, piece) -> {
          long[] words = new long[Argument.values().length];
          words[Argument.ROOM.index()] = caller.address(room, 0);
          words[Argument.SIZE.index()] = size;
          words[Argument.STREAM.index()] = key == null ? 0 : Draws.of(key, heads.salt()).stream();
          int end = (int) ((long) tasks * (piece + 1) / pieces);
          for (int task = (int) ((long) tasks * piece / pieces); task < end; task++) {
            int head = task % heads.count();
            int start = rows.start(task / heads.count());
            int keys = rows.end(task / heads.count()) - start;
            heads.requireRoomFor(keys);
            for (int query = 0; query < keys; query += QueryBlock.MANY) {
              long bias = (long) head * distances() + heads.longest() + query;
              words[Argument.BIAS.index()] = caller.address(biases, bias);
              describe(caller, head, start, query, keys, words);
              caller.call(keys - query > QueryBlock.FEW ? many : few, words);
            }
          }
        });
  }

  private Routine routine(Op.Attention op, int block, Tensor[] bands) {
    return recipe.routine(
        new AttentionPass(
            heads.count(),
            size,
            heads.longest(),
            block,
            op.bias() != null,
            op.key() == null ? 0 : heads.dropout(),
            Stream.of(bands).map(band -> band.stride(0)).toList()));
  }

  private void describe(Caller caller, int head, int start, int query, int keys, long[] words) {
    for (Operand t : operands) {
      long token = t.ofKeys ? start : start + query;
      words[t.argument.index()] =
          caller.address(t.place, token * t.stride + (long) head * t.perHead);
    }
    words[Argument.DRAW.index()] =
        ((long) (start + query) * heads.count() + head) * heads.longest();
    words[Argument.QUERIES.index()] = Math.min(QueryBlock.MANY, keys - query);
    words[Argument.KEYS.index()] = keys;
    words[Argument.NEW_KEYS.index()] = query == 0 ? keys : 0;
    words[Argument.DONE_KEYS.index()] = query + QueryBlock.MANY >= keys ? keys : 0;
  }

  /** Spells out each head's bias for every distance, from the furthest key after its query. */
  private Location byDistance(Tensor bias) {
    var edits = new ScoreEdits(heads, bias, null);
    Location table = recipe.scratch((long) heads.count() * distances());
    recipe.then(
        () -> {
          FloatBuffer values = recipe.floats(table);
          for (int head = 0; head < heads.count(); head++) {
            for (int i = 0; i < distances(); i++) {
              values.put((float) (edits.bias(head, heads.longest() - i) * AttentionPass.LOG2_E));
            }
          }
        });
    return table;
  }

  private int distances() {
    return 2 * heads.longest() + QueryBlock.MANY;
  }
}
