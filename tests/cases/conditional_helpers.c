/* Checks values that need a library call on some target and are computed alike on paths of which neither comes before
   the other. They are one node to the optimiser, but each path needs its own call. */
#include <stdint.h>
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
static volatile int sink;

NOINLINE static long long both_arms(int which, long double x, double y, uint64_t big) {
  long long total = 0;
  if (which & 1) sink = 1, total += (long long)(x * x + 1) + (long long)__builtin_floor(y) + (long long)(float)big;
  else if (which & 2) sink = 2, total -= (long long)(x * x + 1) * 3;
  for (int turn = 0; turn < which; turn++) sink = 3, total += (long long)__builtin_floor(y) + (x * x < y);
  if (which & 4) total ^= (long long)(float)big;
  return total;
}

int main(void) {
  for (int which = 0; which < 8; which++) printf("%lld\n", both_arms(which, 2.5L + sink, 30.75 * which, 1ull << 40));
}
