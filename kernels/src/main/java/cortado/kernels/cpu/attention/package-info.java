/** Both passes of attention in generated code. */
package cortado.kernels.cpu.attention;
