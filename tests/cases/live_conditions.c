/* Checks conditions that stay live while other code runs: across calls, spills, zeroed registers, stack adjustments and
   the copies on an edge, and with several users or operands that are overwritten meanwhile. */
#include <stdint.h>
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
static volatile uint32_t sink;
NOINLINE static uint32_t opaque(uint32_t x) { return sink = x + (x < 5); }

NOINLINE static uint32_t across_call(uint32_t a, uint32_t b) {
  int less = a < b, same = a == b;
  a = opaque(a - b);
  return (less ? a : 0) + (same ? 0 : b) + less;
}

NOINLINE static uint32_t many_users(int32_t a, int32_t b, double x) {
  int greater = a > b;
  uint32_t v[14];
#define PICK(k) v[k] = greater ? sink + k : 0;
  PICK(0) PICK(1) PICK(2) PICK(3) PICK(4) PICK(5) PICK(6) PICK(7) PICK(8) PICK(9) PICK(10) PICK(11) PICK(12) PICK(13)
  x = greater ? x : 0.0;
  return v[0] ^ v[13] * v[1] ^ v[12] * v[2] ^ v[11] * v[3] ^ v[10] * v[4] ^ v[9] * v[5] ^ v[8] * v[6] ^ v[7] ^ (int)x;
}

NOINLINE static uint32_t carries(uint32_t a, uint32_t b) {
  uint32_t sum, difference;
  int32_t product;
  int first = __builtin_add_overflow(a, b, &sum), second = __builtin_sub_overflow(b, sum, &difference);
  int third = __builtin_mul_overflow((int32_t)a, (int32_t)difference, &product);
  volatile char scratch[(a & 15) + 1];
  scratch[0] = 0;
  if (first) sum = 0;
  return sum + difference + (third ? 0 : product) + first + 2 * second + 4 * third + scratch[0];
}

/* The test reads the values from before the swap, and the exit zeroes one of them. */
NOINLINE static uint64_t on_the_edge(uint64_t a, uint64_t b) {
  for (int turns = 0;; turns++) {
    int done = a <= b || turns > 9;
    uint64_t old = a;
    a = b, b = done ? 0 : old % (b | 1);
    if (done) return a + b + turns;
  }
}

int main(void) {
  static const uint32_t values[] = {0, 1, 4, 77, 0x7fffffff, 0x80000000, 0xfffffffe, 0xffffffff};
  uint32_t sums[4] = {0};
  for (int i = 0; i < 64; i++) {
    uint32_t a = values[i / 8], b = values[i % 8];
    sums[0] = sums[0] * 31 + across_call(a, b);
    sums[1] = sums[1] * 31 + many_users(a, b, i);
    sums[2] = sums[2] * 31 + carries(a, b);
    sums[3] = sums[3] * 31 + on_the_edge((uint64_t)a << 9 | b, (uint64_t)b << 3);
  }
  printf("%u %u %u %u\n", sums[0], sums[1], sums[2], sums[3]);
}
