/* Paths for later processors behind a test at run time, with helpers that pass their vectors in registers. */
#include <cpuid.h>
#include <immintrin.h>
#include <stdio.h>

#define AVX2 __attribute__((target("avx2")))
#define AVX512 __attribute__((target("avx512bw")))
#define APART __attribute__((noinline))

static unsigned char bytes[64];

static inline __attribute__((always_inline)) AVX2 int total(const void *from) {
  __m256i sums = _mm256_sad_epu8(_mm256_loadu_si256(from), _mm256_setzero_si256());
  return sums[0] + sums[1] + sums[2] + sums[3];
}
static APART AVX2 __m256i doubled(__m256i a) { return _mm256_add_epi8(a, a); }
static APART AVX2 int with_avx2(void) {
  __m256i twice = doubled(_mm256_loadu_si256((void *)bytes));
  return total(&twice) / 2 + total(bytes + 32);
}

static APART AVX512 __m512i distances(__m512i a, __m512i b, __m512i c, __m512i d, __m512i e) {
  return _mm512_sad_epu8(e, a ^ b ^ c ^ d);
}
static APART AVX512 int with_avx512(void) {
  __m512i all = _mm512_loadu_si512(bytes);
  return _mm512_reduce_add_epi64(distances(all, all, all, all, all));
}

/* Whether the processor has this bit of leaf 7, and the system saves these registers. */
static int has(unsigned bit, unsigned registers) {
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 0;
  __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return b & bit && (a & registers) == registers;
}

int main(void) {
  int sum = 0;
  for (int at = 0; at < 64; at++) sum += bytes[at] = at;
  if (has(bit_AVX2, 0x06) && with_avx2() != sum) puts("AVX2 is wrong");
  if (has(bit_AVX512BW, 0xe6) && with_avx512() != sum) puts("AVX-512 is wrong");
  puts("done");
}
