/** Checks a frame's columns, and reads them from Spark's binary rows as a net's inputs. */
package cortado.ml.internal.input;
