/* Inline assembly with an alternative for each syntax. */
#include "check.h"

APART static int add_to(int *total, int amount) {
  int doubled;
  __asm__("add{l} {%2, %0|%0, %2}\n\tlea{l} {(%2,%2), %1|%1, [%2 + %2]}" : "+m"(*total), "=r"(doubled) : "r"(amount));
  __asm__("sub{l} {%1, %0|%0, %1}" : "+r"(doubled) : "i"(-3));
  return doubled;
}

int main(void) {
  int total = 5;
  CHECK(add_to(&total, 10) == 23 && total == 15);
  puts("done");
}
