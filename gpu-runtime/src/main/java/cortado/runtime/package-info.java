/**
 * What a Spark task talks to: the one {@link cortado.runtime.ExecutorRuntime} of its JVM, which
 * turns Arrow batches into steps and scores. Internal to Cortado; users program against {@code
 * cortado.ml}.
 */
package cortado.runtime;
