/* Checks that required tail calls pass structs whose places are each other's sources, and values that are read from
   them, without using stack. */
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
#define TAIL __attribute__((musttail)) return
typedef struct { long w[5]; } Box;
typedef struct { long w[70]; } Crate;

NOINLINE int show(Box a, Box b) { return printf("%ld %ld\n", a.w[0], b.w[0]); }
NOINLINE int swap(Box a, Box b) { TAIL show(b, a); }

NOINLINE long rotate(int n, Crate a, Crate b, Crate c) {
  if (n == 0) return a.w[69] * 100 + b.w[69] * 10 + c.w[69];
  TAIL rotate(n - 1, b, c, a);
}

typedef struct { long double x; long w[3]; } Mixed;
NOINLINE int list(Mixed a, long double x, Mixed b, long double y) {
  return printf("%d %d %d %d\n", (int)a.x, (int)x, (int)b.x, (int)y);
}
NOINLINE int unpack(Mixed a, long double x, Mixed b, long double y) { TAIL list(b, a.x, (Mixed){y}, b.x); }

int main(void) {
  swap((Box){{1}}, (Box){{2}});
  printf("%ld\n", rotate(100000, (Crate){{[69] = 1}}, (Crate){{[69] = 2}}, (Crate){{[69] = 3}}));
  unpack((Mixed){1}, 2, (Mixed){3}, 4);
  return 0;
}
