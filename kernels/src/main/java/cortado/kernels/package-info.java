/**
 * The contract between the runtime and the hardware: {@link cortado.kernels.Op} lists what can be
 * computed, and a {@link cortado.kernels.Backend} computes it. Internal to Cortado.
 */
package cortado.kernels;
