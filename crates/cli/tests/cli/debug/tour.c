/* One of each kind of type and of place, for a debugger to show. A comment in capitals names a line for the test. */
enum colour { RED, GREEN = 5, BLUE = -2 };
typedef unsigned short port;

struct shape {
    const char *name;
    enum colour colour;
    unsigned sides : 4;
    int lean : 3;
    port grid[2][3];
    union {
        float area;
        unsigned bits;
    };
    struct shape *next;
    int (*measure)(const struct shape *, ...);
};

static int measure(const struct shape *shape, ...) {
    return shape->sides; /* MEASURE */
}

struct shape first = {"first", GREEN, 3, -1, {{1, 2, 3}, {4, 5, 6}}, {1.5f}, 0, measure};
_Thread_local int calls = 40;

static int inspect(struct shape copy, long double weight, int count) {
    static int visits = 8;
    _Alignas(64) char aligned[4] = "abc";
    int squares[count];
    for (int i = 0; i < count; i++)
        squares[i] = i * i;
    {
        long long count = 1LL << 40;
        visits += copy.measure(&copy); /* INNER */
        calls += count > weight;
    }
    return squares[count - 1] + aligned[0] + visits; /* OUTER */
}

int main(void) {
    struct shape second = first; /* START */
    second.colour = BLUE;
    second.next = &first;
    int result = inspect(second, 2.25L, 3);
    return result != 112;
}
