/* Checks counts of leading and trailing zeros where a conversion to a float would round, and that they raise nothing. */
#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#define CHECK(c) do { if (!(c)) { printf("FAIL line %d at %d\n", __LINE__, n); bad = 1; } } while (0)
static volatile uint64_t ones = -1;

int main(void) {
  int bad = 0, n;
  feclearexcept(FE_ALL_EXCEPT);
  for (n = 0; n < 64; n++) {
    CHECK(__builtin_clzll(ones >> n) == n && __builtin_ctzll(ones << n) == n);
    CHECK(__builtin_clzg(ones >> n >> 1, 64) == n + 1 && __builtin_ctzg(ones << n << 1, 64) == n + 1);
    CHECK(__builtin_clzg((uint32_t)(ones >> n), 32) == (n > 32 ? n - 32 : 0));
    CHECK(__builtin_ctzg((uint32_t)(ones << n), 32) == (n < 32 ? n : 32));
    CHECK(__builtin_clzg((uint8_t)(ones >> n), 8) == (n > 56 ? n - 56 : 0));
  }
  CHECK(!fetestexcept(FE_ALL_EXCEPT));
  puts(bad ? "bad" : "ok");
  return bad;
}
