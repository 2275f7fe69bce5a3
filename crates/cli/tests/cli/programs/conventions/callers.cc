#include "shared.h"

#define CHECK(condition) if (!(condition)) printf("line %d fails\n", __LINE__)

// Runs a statement while more values are alive than there are registers, and checks each of them afterwards.
#define LOAD(n) long i##n = numbers[n]; Vector v##n = vectors[n];
#define COMPARE(n) wrong += (i##n != n * 1001) + (v##n[0] != n) + (v##n[3] != -n);
#define UNDER_PRESSURE(statement) []() __attribute__((noinline)) { \
        EACH(LOAD) statement; int wrong = 0; EACH(COMPARE) CHECK(wrong == 0); \
    }()

static long passes_list(int count, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, count);
    return reads_usual_list(&list) * 10 + __builtin_va_arg(list, long);
}

int main() {
#define FILL(n) numbers[n] = n * 1001; vectors[n] = Vector{n, 1, 2, -n};
    EACH(FILL)

#define ARGUMENT(n) , n + 2
#define FOLD(n) expected = expected * 3 + n + 2;
    long expected = 1;
    EACH(FOLD)
    CHECK(many(1 EACH(ARGUMENT)) == expected);
    CHECK(mixed(1, 2, 3, 4, 5, 6, true, 8, 9) == 123456189);
    CHECK(extended(3, 0.5L) == 1.5L);
    CHECK(vector(Vector{1, 2, 3, 4}, 2, Short{7, 8}, Vector{0, 0, 0, 5}, Vector{0, 0, 0, 2})[3] == 43);
    CHECK(short_vector(Short{7, 8})[1] == 16);
    Floats floats = small_structs({{1, 2, 3}}, {4, 5}, {6, 0.5});
    CHECK(floats.a == 8 && floats.b == 7);
#ifndef IS_preserve_none
    Large large = {{1, 2, 3, 4, 5}};
    CHECK(large_argument(10, large) == 15 && *(volatile long *)large.a == 1);
#endif
#if !defined IS_preserve_none || defined __aarch64__
    CHECK(variadic(1, 0) == 1);
    CHECK(variadic(1, 5, 2.0, 3, 4.0, 5, 6.0, 7, 8.0, 9, 1.0, 2) == 12345678912);
#endif
    CHECK(passes_list(2, 4L, 5L) == 44);

    UNDER_PRESSURE(CHECK(wide(1, __int128(5) << 64) == (__int128(5) << 64) + 1));
    UNDER_PRESSURE(CHECK(large_result(1).a[4] == 6));
    UNDER_PRESSURE(CHECK(busy(4) == 5));
    UNDER_PRESSURE(only_calls());
    UNDER_PRESSURE(CHECK(ends_in_usual_call(1) == 1002));
    UNDER_PRESSURE(CHECK(ends_in_special_call(1) == 2));
    UNDER_PRESSURE(CHECK(with_odd_frame(100) == 7));
    UNDER_PRESSURE(CHECK(catches(3) == 3));
    static void (*volatile through_usual)() = [] { throws(2); };
    UNDER_PRESSURE(try { through_usual(); CHECK(false); } catch (int caught) { CHECK(caught == 2); });
#ifdef BY_CHORDAL
    // clang counts on registers here that the unwinder does not bring back.
    UNDER_PRESSURE(try { throws(2); CHECK(false); } catch (int caught) { CHECK(caught == 2); });
#endif
#ifndef IS_preserve_most
    static Step *next = step;
    UNDER_PRESSURE(CHECK(step(&next, 3000001, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10) == 201));
#endif
    printf("done\n");
}
