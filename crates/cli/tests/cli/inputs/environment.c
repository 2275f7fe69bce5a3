// Each check prints its line if it fails.
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

#pragma STDC FENV_ACCESS ON

#ifdef __SIZEOF_INT128__
typedef __int128 widest;
#else
typedef long long widest;
#endif

static int count;
#define CHECK(holds) (count++, (holds) || printf("line %d: %s\n", __LINE__, #holds))
#define IN(mode, value) (fesetround(mode), (value))
#define RAISES(flags, value) CHECK((feclearexcept(FE_ALL_EXCEPT), (void)(value), fetestexcept(FE_ALL_EXCEPT) == (flags)))

// All operands are constants, which an optimiser would like to fold.
#define TEST(T, suffix)                                                                                  \
    static void test_##suffix(void) {                                                                    \
        T one = 1, three = 3, zero = 0, nan = NAN, half = 0.5, large = 0x1p63;                           \
        unsigned long long none = 0, all = -1;                                                           \
        unsigned small_none = 0;                                                                         \
        T down = IN(FE_DOWNWARD, one / three), up = IN(FE_UPWARD, one / three);                          \
        CHECK(down < up);                                                                                \
        CHECK(IN(FE_TOWARDZERO, -one / three) == -down);                                                 \
        down = IN(FE_DOWNWARD, sqrt##suffix(three)), up = IN(FE_UPWARD, sqrt##suffix(three));            \
        CHECK(down < up);                                                                                \
        CHECK(signbit(IN(FE_DOWNWARD, one - one)));                                                      \
        CHECK(!signbit(IN(FE_DOWNWARD, (T)none)));                                                       \
        CHECK(!signbit(IN(FE_DOWNWARD, (T)small_none)));                                                 \
        CHECK(!signbit(IN(FE_DOWNWARD, (T)(widest)none)));                                               \
        CHECK(IN(FE_DOWNWARD, (T)all) < 2 * large);                                                      \
        CHECK(IN(FE_UPWARD, rint##suffix(half)) == 1);                                                   \
        CHECK(IN(FE_DOWNWARD, lrint##suffix(-half)) == -1);                                              \
        CHECK(IN(FE_UPWARD, (int)(one + half)) == 1);                                                    \
        CHECK(fegetround() == FE_UPWARD);                                                                \
        fesetround(FE_TONEAREST);                                                                        \
        RAISES(0, one + three);                                                                          \
        RAISES(FE_INEXACT, one / three);                                                                 \
        RAISES(FE_DIVBYZERO, one / zero);                                                                \
        RAISES(FE_INVALID, zero / zero);                                                                 \
        RAISES(FE_INVALID, nan < one);                                                                   \
        RAISES(FE_INVALID, one >= nan);                                                                  \
        RAISES(0, nan == one);                                                                           \
        RAISES(0, isless(nan, one));                                                                     \
        RAISES(0, isgreaterequal(one, nan));                                                             \
        RAISES(0, isnan(nan));                                                                           \
        RAISES(0, fmin##suffix(nan, one));                                                               \
        RAISES(0, (unsigned long)three);                                                                 \
        RAISES(0, (unsigned)three);                                                                      \
        RAISES(0, (unsigned long long)large);                                                            \
        RAISES(0, (long long)-three);                                                                    \
        CHECK((long long)(-three - half) == -3 && (unsigned long long)(one + half) == 1);                \
        CHECK((unsigned long long)large == 1ull << 63);                                                  \
        CHECK((unsigned long)three == 3);                                                                \
        CHECK(nan != nan && !(nan < one) && one < three && !(three <= one) && isunordered(one, nan));    \
        CHECK(floor##suffix(-half) == -1 && one * three + half == 3.5);                                  \
        feclearexcept(FE_ALL_EXCEPT);                                                                    \
        for (int turn = 0; turn < 9; turn++)                                                             \
            if (turn > count) up = one / zero;                                                           \
        CHECK(!fetestexcept(FE_ALL_EXCEPT));                                                             \
    }

TEST(float, f)
TEST(double, )
TEST(long double, l)

int main(void) {
    static const int modes[] = {FE_TOWARDZERO, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
    test_f(), test_(), test_l();
    for (int mode = 0; mode < 4; mode++) {
        CHECK(IN(modes[mode], FLT_ROUNDS) == mode);
        CHECK(fegetround() == modes[mode]);
#ifndef __riscv
        fesetround(modes[3 - mode]);
        __builtin_set_flt_rounds(mode);
#endif
        CHECK(fegetround() == modes[mode]);
        double tiny = 0x1p-60, one = 1;
        CHECK((one + tiny > one) == (mode == 2) && (-one - tiny < -one) == (mode == 3));
    }
    double precise = 1 + 0x1p-40;
    CHECK(IN(FE_UPWARD, (float)precise) > 1);
    CHECK(IN(FE_TONEAREST, (float)precise) == 1);
    printf("checked %d\n", count);
}
