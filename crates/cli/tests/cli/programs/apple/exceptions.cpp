// Exceptions through frames that save registers, in functions that the linker merges.

extern "C" int printf(const char *, ...);

struct Failure { int code; };
struct Worse : Failure {};
struct Note {
    int number;
    ~Note() { printf("leave %d\n", number); }
};

template <int N> __attribute__((noinline)) double descend(int kind, double kept) {
    Note note{N};
    if constexpr (N > 0) {
        return descend<N - 1>(kind, kept * 2) + kept;
    } else {
        if (kind == 1) throw Worse{{8}};
        if (kind == 2) throw 9;
        return kept;
    }
}

int main() {
    volatile double start = 1.5;
    double total = start;
    for (int kind = 0; kind < 3; kind++) {
        try {
            total += descend<1>(kind, total);
        } catch (Failure &failure) {
            total += failure.code;
        } catch (...) {
            total *= 2;
        }
        printf("%.1f\n", total);
    }
}
