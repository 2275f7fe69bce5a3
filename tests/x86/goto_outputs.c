/* Outputs of `asm goto` that need code after the statement. That code must run on every way out. */
#include "check.h"

APART static int in_flag(int a) {
  int zero;
  __asm__ goto("testl %1, %1; js %l[negative]; jz %l[none]" : "=@ccz"(zero) : "r"(a) : : negative, none);
  return zero + 10;
negative:
  return zero + 20;
none:
  return zero + 30;
}

APART static float in_other_class(float a, int leave) {
  float same;
  __asm__ goto("movl %1, %0; testl %2, %2; jnz %l[out]" : "=&r"(same) : "r"(a), "r"(leave) : "cc" : out);
  return same + 1;
out:
  return same + 2;
}

APART static int stored(int *to, int leave) {
  __asm__ goto("movl $7, %0; testl %1, %1; jnz %l[out]" : "=&rm"(*to) : "r"(leave) : "cc" : out);
  return 10;
out:
  return 20;
}

APART static long double on_x87(int leave) {
  long double one;
  __asm__ goto("fld1; testl %1, %1; jnz %l[out]" : "=t"(one) : "r"(leave) : "cc" : out);
  return one + 10;
out:
  return one + 20;
}

/* Nine values that stayed on the x87 stack would overflow it. */
APART static long double left_on_x87(long double a) {
  for (int trip = 0; trip < 9; trip++) {
    __asm__ goto("jmp %l[next]" : : "t"(a) : : next);
    return 0;
  next:
    a += 1;
  }
  return a;
}

APART static int twice(int a) { return 2 * a; }

/* The ways out meet again, in a loop, after calls, and before another loop that uses the output. */
APART static int joined(int count) {
  int sum = 0, below = 0;
  for (int trip = 0; trip < count; trip++) {
    sum += below;
    __asm__ goto("cmpl $2, %1; jb %l[low]; je %l[join]" : "=@ccb"(below) : "r"(trip) : : low, join);
    sum = twice(sum);
    goto join;
  low:
    sum += twice(50);
  join:
    for (int inner = 0; inner <= trip; inner++) sum += twice(below) + 1;
  }
  return sum;
}

/* Only one way out needs a frame, but a prologue there would change the flags. */
APART static int before_frame(int a) {
  int zero;
  __asm__ goto("testl %1, %1; jz %l[none]" : "=@ccz"(zero) : "r"(a) : : none);
  return zero;
none:;
  volatile int cells[100];
  cells[a] = zero;
  return cells[0] + 10;
}

int main(void) {
  CHECK(in_flag(1) == 10 && in_flag(-1) == 20 && in_flag(0) == 31);
  CHECK(in_other_class(5, 0) == 6 && in_other_class(5, 1) == 7);
  for (int leave = 0; leave < 2; leave++) {
    int cell = 0;
    CHECK(stored(&cell, leave) == 10 + 10 * leave && cell == 7);
    CHECK(on_x87(leave) == 11 + 10 * leave);
  }
  CHECK(left_on_x87(1) == 10);
  CHECK(joined(4) == 432);
  volatile int none = 0;
  CHECK(before_frame(none) == 11 && before_frame(none + 1) == 0);
  puts("done");
}
