// What Mach-O says in a way of its own.

#include <pthread.h>
#include <stdio.h>

__thread int counted = 40;
static __thread long zeros[3];
int tentative __attribute__((common));
__attribute__((weak)) int replaceable(int x) { return x + 1; }
extern int absent(void) __attribute__((weak_import));
int verbatim(void) __asm__("no_underscore");
int verbatim(void) { return 7; }
int renamed(const char *) __asm__("_puts");
__attribute__((visibility("hidden"))) const char *const words[] = {"none", "one", "two"};
__attribute__((section("__DATA,__own"), used)) static int placed = 5;
extern int own_start __asm__("section$start$__DATA$__own");

static int order;
__attribute__((constructor(300))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(200))) static void first(void) { order = order * 10 + 1; }
__attribute__((destructor)) static void last(void) { renamed("end"); }

static void *in_thread(void *unused) {
    zeros[1] += 9;
    return (void *)(++counted + zeros[1]);
}

__attribute__((weak)) int choose(int x) {
    switch (x) {
    case 0: return replaceable(3);
    case 1: return verbatim();
    case 2: return renamed(words[x]) < 0;
    case 3: return tentative;
    case 4: return own_start;
    case 5: return order;
    default: return -1;
    }
}

static long doubled(long x) {
#ifdef __aarch64__
    __asm__("add %0, %0, %0 ; add %0, %0, %0" : "+r"(x));
#else
    __asm__("add %0, %0" : "+r"(x));
#endif
    return x;
}

int main(void) {
    pthread_t thread;
    void *result;
    counted += 100;
    tentative = 6;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, &result);
    printf("%ld %d %ld %d %ld %.2f\n", (long)result, counted, zeros[1], absent == NULL, doubled(21), counted * 1.1);
    for (int x = 0; x < 7; x++) printf("%d\n", choose(x));
}
