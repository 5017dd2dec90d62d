/** Synchronous training: the workers' and the driver's sides of the exchange at each step. */
package cortado.ml.internal.distributed.sync;
