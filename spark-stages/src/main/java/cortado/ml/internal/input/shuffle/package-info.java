/** Caches a fit's rows, sorts them by their hashes, and divides them among the workers. */
package cortado.ml.internal.input.shuffle;
