// Makes the kinds of constant, global, instruction and debug node that other inputs lack. It is only compiled.

typedef float Floats __attribute__((vector_size(16)));
extern "C" int outside(int, ...);

struct Base {
    virtual int first();
    virtual void second() = 0;
    int bits : 3;
    static const int negative = -4;
    static constexpr double fraction = 1.5;
};

struct Derived : virtual Base {
    int first() override;
    void second() override;
    long double extended = 1.1L;
    __float128 quadruple = 2.5Q;
};

namespace outer {
inline namespace inner {
template <class T, int N, bool B, class... Rest> struct Arrays {
    T some[N];
    T none[0];
};
}
}
using namespace outer;
using outer::Arrays;

enum class Wide : __int128 { Least = -1, Large = (__int128)1 << 100 } wide;
enum Unsigned : unsigned long { Most = ~0ul } most;
Arrays<int, 3, true, char> arrays;
int Base::*member;
decltype(nullptr) nothing;
thread_local int counter = 3;
Floats floats = {1, 2, 3, 4};
long double extended = 3.3L;
__int128 negative = -5;

extern "C" int target() { return 1; }
int other_name() __attribute__((alias("target")));
extern "C" void *resolve() { return (void *)target; }
int chosen() __attribute__((ifunc("resolve")));
__attribute__((constructor(200), used, section(".text.early"))) static void start() { counter++; }

int Derived::first() {
    try {
        outside(1, 2.0, floats[1]);
    } catch (int number) {
        return number;
    } catch (...) {
        throw;
    }
    return bits;
}

void Derived::second() {
    int old = __atomic_fetch_add(&counter, 1, __ATOMIC_SEQ_CST);
    __atomic_compare_exchange_n(&counter, &old, 2, true, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

int jumps(int selector, int count) {
    static void *labels[] = {&&add, &&check};
    int numbers[count];
    switch (selector) {
    case 1:
    case -7:
        numbers[0] = outside(3, numbers);
        break;
    case 9:
        goto *labels[count & 1];
    }
add:
    selector += numbers[0];
check:
    if (__builtin_expect(selector > 3, 0))
        __builtin_trap();
    return selector;
}

Floats shuffle(Floats given) { return __builtin_shufflevector(given, floats, 1, 4, 2, 7) * 2.0f; }
