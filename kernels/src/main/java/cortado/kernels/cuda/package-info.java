/**
 * The backend for NVIDIA's GPUs: cuDNN through JCudnn where its rule is the contract's, and
 * Cortado's own kernels through JCuda for every operation.
 *
 * <p>The kernels are in {@code src/main/cuda}, where {@code generate-ptx} turns them into this
 * package's PTX files. A new operation needs a kernel there, a method that launches it, and a line
 * in {@link cortado.kernels.cuda.LaunchPlans}. Without a GPU, tests run all of this on {@code
 * src/test/stand-in}.
 */
package cortado.kernels.cuda;
