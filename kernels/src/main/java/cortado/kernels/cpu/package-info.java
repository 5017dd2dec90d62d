/**
 * The tuned CPU backend: oneDNN's C API for the heavy operations, and Java loops on the same OpenMP
 * threads for the rest.
 */
package cortado.kernels.cpu;
