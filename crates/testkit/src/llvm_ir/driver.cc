// Runs the cases of a generated module, and prints a line for each: its seed and a hash of all that it showed.
// With an argument it prints instead every byte, with its round and its place.
#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <sys/time.h>

// These three are the same in mod.rs.
constexpr int ROUNDS = 6, ARENA_BYTES = 256, SEEN_BYTES = 1 << 16;
// Of processor time. Only an endless loop takes so long.
constexpr int LIMIT_SECONDS = 5;

struct Case { void (*run)(); uint32_t seed, seen; };

static uint32_t mix(uint32_t hash, const void *start, size_t count) {
    for (size_t at = 0; at < count; at++) hash = (hash ^ static_cast<const uint8_t *>(start)[at]) * 16777619 + (hash >> 23);
    return hash;
}

extern "C" {
extern const Case cases[];
int current_round;
alignas(64) uint8_t seen[SEEN_BYTES], arena[ARENA_BYTES];

void fill(uint8_t *start, int count, int seed) {
    for (int at = 0; at < count; at++) start[at] = (seed + 1) * 2654435761u * (at + 3) * (at + seed) >> 19;
}

uint32_t digest(const uint8_t *start, int count) { return mix(1, start, count); }

uint32_t digest_list(const char *letters, va_list *list) {
    uint32_t hash = 1;
    for (; *letters; letters++) {
        union { int64_t integer; double real; } next;
        if (*letters == 'd') next.real = va_arg(*list, double);
        else next.integer = *letters == 'l' ? va_arg(*list, int64_t) : va_arg(*list, int32_t);
        hash = mix(hash, &next, sizeof next);
    }
    return hash;
}

void throw_some(int number) {
    if (number % 7 == 0) throw number;
    if (number % 7 == 2) throw unsigned(number);
    if (number % 7 == 5) throw float(number);
}
}

static sigjmp_buf escape;
static bool verbose;

static uint32_t show(uint32_t hash, const char *name, const uint8_t *start, size_t count) {
    for (size_t at = 0; verbose && at < count; at++) printf("round %d, byte %zu of %s: %02x\n", current_round, at, name, start[at]);
    return mix(hash, start, count);
}

static uint32_t run(const Case &it) {
    uint32_t hash = 1;
    for (current_round = 0; current_round < ROUNDS; current_round++) {
        memset(seen, 0, it.seen);
        fill(arena, ARENA_BYTES, it.seed % 1000 + current_round);
        uint8_t escaped = 0;
        try {
            it.run();
        } catch (int) {
            escaped = 1;
        } catch (unsigned) {
            escaped = 2;
        } catch (float) {
            escaped = 3;
        }
        hash = show(hash, "the exception", &escaped, 1);
        hash = show(hash, "@seen", seen, it.seen);
        hash = show(hash, "@arena", arena, ARENA_BYTES);
    }
    return hash;
}

int main(int count, char **) {
    verbose = count > 1;
    static char spare[1 << 17];
    stack_t stack = {spare, 0, sizeof spare};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_handler = [](int signal) { siglongjmp(escape, signal); };
    action.sa_flags = SA_ONSTACK;
    for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGVTALRM}) sigaction(signal, &action, nullptr);
    for (static const Case *it = cases; it->run; it++) {
        itimerval limit = {{}, {LIMIT_SECONDS, 0}};
        setitimer(ITIMER_VIRTUAL, &limit, nullptr);
        if (int signal = sigsetjmp(escape, 1)) printf("%u signal %d in round %d\n", it->seed, signal, current_round);
        else printf("%u %08x\n", it->seed, run(*it));
    }
}
