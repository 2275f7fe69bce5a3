// Vectors of 256 bits in each calling convention. One compiler builds the CALLEES, and another the CALLERS.
#include <stdarg.h>

typedef float wide __attribute__((vector_size(32)));
typedef float narrow __attribute__((vector_size(16)));
typedef double three __attribute__((ext_vector_type(3)));
typedef struct { wide v; } wrapped;
typedef struct { _Alignas(64) int n; } aligned;
#ifdef __x86_64__
#define WINDOWS __attribute__((ms_abi))
#define KEEPS_MOST __attribute__((preserve_most))
#else
#define WINDOWS
#define KEEPS_MOST
#endif

wide mixed(int n, wide a, narrow b, double c, wide d);
wide many(wide a, wide b, wide c, wide d, wide e, wide f, wide g, wide h, float i, wide j);
wide listed(wide first, int count, ...);
wrapped in_struct(wrapped a, wide b);
three padded(three a, three b);
int misalignment(int n, aligned a);
WINDOWS wide on_windows(wide a, wide b);
KEEPS_MOST wide keeping(wide a);

#ifdef CALLEES
wide mixed(int n, wide a, narrow b, double c, wide d) { return a * (float)n + b[3] + (float)c * d; }
wide many(wide a, wide b, wide c, wide d, wide e, wide f, wide g, wide h, float i, wide j) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + i * j;
}
wide listed(wide first, int count, ...) {
  va_list list;
  va_start(list, count);
  while (count--) {
    float factor = va_arg(list, double);
    first += factor * va_arg(list, wide);
  }
  va_end(list);
  return first;
}
wrapped in_struct(wrapped a, wide b) { return (wrapped){a.v - b}; }
three padded(three a, three b) { return a - b.zxy; }
int misalignment(int n, aligned a) {
  aligned *volatile at = &a;
  return (unsigned long)at % 64 + at->n - n;
}
WINDOWS wide on_windows(wide a, wide b) { return a - mixed(1, b, (narrow){0}, 0, a); }
KEEPS_MOST wide keeping(wide a) { return mixed(2, a, (narrow){0}, 0, a); }
#else
#include "check.h"

static volatile int extent = 3;

static int same(wide a, wide b) { return !__builtin_memcmp(&a, &b, sizeof a); }

int main(void) {
  wide x = (wide){1, 2, 3, 4, 5, 6, 7, 8} * (float)extent, y = x * x;
  CHECK(same(mixed(3, x, (narrow){0, 0, 0, 5}, 2, y), 3 * x + 5 + 2 * y));
  CHECK(same(many(x, y, x, y, x, y, x, y, 3, y), 16 * x + 23 * y));
  CHECK(same(in_struct((wrapped){y}, x).v, y - x));
  three rest = padded((three){9, 8, 7}, (three){1, 2, 3});
  CHECK(rest.x == 6 && rest.y == 7 && rest.z == 5);
  // These callees keep the lower halves of some registers, and x and y live on.
  CHECK(same(on_windows(y, x), y - x));
  CHECK(same(keeping(y) + x, 2 * y + x));
  // Arguments on the stack stay aligned below an array of any size. Those of clang 22 do not, so its array has one size.
  for (int size = 1; size < 64; size += 16) {
    volatile char room[ROOM];
    room[0] = 1;
    CHECK(same(listed(x, 2, 2.0, y, 3.0, x), 4 * x + 2 * y) && room[0]);
    CHECK(same(many(x, x, x, x, x, x, x, x, 1, y), 36 * x + y));
    CHECK(misalignment(size, (aligned){size}) == 0);
  }
  puts("done");
}
#endif
