package cortado.ml.internal.distributed.sync;

/** What a frame between a worker and the driver holds. */
enum Message {
  /** Any of the three texts of a {@link Meeting}. */
  MEET,

  /** Whether the workers are peers. */
  START,

  STATE,
  REPORT,
  SNAPSHOT,
  CONTINUE,
  ADOPT,
  VALIDATION,
  STOP,

  // Peers send the driver none of these.
  GRADIENT,
  ROWS,
  GATHER
}
