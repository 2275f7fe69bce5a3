// The helpers that llc calls and that libgcc may lack. Only llc's build is linked with them.
#include <math.h>
#include <stdint.h>

#ifdef __riscv
// A half travels as the low bits of a float.
typedef union { uint32_t bits; float value; } Carrier;

static float narrow(long double wide) {
    long double size = fabsl(wide);
    uint32_t bits = isnan(wide) ? 0x7e00 : 0x7c00;
    if (size < 0x1p16) {
        int exponent = size < 0x1p-14 ? -14 : ilogbl(size);
        bits = ((exponent + 14) << 10) + (uint32_t)nearbyintl(ldexpl(size, 10 - exponent));
    }
    return (Carrier){0xffff0000 | !!signbit(wide) << 15 | bits}.value;
}

float __truncsfhf2(float wide) { return narrow(wide); }
float __truncdfhf2(double wide) { return narrow(wide); }
float __trunctfhf2(long double wide) { return narrow(wide); }

float __extendhfsf2(float half) {
    uint32_t bits = (Carrier){.value = half}.bits;
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 0 ? ldexpf(fraction, -24) : ldexpf(1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction ? NAN : INFINITY;
    return copysignf(size, bits & 0x8000 ? -1 : 1);
}
#endif

#ifdef __i386__
typedef unsigned __int128 Unsigned;
typedef __int128 Signed;

// llc divides integers of more than 128 bits without a helper.
#define DIVIDE(name, Type, operator) \
    Type name(Type a, Type b) { return (_BitInt(129))a operator (_BitInt(129))b; }
DIVIDE(__divti3, Signed, /)
DIVIDE(__modti3, Signed, %)
DIVIDE(__udivti3, Unsigned, /)
DIVIDE(__umodti3, Unsigned, %)

static Unsigned to_integer(__float128 size) {
    uint64_t high = size * 0x1p-64;
    return (Unsigned)high << 64 | (uint64_t)(size - (__float128)high * 0x1p64);
}

// Rounds once. For a narrower format it is exact instead, with one bit that stands for the last sixteen.
static __float128 to_float(Unsigned size, int is_narrower) {
    if (is_narrower && size >> 112) size = size >> 16 << 16 | (size & 0xffff ? 0x8000 : 0);
    return (__float128)(uint64_t)(size >> 64) * 0x1p64 + (uint64_t)size;
}

#define CONVERT(mode, Float, is_narrower) \
    Unsigned __fixuns##mode##ti(Float x) { return to_integer(x); } \
    Signed __fix##mode##ti(Float x) { return x < 0 ? -to_integer(-x) : to_integer(x); } \
    Float __floatunti##mode(Unsigned x) { return to_float(x, is_narrower); } \
    Float __floatti##mode(Signed x) { return x < 0 ? -to_float(-(Unsigned)x, is_narrower) : to_float(x, is_narrower); }
CONVERT(hf, _Float16, 1)
CONVERT(sf, float, 1)
CONVERT(df, double, 1)
CONVERT(xf, long double, 1)
CONVERT(tf, __float128, 0)
#endif
