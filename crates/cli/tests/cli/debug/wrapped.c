/* A function whose frame only its slow path builds, reached through inlined calls. */
volatile int source = 3;

__attribute__((noinline)) int slow(int x) {
    return x * source;
}

__attribute__((noinline)) int wrapped(int x, int y) {
    if (__builtin_expect(x < 3, 1))
        return 0;
    int first = slow(x);
    return first + slow(y);
}

static inline int inner(int x) {
    return wrapped(x, x + 1) + 1;
}

static inline int outer(int x) {
    return inner(x) * 2;
}

int main(void) {
    return outer(source) != 44;
}
