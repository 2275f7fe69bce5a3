// Every kind of indirect branch, and an unwinding through frames that are built on only some paths.
#include <csetjmp>
#include <cstdio>

#define APART __attribute__((noinline))

static volatile int input = 4;
static std::jmp_buf state;

static int twice(int x) { return 2 * x; }
static int (*volatile pointer)(int) = twice;

APART static int by_switch(int x) {
    switch (x) {
    case 0: return input + 3;
    case 1: return input * 5;
    case 2: return input ^ 9;
    case 3: return input << x;
    case 4: return pointer(x) + 11;
    case 5: return input - 2;
    default: return 0;
    }
}

APART static int by_goto(const char *code) {
    static void *const handlers[] = {&&stop, &&add, &&triple};
    int total = 0;
    goto *handlers[*code++];
add:
    total += 1;
    goto *handlers[*code++];
triple:
    total *= 3;
    goto *handlers[*code++];
stop:
    return total;
}

struct Guard {
    ~Guard() { puts("left"); }
};

APART static int descend(int depth) {
    if (depth > 90) return depth;
    if (depth == 2) throw 5;
    Guard guard;
    return descend(depth + 1) + 1;
}

APART static void jump() { std::longjmp(state, input); }

extern "C" int run() {
    printf("call %d\n", pointer(input));
    int sum = 0;
    for (int x = 0; x < input + 2; x++) sum += by_switch(x);
    printf("case %d\n", sum - 30);
    printf("goto %d\n", by_goto(input ? "\1\2" : ""));
    try {
        descend(input - 4);
    } catch (int thrown) {
        printf("caught %d\n", thrown);
    }
    if (setjmp(state) == 0) jump();
    printf("jumped %d\n", input);
    return 0;
}

// An address just after a mark.
extern "C" void *pick() { return reinterpret_cast<char *>(pointer) + 4; }
