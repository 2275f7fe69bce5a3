/* Checks a threaded interpreter: more live values than registers across computed gotos, values that change places on
   the way, a label that is also reached directly, and a table of differences between labels. */
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
enum { ADD, ROTATE, MIX, CALL, AGAIN, STOP };
NOINLINE static unsigned scramble(unsigned x) { return x * 2654435761u >> 3; }

#define BODY \
  unsigned a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, j = 10, k = 11, l = 12, m = 13, n = 14, t; \
  unsigned long long wide = 1; \
  double real = 0.5; \
  const unsigned char *next = code; \
  NEXT; \
add: a += b, c += d, e += f, g += h, i += j, k += l, m += n, wide += (unsigned long long)a << 20; NEXT; \
rotate: t = a, a = b, b = c, c = d, d = e, e = f, f = g, g = h, h = i, i = j, j = k, k = l, l = m, m = n, n = t; NEXT; \
mix: b ^= m >> 1, real = real / 2 + (a & 7); if (b & 1) goto rotate; NEXT; \
call: f = scramble(f + k); NEXT; \
again: if (--turns) next = code; NEXT; \
stop: return a ^ b * 3 ^ c * 5 ^ d * 7 ^ e * 9 ^ f * 11 ^ g * 13 ^ (h + i + j + k + l + m + n) ^ wide >> 17 ^ (int)real;

NOINLINE static unsigned by_address(const unsigned char *code, int turns) {
  static const void *const labels[] = {&&add, &&rotate, &&mix, &&call, &&again, &&stop};
#define NEXT goto *labels[*next++]
  BODY
#undef NEXT
}

NOINLINE static unsigned by_difference(const unsigned char *code, int turns) {
#define FROM_ADD(label) (char *)&&label - (char *)&&add
  static const int offsets[] = {0, FROM_ADD(rotate), FROM_ADD(mix), FROM_ADD(call), FROM_ADD(again), FROM_ADD(stop)};
#define NEXT goto *((char *)&&add + offsets[*next++])
  BODY
}

int main(void) {
  static const unsigned char code[] = {ADD, ROTATE, MIX, MIX, CALL, ROTATE, ADD, ADD, MIX, AGAIN, STOP};
  printf("%u %u\n", by_address(code, 50), by_difference(code, 50));
}
