// The instructions for tensor cores, from compute capability 8.0 on. The stand-in has its own.
//
// A warp adds a b to c, where c is 16 by 8 and the depth is eight 32-bit words. With g = lane / 4
// and t = lane % 4, a thread holds the words t and t + 4 of the rows g and g + 8 of a and of the
// column g of b, and the columns 2t and 2t + 1 of the rows g and g + 8 of c.
#pragma once
#ifdef __CUDACC__

#define MMA(shape, type)                                                                        \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32"                            \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                        \
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                          \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// The order in a is: (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4).
__device__ inline void mmaBfloat16(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  MMA("m16n8k16", "bf16");
}

// It ignores the lowest 13 bits of each float.
__device__ inline void mmaTf32(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  MMA("m16n8k8", "tf32");
}

__device__ inline unsigned bfloat16Pair(float low, float high) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline unsigned nearestTf32(float value) {
  unsigned bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

#endif
