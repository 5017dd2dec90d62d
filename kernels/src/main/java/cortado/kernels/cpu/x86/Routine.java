package cortado.kernels.cpu.x86;

import static org.bytedeco.dnnl.global.dnnl.dnnl_cpu_isa_avx2;
import static org.bytedeco.dnnl.global.dnnl.dnnl_cpu_isa_avx512_core;
import static org.bytedeco.dnnl.global.dnnl.dnnl_cpu_isa_avx512_core_amx;
import static org.bytedeco.dnnl.global.dnnl.dnnl_cpu_isa_avx512_core_bf16;
import static org.bytedeco.dnnl.global.dnnl.dnnl_cpu_isa_avx512_core_vnni;
import static org.bytedeco.dnnl.global.dnnl.dnnl_get_effective_cpu_isa;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;

/** An {@link Assembler}'s function, in pages that can be run but no longer written. */
public final class Routine implements AutoCloseable {
  /** Follows oneDNN's view of the processor, so {@code ONEDNN_MAX_CPU_ISA=AVX} turns these off. */
  public static final boolean USABLE =
      Platform.isLinux() && Platform.ARCH.equals("x86-64") && has(dnnl_cpu_isa_avx2);

  public static final boolean HAS_WIDE_VECTORS = USABLE && has(dnnl_cpu_isa_avx512_core);
  public static final boolean HAS_BYTE_PRODUCTS = USABLE && has(dnnl_cpu_isa_avx512_core_vnni);

  /** Whether oneDNN multiplies bfloat16s natively, as generated code can if it is usable. */
  public static final boolean HAS_BFLOAT16 =
      Platform.isIntel() && has(dnnl_cpu_isa_avx512_core_bf16);

  /** Whether oneDNN has Intel's AMX, which generated code does not use. */
  public static final boolean HAS_TILES = HAS_BFLOAT16 && has(dnnl_cpu_isa_avx512_core_amx);

  // From sys/mman.h.
  private static final int READ_WRITE = 3;
  private static final int READ_EXECUTE = 5;
  private static final int PRIVATE_ANONYMOUS = 0x22;

  private final Pointer pages;
  private final long size;
  private final Function function;

  public Routine(byte[] code) {
    size = code.length;
    pages =
        libc("mmap").invokePointer(new Object[] {0L, size, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0L});
    Declined.require(Pointer.nativeValue(pages) != -1);
    pages.write(0, code, 0, code.length);
    if (libc("mprotect").invokeInt(new Object[] {pages, size, READ_EXECUTE}) != 0) {
      close();
      Declined.require(false);
    }
    function = Function.getFunction(pages.share(Assembler.ENTRY));
  }

  public void run(long scratch, long first, long count, long share) {
    function.invokeVoid(new Object[] {scratch, first, count, share});
  }

  private static boolean has(int instructions) {
    return (dnnl_get_effective_cpu_isa() & instructions) == instructions;
  }

  private static Function libc(String name) {
    return NativeLibrary.getInstance(Platform.C_LIBRARY_NAME).getFunction(name);
  }

  @Override
  public void close() {
    libc("munmap").invokeVoid(new Object[] {pages, size});
  }
}
