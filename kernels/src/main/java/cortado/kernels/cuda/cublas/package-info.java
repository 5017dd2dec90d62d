/** Matrix products on cuBLASLt, which has the fastest ones for tensor cores. */
package cortado.kernels.cuda.cublas;
