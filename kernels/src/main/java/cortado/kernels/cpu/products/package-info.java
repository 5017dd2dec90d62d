/** Large matrix products in generated AVX-512 code, on floats, bfloat16s or bytes. */
package cortado.kernels.cpu.products;
