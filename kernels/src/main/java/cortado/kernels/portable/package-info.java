/**
 * Every operation as a plain Java loop. These loops define the right answer, run anywhere, and
 * serve the {@code cpu} backend wherever it has nothing faster.
 */
package cortado.kernels.portable;
