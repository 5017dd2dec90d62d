/** From scores to decisions and metrics, the same on workers and in evaluation. */
package cortado.ml.internal.metrics;
