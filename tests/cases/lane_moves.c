/* Shuffles of 128-bit vectors: the patterns that have an instruction of their own, near misses, and one of none. */
#include <stdint.h>
#include <stdio.h>
typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef uint16_t Halves __attribute__((vector_size(16)));
typedef float Floats __attribute__((vector_size(16)));
typedef int64_t Longs __attribute__((vector_size(16)));
static int bad;

/* Each lane of the sources holds its own number plus one, so a result spells out its pattern. */
#define SHUFFLE(Type, ...) do { \
    static const int pattern[] = {__VA_ARGS__}; \
    enum { LANES = sizeof pattern / sizeof *pattern }; \
    volatile Type a, b, result; \
    for (int at = 0; at < LANES; at++) a[at] = at + 1, b[at] = LANES + at + 1; \
    result = __builtin_shufflevector(a, b, __VA_ARGS__); \
    for (int at = 0; at < LANES; at++) \
      if (pattern[at] >= 0 && result[at] != pattern[at] + 1) bad = printf("FAIL line %d, lane %d\n", __LINE__, at); \
  } while (0)

int main(void) {
  SHUFFLE(Floats, 6, 6, -1, 6);
  SHUFFLE(Floats, 1, 0, 3, 2);
  SHUFFLE(Floats, 0, 4, 1, 5);
  SHUFFLE(Floats, 6, 2, 7, 3);
  SHUFFLE(Floats, 0, 0, 1, 1);
  SHUFFLE(Floats, 1, 3, 5, 7);
  SHUFFLE(Floats, 0, 4, 2, 6);
  SHUFFLE(Floats, 1, 5, 3, 7);
  SHUFFLE(Floats, 3, 4, 5, 6);
  SHUFFLE(Floats, 7, 4, 5, 6);
  SHUFFLE(Floats, 3, 2, 1, 0);
  SHUFFLE(Floats, 0, 4, 1, 6);
  SHUFFLE(Longs, 1, 0);
  SHUFFLE(Longs, 3, 0);
  SHUFFLE(Longs, 0, 3);
  SHUFFLE(Halves, 0, 2, 4, 6, 8, 10, 12, 14);
  SHUFFLE(Halves, 3, 2, 1, 0, 7, 6, 5, 4);
  SHUFFLE(Halves, -1, 14, 15, 0, 1, -1, 3, 4);
  SHUFFLE(Bytes, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  SHUFFLE(Bytes, 31, 0, 17, 5, 5, -1, 22, 9, 1, 30, 2, 16, 15, 8, 8, 19);
  if (!bad) puts("ok");
  return bad != 0;
}
