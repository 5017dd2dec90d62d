package cortado.ml.internal.distributed.cluster;

import java.io.Serializable;

/**
 * A message for the user, in place of a task's result. As a value it fails no task, so Spark does
 * not retry what cannot succeed.
 */
public record TaskError(String message) implements Serializable {}
