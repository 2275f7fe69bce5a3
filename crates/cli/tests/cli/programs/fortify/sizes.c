/* What `__builtin_object_size` and its dynamic form give once a wrapper has been inlined. Prints each wrong answer. */
#define _GNU_SOURCE
#include <alloca.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WRAPPER static inline __attribute__((always_inline))
#define APART __attribute__((noinline))
#define UNKNOWN ((size_t)-1)

WRAPPER size_t most(void *p) { return __builtin_object_size(p, 0); }
WRAPPER size_t least(void *p) { return __builtin_object_size(p, 2); }
WRAPPER size_t exact(void *p) { return __builtin_dynamic_object_size(p, 0); }

static int checked;
APART static void compare(int line, const char *what, size_t got, size_t wanted) {
  checked++;
  if (got != wanted) printf("line %d: %s is %zd, not %zd\n", line, what, got, wanted);
}
#define SIZES(pointer, at_least, at_most, exactly) \
  do { \
    void *asked = pointer; \
    compare(__LINE__, "the least", least(asked), at_least); \
    compare(__LINE__, "the most", most(asked), at_most); \
    compare(__LINE__, "the size", exact(asked), exactly); \
  } while (0)
#define FIXED(pointer, size) SIZES(pointer, size, size, size)

struct big { char bytes[100]; };
char global[24];
static int numbers[10];
__attribute__((weak)) char replaceable[16];
extern char other_name[24] __attribute__((alias("global")));
void *volatile hidden = global;

APART __attribute__((alloc_size(2))) void *own(int tag, unsigned size) { return malloc(size + tag); }
APART __attribute__((alloc_size(1, 2))) void *own_array(size_t count, size_t size) { return calloc(count, size); }
void *(*volatile through)(size_t) __attribute__((alloc_size(1))) = malloc;

APART void variables(struct big copy) {
  char local[40];
  FIXED(local, 40);
  FIXED(local + 15, 25);
  FIXED(local + 40, 0);
  FIXED(global + 4, 20);
  FIXED(&numbers[7], 12);
  FIXED(other_name + 1, 23);
  FIXED("text", 5);
#if defined __x86_64__ || defined __i386__
  FIXED(&copy.bytes[10], 90);
#else /* The others pass a plain pointer to the copy. */
  SIZES(&copy.bytes[10], 0, UNKNOWN, UNKNOWN);
#endif
  SIZES(replaceable, 0, UNKNOWN, UNKNOWN);
  SIZES(hidden, 0, UNKNOWN, UNKNOWN);
  SIZES(NULL, 0, UNKNOWN, UNKNOWN);
}

APART struct big result(void) {
  struct big made;
  FIXED(made.bytes + 1, 99);
  FIXED(strcpy(made.bytes + 2, hidden), 98);
  return made;
}

APART void allocations(size_t n) {
  FIXED(malloc(8), 8);
  FIXED((char *)calloc(3, 5) + 2, 13);
  FIXED(realloc(malloc(8), 30), 30);
  FIXED(aligned_alloc(16, 32), 32);
  FIXED(memalign(16, 48), 48);
  FIXED(valloc(10), 10);
  FIXED(reallocarray(NULL, 4, 6), 24);
  FIXED(strdup("seven"), 6);
  FIXED(strndup("seven", 2), 3);
  FIXED(own(0, 9), 9);
  FIXED(own_array(2, 9), 18);
  FIXED(through(11), 11);
  FIXED(alloca(12), 12);
  SIZES(malloc(n), 0, UNKNOWN, n);
  SIZES(calloc(n, 3), 0, UNKNOWN, 3 * n);
  SIZES(own(0, n), 0, UNKNOWN, n);
  SIZES((char *)alloca(n) + 2, 0, UNKNOWN, n - 2);
  void *aligned;
  if (posix_memalign(&aligned, 16, 80) == 0) FIXED(aligned, 80);
  int varying[n];
  SIZES(varying, 0, UNKNOWN, 4 * n);
}

APART void choices(int first, size_t n) {
  char small[10], large[50];
  SIZES(first ? small : large, 10, 50, first ? 10 : 50);
  SIZES((first ? small + 2 : global) + 3, 5, 21, first ? 5 : 21);
  SIZES(first ? malloc(7) : large, 7, 50, first ? 7 : 50);
  SIZES(first ? small : hidden, 0, UNKNOWN, UNKNOWN);
  SIZES(malloc(first ? 3 : 6), 3, 6, first ? 3 : 6);
  SIZES(large + (first ? 10 : 20), 30, 40, first ? 40 : 30);
  SIZES(large + 4 * (first > 0), 46, 50, first ? 46 : 50);
  SIZES(large + n, 0, UNKNOWN, 50 - n);
  SIZES(small + n, 0, UNKNOWN, 0);
  char *walker = large;
  for (size_t at = 0; at < n; at++, walker += 2) SIZES(walker, 0, UNKNOWN, 50 - 2 * at);
}

int main(void) {
  static volatile int yes = 1, no = 0, ten = 10;
  variables((struct big){{0}});
  result();
  allocations(ten);
  choices(yes, ten);
  choices(no, ten);
  printf("%d\n", checked);
}
