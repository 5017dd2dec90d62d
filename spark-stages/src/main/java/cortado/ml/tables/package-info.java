/**
 * How the commands turn a table into features and labels. Its two stages are saved in the pipelines
 * that {@code train} writes, so their names stay; otherwise it is not public.
 */
package cortado.ml.tables;
