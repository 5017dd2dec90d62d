/**
 * Synchronous training: dealing rows to workers, the workers' loop in one long stage, and the
 * driver's aggregator. Internal to Cortado.
 */
package cortado.ml.training;
