#include "shared.h"

volatile long numbers[28];
volatile Vector vectors[28];

// Keeps more values alive than there are registers.
#define LOAD(n) long i##n = numbers[n] + 1; Vector v##n = vectors[n] + 1;
#define STORE(n) numbers[n] = i##n - 1; vectors[n] = v##n - 1;
#define USE_ALL_REGISTERS { EACH(LOAD) EACH(STORE) }

__attribute__((noinline)) void scramble() USE_ALL_REGISTERS

#define FOLD(n) first = first * 3 + p##n;
CC long many(long first EACH(PARAMETER)) { EACH(FOLD) return first; }

CC double mixed(char a, double b, int c, float d, short e, double f, bool g, long h, float i) {
    return (((((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f) * 10 + g) * 10 + h) * 10 + i;
}

CC __int128 wide(int a, __int128 b) { scramble(); return b + a; }
CC long double extended(int a, long double b) { return b * a; }
CC Vector vector(Vector a, int b, Short c, Vector d, Vector e) { return a * float(b + c[1]) + d - e; }
CC Short short_vector(Short a) { return a + a; }
CC Floats small_structs(Three a, Floats b, Pair c) { return {a.c[2] + b.b, float(c.a * c.b) + b.a}; }
CC Large large_result(long a) { scramble(); return {{a, 2, 3, 4, a + 5}}; }

#ifndef IS_preserve_none
CC long large_argument(int a, Large b) { *(volatile long *)b.a = a; return b.a[0] + b.a[4]; }
#endif

#if !defined IS_preserve_none || defined __aarch64__
CC double variadic(double first, int count, ...) {
#ifdef IS_ms_abi
    __builtin_ms_va_list start, list;
    __builtin_ms_va_start(start, count);
    __builtin_ms_va_copy(list, start);
#else
    __builtin_va_list start, list;
    __builtin_va_start(start, count);
    __builtin_va_copy(list, start);
#endif
    while (count--) {
        first = first * 10 + __builtin_va_arg(list, double);
        first = first * 10 + __builtin_va_arg(list, int);
    }
    return first;
}
#endif

// Inlined into a function of Windows' convention, its copy would be one of a pointer.
static long peek(__builtin_va_list *list) {
    __builtin_va_list copy;
    __builtin_va_copy(copy, *list);
    return __builtin_va_arg(copy, long);
}
#ifdef BY_CHORDAL
CC long reads_usual_list(__builtin_va_list *list) { return peek(list); }
#else
CC long reads_usual_list(__builtin_va_list *list) { [[clang::noinline]] return peek(list); }
#endif

static CC long inlined(long n) { scramble(); return n + 1; }
CC long busy(long n) { USE_ALL_REGISTERS return inlined(n); }
CC void only_calls() { scramble(); }

__attribute__((noinline)) static long usual(long n) { scramble(); return n + numbers[1]; }
CC long ends_in_usual_call(long n) { return usual(n); }
long ends_in_special_call(long n) { [[clang::noinline]] return busy(n); }

CC long with_odd_frame(int n) {
    volatile char *bytes = (char *)__builtin_alloca(n);
    bytes[n - 1] = 7;
    scramble();
    return bytes[n - 1];
}

CC void throws(int n) { EACH(LOAD) scramble(); if (n) throw n; EACH(STORE) }

CC int catches(int n) {
    try { [[clang::noinline]] throws(n); } catch (int caught) { return caught; }
    return 0;
}

#ifndef IS_preserve_most
// As an interpreter's handler: the stack would overflow if this were a call.
CC long step(void *next, long left, long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
#ifdef BY_CHORDAL
    if (left == 0) return a * 100 + j;
    [[clang::musttail]] return (*(Step **)next)(next, left - 1, b, c, d, e, f, g, h, i, j, a);
#else
    // clang cannot make that jump on every target.
    long all[] = {a, b, c, d, e, f, g, h, i, j};
    return all[left % 10] * 100 + all[(left + 9) % 10];
#endif
}
#endif
