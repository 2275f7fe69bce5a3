/* Checks that short vectors keep their bits in calls, even those that would be a signalling NaN in a float. */
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
typedef int Ints __attribute__((vector_size(8)));
typedef short Shorts __attribute__((vector_size(4)));
typedef long long Long __attribute__((vector_size(8)));

NOINLINE Ints ints(int a, int b) { return (Ints){a, b}; }
NOINLINE Shorts shorts(Shorts a, Shorts b) { return (Shorts){a[1], b[0]}; }
NOINLINE Long single(Long a) { return a + 1; }

int main(void) {
  volatile int low = -1000000;
  Ints a = ints(1, low);
  Shorts b = shorts((Shorts){0, low >> 16}, (Shorts){-127, 0});
  printf("%d %d, %d %d, %llx\n", a[0], a[1], b[0], b[1], single((Long){(long long)low * (1ll << 32)})[0]);
  return 0;
}
