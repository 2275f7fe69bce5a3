/* Checks that __builtin_constant_p is never true of a variable, and sees through inlining when optimising. */
#include <stdio.h>
static volatile int unknown = 3;
static inline __attribute__((always_inline)) int is_known(int x) { return __builtin_constant_p(x + 1); }
#ifdef __OPTIMIZE__
void never_defined(void);
#define OPTIMISED 1
#else
#define never_defined() ((void)0)
#define OPTIMISED 0
#endif
int main(void) {
  if (is_known(unknown)) never_defined();
  printf("variable %d\n", is_known(unknown));
  printf("argument %d\n", is_known(2) || !OPTIMISED);
  return 0;
}
