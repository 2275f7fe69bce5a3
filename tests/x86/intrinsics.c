/* An intrinsic of each form, and a mask's lanes as bits. */
#include "check.h"
#include <emmintrin.h>
#include <x86intrin.h>

typedef short words __attribute__((vector_size(16)));
typedef signed char bytes __attribute__((vector_size(16)));
typedef _Bool truths8 __attribute__((ext_vector_type(8)));
typedef _Bool truths16 __attribute__((ext_vector_type(16)));

static volatile int three = 3;
static volatile __m128i steps = (__m128i)(words){1, -2, 3, -4, 5, -6, 700, -800};
static volatile __m128 floats = {2.5f, -4, 0.25f, __builtin_nanf("")};

#define LANE(vector, at) (((words)(vector))[at])

int main(void) {
  CHECK(_mm_cvtsi128_si32(_mm_madd_epi16(steps, steps)) == 5);
  CHECK(((bytes)_mm_packs_epi16(steps, _mm_setzero_si128()))[7] == -128);
  CHECK(LANE(_mm_avg_epu16(steps, _mm_set1_epi16(9)), 2) == 6);
  CHECK(LANE(_mm_slli_epi16(steps, 2), 1) == -8 && LANE(_mm_srai_epi16(steps, three), 7) == -100);
  CHECK(LANE(_mm_srli_epi64(steps, 300), 0) == 0 && LANE(_mm_srli_epi16(steps, 10 * three), 1) == 0);
  CHECK(_mm_movemask_epi8(steps) == 0xdccc && _mm_movemask_ps(floats) == 2);
  CHECK(_mm_cvtss_si32(floats) == 2 && _mm_cvtps_epi32(floats)[0] == (-4LL << 32 | 2));
  CHECK(_mm_min_ss(floats, _mm_set1_ps(1))[0] == 1 && _mm_min_ss(floats, _mm_set1_ps(-9))[1] == -4);
  CHECK(_mm_movemask_ps(_mm_cmplt_ss(floats, _mm_set1_ps(3))) == 3);
  CHECK(_mm_rcp_ss(floats)[0] > 0.39f && _mm_rcp_ss(floats)[2] == 0.25f);
  __m128 nan = _mm_shuffle_ps(floats, floats, 3);
  CHECK(_mm_comigt_ss(floats, _mm_set1_ps(2)) && !_mm_ucomieq_ss(nan, nan) && _mm_ucomineq_ss(nan, nan));

  char stored[16] = {0};
  _mm_maskmoveu_si128(_mm_set1_epi8(7), steps, stored);
  _mm_sfence();
  CHECK(stored[0] == 0 && stored[2] == 7);
  unsigned control = _mm_getcsr();
  _mm_setcsr(control | _MM_ROUND_UP);
  _mm_pause();
  CHECK(_mm_cvtss_si32(floats) == 3);
  _mm_setcsr(control);
  CHECK(__rdtsc() != 0);

  CHECK(__builtin_bit_cast(unsigned char, __builtin_convertvector((words)steps > 2, truths8)) == 0x54);
  CHECK(__builtin_bit_cast(unsigned short, __builtin_convertvector((bytes)steps < 0, truths16)) == 0xdccc);
  puts("done");
}
