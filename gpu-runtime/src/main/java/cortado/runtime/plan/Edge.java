package cortado.runtime.plan;

import java.io.Serializable;

/**
 * One version of a named blob. An in-place layer reads one edge and makes another of the same name.
 */
public record Edge(String name, int node, int top) implements Serializable {}
