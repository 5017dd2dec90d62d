/** Convolutions in generated code: direct or by Winograd's method, in floats or in bfloat16. */
package cortado.kernels.cpu.convolution;
