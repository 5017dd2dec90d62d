package cortado.kernels.cpu.attention;

/** The arguments of both passes' routines, for one head and a block of queries of one row. */
enum Argument {
  /** The thread's scratch memory, which keeps a head's keys from one call to the next. */
  ROOM,
  Q,
  K,
  V,
  Y,
  LOG_SUMS,
  DY,
  DQ,
  DK,
  DV,
  /**
   * The first query's bias for the first key. Later queries lie after it, and later keys before.
   */
  BIAS,
  /** The stream of dropout's draws. */
  STREAM,
  /** The index of the first query's draw for the first key. */
  DRAW,
  SIZE,
  QUERIES,
  KEYS,
  /** As {@link #KEYS} in a head's first call, and otherwise 0. */
  NEW_KEYS,
  /** As {@link #KEYS} in a head's last call, and otherwise 0. */
  DONE_KEYS;

  /** Returns the place of its word. */
  @SuppressWarnings("EnumOrdinal") // Nothing is stored by it.
  int index() {
    return ordinal();
  }
}
