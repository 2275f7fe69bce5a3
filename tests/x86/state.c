/* The intrinsics whose place in the program matters: those on the processor's state, and those that give flags. */
#include "check.h"
#include <cpuid.h>
#include <string.h>
#include <x86intrin.h>

#define WITH(extensions) APART __attribute__((target(extensions)))

/* The same conversion of the same value, under each rounding mode. */
WITH("sse4.1") static void rounding(__m128 halves, __m128d tiny) {
  static const int modes[] = {_MM_ROUND_UP, _MM_ROUND_DOWN, _MM_ROUND_TOWARD_ZERO, _MM_ROUND_NEAREST};
  __m128i lanes[4];
  __m128 whole[4], narrowed[4];
  int first[4];
  for (int at = 0; at < 4; at++) {
    _MM_SET_ROUNDING_MODE(modes[at]);
    lanes[at] = _mm_cvtps_epi32(halves);
    first[at] = _mm_cvtss_si32(halves);
    whole[at] = _mm_round_ps(halves, _MM_FROUND_CUR_DIRECTION);
    narrowed[at] = _mm_cvtpd_ps(tiny);
  }
  CHECK(first[0] == 3 && first[1] == 2 && first[2] == 2 && first[3] == 2);
  CHECK(_mm_extract_epi32(lanes[0], 1) == -1 && _mm_extract_epi32(lanes[1], 1) == -2);
  CHECK(whole[0][0] == 3 && whole[1][1] == -2 && whole[2][1] == -1 && whole[3][1] == -2);
  CHECK(narrowed[0][0] > 1 && narrowed[1][0] == 1);

  _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
  int used_later = _mm_cvtss_si32(halves);
  _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
  if (first[0] == 3) CHECK(used_later == 3 && _mm_cvtss_si32(halves) == 2);
}

/* Carries that stay in their flag, that other arithmetic interrupts, and that go round a loop. */
APART static int add_four(unsigned *to, const unsigned *a, const unsigned *b, unsigned char carry) {
  carry = _addcarry_u32(carry, a[0], b[0], to);
  carry = _addcarry_u32(carry, a[1], b[1], to + 1);
  carry = _addcarry_u32(carry, a[2], 7, to + 2);
  if (_addcarry_u32(carry, a[3] * b[3], a[3] ^ b[3], to + 3)) return 10;
  return carry;
}

APART static int subtract(unsigned *to, const unsigned *a, const unsigned *b, int count) {
  unsigned char borrow = 0;
  for (int at = 0; at < count; at++) borrow = _subborrow_u32(borrow, a[at], b[at], to + at);
  return borrow ? -5 : 5;
}

static void carries(void) {
  unsigned to[4], most[] = {-1, -1, -8, 1}, some[] = {0, 0, 0, -1}, none[4] = {0};
  CHECK(add_four(to, most, some, 2) == 10 && !to[0] && !to[1] && !to[2] && to[3] == -2u);
  CHECK(add_four(to, most, none, 0) == 0 && to[0] == -1u && to[2] == -1u && to[3] == 1);
  CHECK(add_four(to, most, none, 1) == 1 && to[3] == 2);
  CHECK(subtract(to, none, most, 4) == -5 && to[0] == 1 && to[1] == 0 && to[2] == 7 && to[3] == -2u);
  CHECK(subtract(to, some, most, 4) == 5 && to[3] == -3u);
}

/* The place of the first vowel or -1, from the index and the flags of one comparison. */
WITH("sse4.2") static int first_vowel(const char *text) {
  for (int start = 0;; start += 16) {
    __m128i vowels = _mm_setr_epi8('a', 'e', 'i', 'o', 'u', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    __m128i piece = _mm_loadu_si128((const __m128i *)(text + start));
    if (_mm_cmpistrc(vowels, piece, 0)) return start + _mm_cmpistri(vowels, piece, 0);
    if (_mm_cmpistrz(vowels, piece, 0)) return -1;
  }
}

WITH("sse4.1") static int overlap(__m128i a, __m128i b) {
  if (_mm_testz_si128(a, b)) return 0;
  return _mm_testc_si128(a, b) ? 20 : 10 + _mm_testnzc_si128(a, b);
}

/* One value is the old lanes, the mask and the index, which need three registers. */
WITH("avx2") static int gather_by_itself(const int *middle, const __m128i *all) {
  return _mm_extract_epi32(_mm_mask_i32gather_epi32(*all, middle, *all, *all, 4), 2) * 100 +
         _mm_extract_epi32(_mm_mask_i32gather_epi32(*all, middle, *all, *all, 4), 1);
}

WITH("avx2") static int outlives_clearing(const __m256i *lanes) {
  __m256i doubled = _mm256_add_epi32(*lanes, *lanes);
  _mm256_zeroupper();
  __m256i squared = _mm256_madd_epi16(doubled, doubled);
  _mm256_zeroall();
  return _mm256_extract_epi32(squared, 7);
}

WITH("rdrnd") static int random_differs(void) {
  unsigned first, second;
  unsigned short half;
  while (!_rdrand32_step(&first) || !_rdrand16_step(&half)) {}
  for (int tries = 0; tries < 100; tries++)
    if (_rdrand32_step(&second) && second != first) return 1;
  return 0;
}

WITH("xsave") static void saved_state(void) {
  static _Alignas(64) unsigned char area[1024];
  unsigned control = _mm_getcsr(), saved;
  CHECK((_xgetbv(0) & 7) == 7);
  _xsave(area, 3);
  memcpy(&saved, area + 24, sizeof saved);
  _mm_setcsr(control | _MM_ROUND_UP);
  _xrstor(area, 3);
  CHECK(saved == control && _mm_getcsr() == control);
}

/* A program may not run these, or not on every processor. */
WITH("xsave,rdpid") unsigned long long only_compiled(int number) {
  _xsetbv(number, _xgetbv(number) | 4);
  return __rdpmc(number) + _rdpid_u32();
}

int main(void) {
  rounding(_mm_setr_ps(2.5f, -1.5f, 0, 0), _mm_set1_pd(1 + 1e-12));
  carries();
  static const char late[48] = "rhythms, crwths & cwms are", never[48] = "rhythms, crwths & cwms";
  CHECK(first_vowel(late) == 23 && first_vowel(never) == -1);
  __m128i three = _mm_set1_epi8(3);
  CHECK(overlap(three, _mm_set1_epi8(4)) == 0 && overlap(three, _mm_set1_epi8(1)) == 20);
  CHECK(overlap(three, _mm_set1_epi8(6)) == 11);
  int numbers[] = {5, 6, 7, 8};
  __m128i all = _mm_setr_epi32(-1, 1, -2, 0);
  CHECK(gather_by_itself(numbers + 2, &all) == 501);
  static const _Alignas(32) int lanes[8] = {[7] = 21};
  CHECK(outlives_clearing((const __m256i *)lanes) == 42 * 42);
  CHECK(random_differs());
  saved_state();
  unsigned processor;
  unsigned long long before = __rdtsc(), after = __rdtscp(&processor);
  CHECK(after - before < 1ULL << 40);
  puts("done");
}
