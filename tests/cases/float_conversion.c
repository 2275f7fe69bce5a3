/* Checks conversions that go wrong if they round twice, lose the top bit of an unsigned value or change their input,
   and that a folded conversion agrees with one done at run time. */
#include <stdint.h>
#include <stdio.h>
static int checks;
#define CHECK(From, input, To, expected) do { \
    volatile From source = input; \
    From kept = source; \
    To converted = (To)kept; \
    checks++; \
    if (converted != (expected) || (To)(From)(input) != (expected) || kept != source) printf("FAIL line %d\n", __LINE__); \
  } while (0)

int main(void) {
  /* Just above a tie, by a bit that halving, or a stop at double, would lose. */
  CHECK(uint64_t, 0x8000008000000001, float, 0x1.000002p63f);
  CHECK(uint64_t, 0x8000000000000401, double, 0x1.0000000000001p63);
  CHECK(int64_t, 0x4000004000000001, float, 0x1.000002p62f);
  CHECK(int64_t, -0x4000004000000001, float, -0x1.000002p62f);
  CHECK(uint32_t, 0x80000081, float, 0x1.000002p31f);
  /* Ties go to even. */
  CHECK(uint64_t, 0x8000008000000000, float, 0x1p63f);
  CHECK(uint64_t, 0x8000000000000c00, double, 0x1.0000000000002p63);
  CHECK(uint64_t, UINT64_MAX, double, 0x1p64);
  CHECK(uint64_t, UINT64_MAX, long double, 0x1.fffffffffffffffep63L);
  CHECK(int64_t, INT64_MIN + 1, long double, -0x1.fffffffffffffffcp62L);
  CHECK(uint32_t, UINT32_MAX, double, 4294967295.0);
  CHECK(uint8_t, 200, float, 200.0f);
  CHECK(int16_t, -32768, double, -32768.0);
  /* Towards zero, on both sides of the signed range's end. */
  CHECK(double, -0.99, uint64_t, 0);
  CHECK(double, 0x1.fffffffffffffp62, uint64_t, 0x7ffffffffffffc00);
  CHECK(double, 0x1p63, uint64_t, 0x8000000000000000);
  CHECK(float, 0x1.fffffep63f, uint64_t, 0xffffff0000000000);
  CHECK(double, 4294967295.9, uint32_t, UINT32_MAX);
  CHECK(float, 0x1p31f, uint32_t, 0x80000000);
  CHECK(double, -2147483648.9, int32_t, INT32_MIN);
  CHECK(double, -0x1p63, int64_t, INT64_MIN);
  CHECK(double, -4294967296.5, int64_t, -4294967296);
  CHECK(float, 255.9f, uint8_t, 255);
  CHECK(long double, 0x1.fffffffffffffffep63L, uint64_t, UINT64_MAX);
  CHECK(long double, -2.75L, int16_t, -2);
  CHECK(long double, 0x1.000001000000001p0L, float, 0x1.000002p0f);
  printf("%d checks\n", checks);
}
