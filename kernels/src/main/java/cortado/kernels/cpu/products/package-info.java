/**
 * Large matrix products in generated code: floats, bfloat16s or bytes with AVX-512, and floats or
 * shorts with AVX2.
 */
package cortado.kernels.cpu.products;
