/**
 * Large matrix products in generated code: floats, bfloat16s or bytes with AVX-512, and shorts with
 * AVX2.
 */
package cortado.kernels.cpu.products;
