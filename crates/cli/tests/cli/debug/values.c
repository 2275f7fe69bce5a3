/* A program for comparing what a debugger shows at each line. Every variable has a value from its declaration on, no
 * variable that is shown holds an address, and each assignment has a line of its own. */
#include <stdio.h>

#define APART __attribute__((noinline))

struct point {
    int x;
    short y;
    unsigned char tag;
    long long far;
};

volatile int source = 7;
volatile int sink;

APART void touch(int *at) {
    *at += source;
}

static int square(int side) {
    int area = side * side;
    sink = area;
    return area;
}

static int sum_of_squares(int a, int b) {
    int first = square(a);
    int second = square(b + 1);
    return first + second;
}

APART int branches(int n) {
    int kind = 1;
    int unused = n * 3 + 1;
    if (n > 2)
        kind = 2;
    sink = kind;
    int chosen = 10;
    if (n & 1) {
        chosen = n + 20;
    } else {
        chosen = 30;
    }
    sink = n;
    int forgotten = 4;
    if (n == 3)
        forgotten = 5;
    sink = chosen;
    switch (n) {
    case 0:
        kind = 17;
        break;
    case 1:
        kind = 4;
        break;
    case 2:
        kind = 99;
        break;
    case 3:
        kind = 23;
        break;
    default:
        kind = 8;
    }
    sink = kind;
    _Bool odd = n & 1;
    signed char small = (signed char)(n * 100);
    sink = small;
    return kind + odd;
}

APART int loops(int n) {
    int table[6] = {3, 1, 4, 1, 5, 9};
    int total = 0;
    int limit = 6;
    int i = 0;
    while (i < n) {
        int doubled = i * 2;
        total += table[i] + doubled;
        sink = total;
        i++;
    }
    int k = 0;
    while (k < 3) {
        total = total * 3 + source;
        k++;
    }
    int previous = 0;
    int current = 1;
    do {
        int next = previous + current;
        previous = current;
        current = next;
        sink = current;
    } while (current < n * 3);
    return total + previous + limit;
}

APART int pressure(int seed, int p1, int p2, int p3, int p4, int p5, int p6, int p7, int p8, long long wide) {
    int a = source + 1;
    int b = source * 2;
    int c = source ^ seed;
    int d = source - p1;
    int e = source + p2;
    int f = source * p3;
    int g = source + p4;
    int h = source - p5;
    double scale = source * 0.5;
    float ratio = source / 4.0f;
    int escaped = 1;
    escaped = seed;
    touch(&escaped);
    wide = wide * source;
    int round = 0;
    while (round < seed) {
        int held = a;
        a = b;
        b = c;
        c = held;
        touch(&escaped);
        scale = scale * ratio;
        round++;
    }
    sink = a + b + c + d + e + f + g + h + p6 + p7 + p8;
    return (int)scale + escaped + (int)(wide >> 33);
}

APART int records(int n) {
    struct point here = {n, 2, 3, 1LL << 40};
    sink = here.x;
    here.y = (short)(here.x + source);
    here.far += source;
    sink = here.y;
    struct point there = here;
    there.tag = 200;
    sink = there.tag;
    int pair[2] = {0, 0};
    pair[0] = 5;
    pair[1] = 6;
    touch(&pair[n & 1]);
    return there.y + (int)(there.far >> 20) + pair[0];
}

APART int threaded(int n) {
    int found = 0;
    int where = -1;
    if (n > source) {
        found = 1;
        where = n;
        sink = 1;
    }
    int mark = where + 1;
    if (found) {
        sink = mark;
        where = 3;
    }
    sink = where;
    return where;
}

APART int overwritten(int param, int rounds) {
    sink = 0;
    param = source;
    touch(&param);
    int pair[2] = {1, 2};
    touch(&pair[rounds & 1]);
    int i = 0;
    while (i < rounds) {
        pair[0] = pair[0] * 3 + i;
        sink = i;
        i++;
    }
    touch(pair);
    return param + pair[0];
}

int main(void) {
    int result = 0;
    int step = 0;
    while (step < 5) {
        result += branches(step);
        step++;
    }
    result += loops(source - 2);
    result += pressure(source - 5, 1, 2, 3, 4, 5, 6, 7, source, 1LL << 35);
    result += records(source);
    result += threaded(source + 1);
    result += threaded(source - 1);
    result += overwritten(41, source - 4);
    result += sum_of_squares(source, result & 7);
    printf("%d\n", result);
    return 0;
}
