/**
 * What all of the runtime shares: weights on the host, files by name, and the error for bad input.
 */
package cortado.runtime;
