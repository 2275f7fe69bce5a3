// `__builtin_longjmp` leaves several frames, and lands where `__builtin_setjmp` was called.
#include <stdio.h>

static void *buffer[5];
static int depth;

static void descend(int levels) {
    ++depth;
    if (levels == 0) __builtin_longjmp(buffer, 1);
    descend(levels - 1);
    depth = -1;
}

int main(void) {
    for (volatile int round = 1; round <= 3; ++round) {
        if (__builtin_setjmp(buffer) == 0) descend(round);
        printf("%d %d\n", round, depth);
    }
    return 0;
}
