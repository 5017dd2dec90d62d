// Random numbers, as in portable/Draws.java.
#pragma once

// SplitMix64's finaliser over the key, salt and index; the top 23 bits give the value. The ints
// widen with their sign, as Java's do.
class Draws {
 public:
  // Without a key, it must not be asked for values.
  __device__ Draws(const float* key, int salt)
      : stream(key ? mix(mix((unsigned long long)__float2int_rz(key[0]) << 24 | __float2int_rz(key[1])) + salt) : 0) {}

  __device__ float uniform(unsigned index) const {
    return ((int)(mix(stream + index * 0x9E3779B97F4A7C15ull) >> 41) + 0.5f) * 0x1p-23f;
  }

 private:
  unsigned long long stream;

  __device__ static unsigned long long mix(unsigned long long z) {
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
    return z ^ (z >> 31);
  }
};
