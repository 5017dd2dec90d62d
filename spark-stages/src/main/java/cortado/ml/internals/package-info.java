/**
 * What the stages share below their public surface: the readers of columns, the passes that survey
 * and measure rows, the plan node that scores them, and files on Hadoop's file systems. None of it
 * is API. Only this package uses Spark's internals, so that a new Spark has one place to break.
 */
package cortado.ml.internals;
