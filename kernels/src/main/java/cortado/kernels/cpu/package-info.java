/**
 * The tuned CPU backend: generated x86-64 code and oneDNN's C API for the heavy operations, and
 * Java loops for the rest, all on the same OpenMP threads.
 */
package cortado.kernels.cpu;
