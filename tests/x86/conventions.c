/* Compiled twice, once with CALLEE defined, so that two compilers must agree. On x86-64 the attributes mean nothing. */
#include "check.h"
#include <complex.h>

#ifdef __i386__
#define AS(convention) __attribute__((convention))
#else
#define AS(convention)
#endif

struct triple { int a, b, c; };
struct large { char bytes[1001]; };
typedef int vector __attribute__((vector_size(16)));

#ifdef CALLEE
#define BODY(...) { __VA_ARGS__; }
#else
#define BODY(...) ;
#endif

AS(stdcall) int pops(int a, long long b, char c) BODY(return a + b + c)
AS(stdcall) struct triple pops_result(int a, double b) BODY(return (struct triple){a, b, 3})
struct triple hidden(int a) BODY(return (struct triple){a, a + 1, a + 2})
AS(fastcall) long long fast(char a, int b, int c, long long d) BODY(return a + 10 * b + 100 * c + d)
AS(fastcall) struct triple fast_result(int a, int b) BODY(return (struct triple){a, b, 9})
AS(thiscall) int member(const int *self, int a) BODY(return *self - a)
AS(regparm(3)) long long three(int a, long long b, int c) BODY(return a + b - c)
AS(regparm(2)) struct triple two(int a, float b, int c) BODY(return (struct triple){a, b, c})
float single(float a, long double b, double c) BODY(return a + b + c)
long double extended(int a, long double b, int c, long double d) BODY(return a * b + c * d)
long double complex both(long double a, long double b) BODY(return __builtin_complex(a, b))
_Float16 half(_Float16 a, int b, _Float16 c) BODY(return a * b + c)
__float128 quad(int a, __float128 b, int c) BODY(return a + b * c)
vector vectors(vector a, int b, vector c, vector d, vector e) BODY(return a + b + c * d - e)
int ends(int a, struct large b, int c) BODY(return a + b.bytes[0] + b.bytes[1000] + c)

#ifndef CALLEE
int main(void) {
  struct large large = {{4}};
  large.bytes[1000] = 50;
  /* A stack that is left unbalanced shows after some turns. */
  for (int turn = 0; turn < 12; turn++) {
    CHECK(pops(1, 20, 3) == 24);
    CHECK(pops_result(1, 2.5).b == 2);
    CHECK(hidden(turn).c == turn + 2);
    CHECK(fast(-1, 2, 3, 1LL << 40) == 319 + (1LL << 40));
    CHECK(fast_result(4, 5).b == 5);
    CHECK(member(&turn, 2) == turn - 2);
    CHECK(three(1, 1LL << 33, 3) == (1LL << 33) - 2);
    CHECK(two(1, 2, 3).c == 3);
    single(1, 2, 3);
    both(1, 2);
    CHECK(single(0.5f, 0.25L, 0.125) == 0.875f);
    CHECK(extended(2, 1 + 0x1p-62L, 3, 2) == 8 + 0x1p-61L);
    CHECK(creall(both(1, 2)) == 1 && cimagl(both(1, 2)) == 2);
    CHECK(half(1.5, 2, 0.25) == 3.25f);
    CHECK(quad(1, 0x1p-100Q, 2) - 1 == 0x1p-99Q);
    vector ones = {1, 1, 1, 1}, steps = {1, 2, 3, 4};
    CHECK(vectors(ones, 2, steps, steps, steps)[3] == 15);
    CHECK(ends(1, large, 100) == 155);
  }
  puts("done");
}
#endif
