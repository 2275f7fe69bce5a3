/* Every shape of frame, for stepper.c. */
#define KEEP(p) __asm__ volatile("" : : "r"(p) : "memory")
#define SHAPE(name, locals) \
  static double name(long long n) { \
    locals; \
    double a = seed * 2, b = seed * 3, c = seed + 4; \
    long long x = size + n, y = size * n, z = size ^ n; \
    if (n < 0) return 0; \
    double r = callee(n); \
    return r * a + callee(x) * b + c + x * y + z; \
  }
typedef double Quad __attribute__((vector_size(32)));
static volatile double seed = 1.5;
static volatile long long size = 9000;
static volatile Quad quad;

__attribute__((noinline)) static double callee(long long n) { return n + seed; }
static double leaf_with_saves(long long n) {
  __asm__ volatile("xorps %%xmm7, %%xmm7; xorl %%esi, %%esi" : : : "xmm7", "rsi");
  return n;
}
static double ends_with_call(long long n) { return callee(n); }
SHAPE(small, )
SHAPE(medium, char v[900]; KEEP(v))
SHAPE(pages, char v[9000]; KEEP(v))
SHAPE(huge, char v[1100000]; KEEP(v))
SHAPE(dynamic, char v[size]; KEEP(v))
SHAPE(realigned, _Alignas(64) char v[70000]; KEEP(v))
SHAPE(both, _Alignas(64) char v[10]; char w[size]; KEEP(v); KEEP(w))
SHAPE(with_frame_address, KEEP(__builtin_frame_address(0)))
__attribute__((target("avx"))) static double with_upper_halves(long long n) {
  double r = seed * 2;
  r += callee(n);
  quad = quad + quad;
  return r + n;
}

double (*const shapes[])(long long) = {
    leaf_with_saves, ends_with_call, small, medium, pages, huge, dynamic, realigned, both, with_frame_address,
    with_upper_halves, 0};
