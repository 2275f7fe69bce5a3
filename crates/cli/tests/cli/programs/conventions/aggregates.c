#define CC __attribute__((ms_abi))
struct Three { char c[3]; };
struct One { float a; };
struct Floats { float a, b; };
struct Pair { long a, b; };
int printf(const char *, ...);
CC struct Floats ours(struct Three, struct Floats, float, struct Pair, struct One);

CC struct Three theirs(struct Floats floats, struct Pair pair) {
    printf("%g %ld ", floats.b, pair.b);
    return (struct Three){{21, 22, 23}};
}

int main(void) {
    struct Three three = {{1, 2, 3}};
    struct Floats result = ours(three, (struct Floats){9, 8}, 2, (struct Pair){6, 7}, (struct One){2.5});
    printf("%g %g %d\n", result.a, result.b, three.c[0]);
}
