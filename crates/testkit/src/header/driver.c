// Runs each call of the table on the same operands, and prints a hash of its results and of the memory that it leaves.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

extern const struct call {
    const char *name;
    void (*code)(void *out, void *in);
    long float_bytes;
} calls[];

enum { TRIES = 96, IN_WORDS = 48, OUT_WORDS = 8 };

static uint64_t next(void) {
    static uint64_t state = 88172645463325252u;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static int fraction_bits(int bits) { return bits == 16 ? 10 : bits == 32 ? 23 : 52; }

static uint64_t infinity(int bits) { return ((uint64_t)-1 >> (65 - bits)) >> fraction_bits(bits) << fraction_bits(bits); }

// Random bits, a limit of the integers or of the floats, a likely amount of a shift, or a float of modest size.
static uint64_t lane(int bits, int kind) {
    uint64_t sign = (uint64_t)1 << (bits - 1);
    if (kind == 0) return next();
    if (kind == 1) return (next() % 2 ? sign : 0) + next() % 3 - 1;
    if (kind == 2) return next() % (2 * bits + 5) - bits - 2;
    if (kind == 3 || bits == 8) return next() >> (64 - bits) >> next() % bits;
    uint64_t step = (uint64_t)1 << fraction_bits(bits), one = infinity(bits) >> 1 & infinity(bits);
    if (kind == 4) return (next() & sign) + one + (next() % 12 - 4) * step + (next() % step & -(step >> next() % 10));
    uint64_t limits[] = {0, 1, step, one, infinity(bits) - 1, infinity(bits), infinity(bits) + 1, sign - 1};
    return (next() & sign) | limits[next() % 8];
}

static void make_nans_alike(uint64_t *out, int bytes) {
    for (int at = 0; bytes != 0 && at < 8 * OUT_WORDS; at += bytes) {
        uint64_t value = 0;
        memcpy(&value, (char *)out + at, bytes);
        if ((value & (uint64_t)-1 >> (65 - 8 * bytes)) > infinity(8 * bytes)) memset((char *)out + at, -1, bytes);
    }
}

static void show(const char *label, const uint64_t *words, int count) {
    printf("%s", label);
    for (int at = 0; at < count; at++) printf("%s%016llx", at % 8 ? " " : "\n  ", (unsigned long long)words[at]);
    printf("\n");
}

int main(int count, char **arguments) {
    static uint64_t operands[TRIES][IN_WORDS];
    for (int try = 0; try < TRIES; try++) {
        int bits = 8 << try % 4, kind = try / 4 % 12;
        for (int at = 0; at < 8 * IN_WORDS; at += bits / 8) {
            uint64_t value = lane(bits, kind < 6 ? kind : next() % 6);
            memcpy((char *)operands[try] + at, &value, bits / 8);
        }
    }
    for (const struct call *call = calls; call->name; call++) {
        if (count > 1 && strcmp(arguments[1], call->name)) continue;
        uint64_t hash = 0;
        for (int try = 0; try < TRIES; try++) {
            _Alignas(64) uint64_t words[OUT_WORDS + IN_WORDS] = {0};
            memcpy(words + OUT_WORDS, operands[try], sizeof *operands);
            call->code(words, words + OUT_WORDS);
            make_nans_alike(words, call->float_bytes);
            for (int at = 0; at < OUT_WORDS + IN_WORDS; at++) hash = (hash ^ hash >> 29 ^ words[at]) * 0x9e3779b97f4a7c15;
            if (count > 1) show("result, operands", words, OUT_WORDS + IN_WORDS);
        }
        printf("%s %016llx\n", call->name, (unsigned long long)hash);
    }
}
