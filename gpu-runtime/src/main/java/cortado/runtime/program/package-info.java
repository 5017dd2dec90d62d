/**
 * Runs plans. A {@link cortado.runtime.program.Net} gives each plan memory, prepares its kernels on
 * a backend, and runs the forward and backward passes.
 */
package cortado.runtime.program;
