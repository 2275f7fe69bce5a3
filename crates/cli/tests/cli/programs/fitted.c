/* Loops and expressions that selection reshapes. Every result goes into a checksum. */
#include <stdint.h>
#include <stdio.h>

#define SHAPE __attribute__((noinline)) static
enum { CELLS = 512 };
typedef struct { int32_t a, b, c; } Triple;

static Triple triples[CELLS];
static int32_t cells[CELLS];
static uint8_t bytes[CELLS];
static uint64_t sum;

static void note(uint64_t value) { sum = (sum ^ value) * 1099511628211u + (sum >> 29); }

SHAPE void strided(Triple *to, const int32_t *from, long first, long stride, long count) {
    for (long k = 0; k != count; k++) to[first + k].b += from[k * stride] + to[first + k].c;
}

SHAPE void stencil(int32_t *to, const int32_t *from, int row, int width) {
    for (int k = 1; k < width - 1; k++)
        to[row * width + k] = (from[(row - 1) * width + k] ^ from[row * width + k + 1]) & 0xffff;
}

SHAPE long backwards(const Triple *from, long top, long bottom) {
    long total = 0;
    for (long k = top; k != bottom; k -= 3) total += from[k].a;
    return total;
}

/* The bound is beyond what a pointer could step to, and the loop leaves by its other way. */
SHAPE long search(const Triple *from, unsigned long bound, int32_t wanted) {
    long total = 0;
    for (unsigned long k = 0; k != bound; k++) {
        if (from[k].a == wanted) break;
        total += from[k].c;
    }
    return total;
}

SHAPE uint32_t wrapping(uint8_t first, uint8_t last) {
    uint32_t hash = 1;
    do hash = hash * 33 ^ hash >> 7; while (++first != last);
    return hash;
}

SHAPE void post_decrement(uint8_t *to, unsigned count) {
    while (count-- != 0) *to++ ^= count;
}

SHAPE void carries(uint32_t a, uint32_t b, uint8_t c, uint64_t d) {
    note(a + (b != 0)), note(b - (a == 0)), note(d + (a < b)), note(d - (a >= b)), note(a - (c > 126));
    note(b + (c > 127)), note(d + -(uint64_t)(a > b)), note(a - -(uint32_t)(d <= 5)), note((uint8_t)(c + (d < 77)));
}

SHAPE void fields(uint32_t a, uint64_t d, uint16_t h) {
    note((uint64_t)(a >> 7 & 255) << 4), note((d >> 40 & 0xfff) << 20), note((d >> 58 & 15) << 3), note((a >> 4 & 0xff) << 4);
    note((uint64_t)(uint8_t)(a >> 28) << 5), note((d >> 9 & 0xffffff) << 9), note((uint16_t)((h >> 5 & 7) << 2));
    note((int64_t)(d << 32) >> 32), note((int64_t)(d << 48) >> 48), note((int32_t)(a << 24) >> 24);
}

SHAPE int differences(const uint8_t *middle, uint8_t a, uint8_t b, long back) {
    return middle[a - b] + middle[b - 200] * 3 + *(middle - back);
}

int main(void) {
    static const uint64_t edges[] = {0, 1, 5, 6, 76, 77, 126, 127, 128, 255, 0x7fffffff, 0x80000000, -1, 0x89abcdef01234567};
    for (int k = 0; k < CELLS; k++) triples[k] = (Triple){k, k * 3, 1000 - k}, cells[k] = k * 77 % 501, bytes[k] = k * 11;
    for (long n = 0; n < 12; n++) {
        strided(triples + 100, cells + 200, 40 - 9 * n, n - 6, n);
        stencil(cells, cells + 100, 1 + n % 3, 2 * n);
        note(backwards(triples, 300 + n, 300 - 5 * n)), note(search(triples, -1ul / 4 + 1 + n, 20 * n));
        note(wrapping(250 - n, 3 * n)), post_decrement(bytes + n, n * 5);
    }
    for (unsigned i = 0; i < sizeof edges / sizeof *edges; i++)
        for (unsigned j = 0; j < sizeof edges / sizeof *edges; j++) {
            carries(edges[i], edges[j], edges[j], edges[i]), fields(edges[i] * edges[j], edges[i] ^ edges[j] << 9, edges[j] * 41);
            note(differences(bytes + 256, edges[i], edges[j], i));
        }
    for (int k = 0; k < CELLS; k++) note(triples[k].b), note(cells[k]), note(bytes[k]);
    printf("%llx\n", (unsigned long long)sum);
}
