#include <immintrin.h>

// A gather's indices are cut down, so that it reads in the 64 bytes at its pointer.
#define NEAR_i32(index) ((index) & 0x700000007)
#define NEAR_i64(index) ((index) & 7)

// clang compares vectors in plain IR, but rustc calls LLVM's intrinsics.
#define COMPARISON(type, name, predicate) \
  static type compare##type(type a, type b) { \
    type in_llvm##type(type, type, char) __asm__("llvm.x86." name); \
    return in_llvm##type(a, b, predicate); \
  }
COMPARISON(__m128, "sse.cmp.ps", 2)
COMPARISON(__m128d, "sse2.cmp.pd", 5)
#ifdef __AVX__
COMPARISON(__m256, "avx.cmp.ps.256", 12)
COMPARISON(__m256d, "avx.cmp.pd.256", 29)
#endif
