/**
 * Runs a fit on Spark from the driver: its restarts, its progress, and the aggregation in rounds.
 */
package cortado.ml.internal.distributed;
