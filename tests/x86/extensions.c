/* What selection does with the extensions of x86-64-v3, against the same steps taken one at a time. */
#include "check.h"
#include <stdint.h>

/* The value, in a way that no pattern can see through. */
#define HIDDEN(value) (*(volatile __typeof__(value)[]){value})

#define ON_BITS(T, BITS)                                                                             \
  APART T and_not##BITS(T a, T *b) { return ~a & *b; }                                               \
  APART T without_lowest##BITS(T a) { return a & (a - 1); }                                          \
  APART T only_lowest##BITS(T a) { return a & -a; }                                                  \
  APART T low_bits##BITS(T *a, unsigned char n) { return *a & (((T)1 << n) - 1); }                   \
  APART T low_bits_masked##BITS(T a, T n) { return a & ~((T)-1 << (n & (BITS - 1))); }               \
  APART T shifts##BITS(T *a, T n) { return *a >> n ^ n << n ^ (T)((int##BITS##_t) ~n >> n); }        \
  APART T rotated##BITS(T *a) { return __builtin_rotateleft##BITS(*a, 7); }                          \
  APART T load_swapped##BITS(T *a) { return __builtin_bswap##BITS(*a); }                             \
  APART void store_swapped##BITS(T *to, T a) { *to = __builtin_bswap##BITS(a); }                     \
  APART int count_runs##BITS(T a) {                                                                  \
    int count = 0;                                                                                   \
    for (; a; a &= a - 1) count++;                                                                   \
    return count;                                                                                    \
  }                                                                                                  \
  static void check##BITS(T a, T b, unsigned char n) {                                               \
    T mask = HIDDEN((T)1 << n) - 1, stored;                                                          \
    CHECK(and_not##BITS(a, &b) == (HIDDEN(~a) & b));                                                 \
    CHECK(without_lowest##BITS(a) == (a & HIDDEN(a - 1)));                                           \
    CHECK(only_lowest##BITS(a) == (a & HIDDEN(-a)));                                                 \
    CHECK(low_bits##BITS(&a, n) == (a & HIDDEN(mask)));                                              \
    CHECK(low_bits_masked##BITS(a, n + BITS) == (a & HIDDEN(mask)));                                 \
    CHECK(shifts##BITS(&a, n) == (a / (mask + 1) ^ n * HIDDEN(mask + 1) ^ ~(n / (mask + 1))));       \
    CHECK(rotated##BITS(&a) == (HIDDEN(a << 7) | a >> (BITS - 7)));                                  \
    store_swapped##BITS(&stored, a);                                                                 \
    CHECK(stored == HIDDEN(__builtin_bswap##BITS(HIDDEN(a))) && load_swapped##BITS(&stored) == a);   \
    CHECK(count_runs##BITS(a) == __builtin_popcountll(a));                                           \
    CHECK(!a || a >> (63 - __builtin_clzll(a)) == 1);                                                \
    CHECK(!a || (T)1 << __builtin_ctzll(a) == only_lowest##BITS(a));                                 \
  }
ON_BITS(uint32_t, 32)
ON_BITS(uint64_t, 64)

APART uint32_t tenth(uint32_t a) { return a / 10; }
APART uint64_t long_tenth(uint64_t a) { return a / 10; }
APART double rounded_down(double a) { return __builtin_floor(a); }

/* Each sign of the product and of the addend, with the addend lost and with it kept. */
#define FUSED(T, name)                                                                               \
  APART void name(T *out, T a, T b, T c, T d) {                                                      \
    out[0] = a * b + c, out[1] = a * d + c, out[2] = b * d - c, out[3] = c - a * a;                  \
    out[4] = -(b * b) - c, out[5] = d * d - out[5], out[6] = c * c + d;                              \
  }
typedef double doubles __attribute__((vector_size(16)));
FUSED(float, fused_floats)
FUSED(doubles, fused_vectors)

APART double contracted(double a, double c) { return a * a + c; }
APART double uncontracted(double a, double c) {
#pragma STDC FP_CONTRACT OFF
  return a * a + c;
}

static void check_floats(void) {
  static const float expected[] = {11, 19, 16, 1, -14, 48, 32};
  float scalars[7] = {[5] = 1};
  doubles vectors[7] = {[5] = {1, 4}};
  fused_floats(scalars, 2, 3, 5, 7);
  fused_vectors(vectors, (doubles){2, 2}, (doubles){3, 3}, (doubles){5, 5}, (doubles){7, 7});
  for (int at = 0; at < 7; at++) CHECK(scalars[at] == expected[at] && vectors[at][0] == expected[at]);
  CHECK(vectors[5][1] == 45 && rounded_down(-2.5) == -3);

  /* The square is 1 + 2^-29 + 2^-60, whose last term only a fused operation keeps. */
  double a = HIDDEN(1 + 0x1p-30), c = HIDDEN(-1 - 0x1p-29);
  CHECK(contracted(a, c) == (FUSES ? 0x1p-60 : 0));
  CHECK(uncontracted(a, c) == 0);
  CHECK(__builtin_fma(a, a, c) == 0x1p-60);
}

int main(void) {
  static const uint64_t samples[] = {0, 1, -1, 0x80000000, 1ull << 63, 0x0123456789abcdef, 0xfedcba9876543210};
  for (int i = 0; i < 7; i++) {
    for (unsigned char n = 0; n < 64; n++) {
      check32(samples[i], samples[n % 7], n % 32);
      check64(samples[i], samples[n % 7], n);
    }
    CHECK(tenth(samples[i]) == (uint32_t)samples[i] / HIDDEN(10) && long_tenth(samples[i]) == samples[i] / HIDDEN(10));
  }
  check_floats();
  puts("done");
}
