/**
 * The language that layers are written in. Computing on a {@link cortado.runtime.graph.Value} runs
 * nothing: it appends operations to a {@link cortado.runtime.graph.Tape}, along with the way to
 * differentiate them.
 */
package cortado.runtime.graph;
