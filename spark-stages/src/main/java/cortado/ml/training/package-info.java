/**
 * Training on Spark: dealing rows to workers, the two ways to aggregate their work, and the
 * snapshots from which a fit recovers. Internal to Cortado.
 */
package cortado.ml.training;
