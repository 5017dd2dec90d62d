/** Which rows a fit trains on, validates on, and leaves out. */
package cortado.ml.internal.fit.rows;
