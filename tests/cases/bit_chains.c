/* Chains of shifts, masks, extensions and comparisons, which selectors fold into single instructions. Each is computed
   twice: as one expression, and with every step forced through memory. */
#include <stdint.h>
#include <stdio.h>
typedef unsigned _BitInt(8) u8;
typedef _BitInt(8) s8;
typedef unsigned _BitInt(16) u16;
typedef _BitInt(16) s16;
typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;

#define CHAINS(X, S) \
  X(field, S((u32)a >> 5) & 0x7ff) \
  X(high_field, S((u32)S(a >> 29)) & 0xfffff) \
  X(signed_field, S((s32)S((u32)a << 9) >> 20)) \
  X(signed_field_above_32, (u32)S((s32)S((s16)S(a >> 27)) >> 3)) \
  X(raised_field, S(a & 0x3ff) << 40) \
  X(raised_signed, (u64)S((s64)S((s8)a)) << 33) \
  X(narrow_shift, (u32)S((u8)S((u8)a << 3) >> 5)) \
  X(narrow_signed_shift, (u32)S((u16)S((s16)a >> 9))) \
  X(narrow_mask, (u32)S((u8)a & (u8)0xfd) + (u32)b) \
  X(sign_then_mask, (u64)S((s64)(s8)a) & 0xfff0) \
  X(insert, S(a & ~0xff000ull) | S(S(b & 0xff) << 12)) \
  X(insert_low, S((u32)a & ~0x3fu) | S(S((u32)b >> 11) & 0x3f)) \
  X(extended_sum, a + S((u64)S((s64)(s16)b) << 3)) \
  X(complement, S(a & S(~S(b >> 7))) ^ S(~a)) \
  X(widening, a - (u64)S(S((s64)(s32)a) * S((s64)(s32)b))) \
  X(widening_unsigned, b + S(S((u64)(u32)a) * 24)) \
  X(narrow_order, S((s8)a < (s8)b) + 2 * S((u16)a >= (u16)b)) \
  X(neighbour, S((s32)a < 4097) + 2 * S(a > (u64)-4097)) \
  X(both, S((s32)a > -7) & S((u8)b != 31) ? a : ~b) \
  X(either, S(a == 0) | S(S((s64)b <= 32) & S((double)(s32)a < (double)(s32)b)) ? b + 1 : -a) \
  X(close_choices, S((u32)a < (u32)b) ? 41u : 42u) \
  X(wide_order, S((u64)(a < b)) + S((s64)a >= 0 ? (u64)0 : (u64)-1))

#define AT_ONCE(value) (value)
#define STORED(value) ({ volatile __auto_type step = (value); step; })
#define FOLDED(name, chain) __attribute__((noinline)) static u64 name(u64 a, u64 b) { return chain; }
#define STEPWISE(name, chain) static u64 name##_stepwise(u64 a, u64 b) { return chain; }
#define ROW(name, chain) {#name, name, name##_stepwise},
CHAINS(FOLDED, AT_ONCE)
CHAINS(STEPWISE, STORED)
static struct { const char *name; u64 (*folded)(u64, u64), (*stepwise)(u64, u64); } chains[] = {CHAINS(ROW, AT_ONCE)};

int main(void) {
  static const u64 values[] = {0, 1, 31, 32, 0x80, 0x8000, 4096, 4097, 0x80000000, 0x123456789abcdef0, 0xfedcba9876543210,
                               -1, -7, -4096, -4097, 0x5555555555555555, 0xaaaaaaaaaaaaaaaa};
  enum { VALUES = sizeof values / sizeof *values };
  for (unsigned at = 0; at < sizeof chains / sizeof *chains; at++)
    for (int pair = 0; pair < VALUES * VALUES; pair++) {
      u64 a = values[pair / VALUES], b = values[pair % VALUES];
      if (chains[at].folded(a, b) != chains[at].stepwise(a, b)) {
        printf("FAIL %s of values %d and %d\n", chains[at].name, pair / VALUES, pair % VALUES);
        return 1;
      }
    }
  puts("ok");
}
