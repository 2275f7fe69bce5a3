// What a compiler likes to do in vector registers, although the source has no float.
#include <stdarg.h>
int printf(const char *, ...);

#define APART __attribute__((noinline))

struct record { long fields[9]; } first = {{1, 2, 3, 4, 5, 6, 7, 8, 9}}, second;
int numbers[100];
_Atomic long long counter = 5;

APART int sum(int count, ...) {
    va_list list;
    va_start(list, count);
    int total = 0;
    while (count--) total += va_arg(list, int);
    return total;
}
APART long by_value(struct record record) { return record.fields[8]; }
APART int bits(unsigned long long x) { return __builtin_popcountll(x); }
APART void move(void) { second = first, first = (struct record){0}; }

int main(void) {
    int total = 0;
    for (int at = 0; at < 100; at++) numbers[at] = at;
    move();
    for (int at = 0; at < 100; at++) total += numbers[at];
    printf("%d %d %d %ld %d\n", sum(3, 1, 2, 3), bits(0xfff00000007), total, by_value(second), (int)(counter += 7));
}
