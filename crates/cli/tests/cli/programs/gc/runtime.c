/* A collector that moves every object at every call, for the programs of `testkit/src/references.rs`. It reads the
   stack maps as `docs/gc.md` describes them, and shares no code with Chordal. Without maps, nothing moves. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

enum { DATA_WORDS = 32, SPACES = 7, CAPACITY = 4096, POISON = 0xd8 };

typedef struct Object {
    struct Object *copy;
    uintptr_t references[3], data[DATA_WORDS];
} Object;

typedef struct {
    int32_t function;
    uint32_t version, words, base, count;
    struct { uint32_t offset, map; } calls[];
} Record;

extern const uint32_t __start_chordal_stack_maps[] __attribute__((weak));
extern const uint32_t __stop_chordal_stack_maps[] __attribute__((weak));
void run(void);

uintptr_t outside[DATA_WORDS];
static Object spaces[SPACES][CAPACITY], *old, *old_end, *space = spaces[0], *next = spaces[0];
static unsigned collections;
/* The values for deoptimisation of the innermost call that has any. */
static uint64_t values[4];
static uint32_t value_count;

static void fail(const char *problem) {
    fflush(stdout);
    fprintf(stderr, "%s\n", problem);
    exit(1);
}

static void forward(uintptr_t *place) {
    if (*place == 0 || *place & 1) return;
    Object *object = (Object *)(*place & ~(uintptr_t)2);
    if (object < old || object >= old_end || ((char *)object - (char *)old) % sizeof *object)
        fail("a reference is stale, is garbage, or has been visited twice");
    if (!object->copy) {
        *next = *object;
        object->copy = next++;
    }
    *place = (uintptr_t)object->copy | (*place & 2);
}

static void visit_map(const int32_t *map, char *base) {
    const int32_t *value = map + 2 + map[0];
    for (int at = 0; at < map[0]; at++) forward((uintptr_t *)(base + map[2 + at]));
    for (; value_count < (uint32_t)map[1]; value += 3) {
        uint64_t *bits = &values[value_count++];
        if (value[0] == 0) memcpy(bits, value + 1, 8);
        if (value[0] == 1) *bits = *(uint64_t *)(base + value[1]);
        if (value[0] == 2) *bits = *(uintptr_t *)(base + value[1]);
    }
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *unused) {
#if defined __x86_64__
    const unsigned stack_pointer = 7;
#elif defined __i386__
    const unsigned stack_pointer = 4;
#elif defined __aarch64__
    const unsigned stack_pointer = 31;
#else
    const unsigned stack_pointer = 2;
#endif
    for (const uint32_t *at = __start_chordal_stack_maps; at < __stop_chordal_stack_maps; at += at[2]) {
        const Record *record = (const Record *)at;
        uintptr_t offset = _Unwind_GetIP(frame) - ((uintptr_t)at + record->function);
        if (record->version != 1) fail("a record has another version");
        if (offset > record->calls[record->count - 1].offset) continue;
        for (uint32_t call = 0; call < record->count; call++) {
            if (record->calls[call].offset != offset) continue;
            uintptr_t base = record->base == stack_pointer ? _Unwind_GetCFA(frame) : _Unwind_GetGR(frame, record->base);
            visit_map((const int32_t *)at + record->calls[call].map, (char *)base);
        }
    }
    return _URC_NO_REASON;
}

void poll(void) {
    if (!__start_chordal_stack_maps) return;
    old = space, old_end = next, value_count = 0;
    space = next = spaces[++collections % SPACES];
    _Unwind_Backtrace(visit_frame, 0);
    for (Object *object = space; object < next; object++)
        for (int at = 0; at < 3; at++) forward(&object->references[at]);
    memset(old, POISON, (char *)old_end - (char *)old);
}

#ifdef __i386__
__attribute__((stdcall))
#endif
void poll_popping(uintptr_t a, uintptr_t b) { poll(); }

void emit(uintptr_t number) { printf("%jx\n", (uintmax_t)number); }

Object *allocate(uintptr_t seed) {
    poll();
    if (next == space + CAPACITY) fail("the heap is full");
    Object *object = __start_chordal_stack_maps ? next++ : malloc(sizeof *object);
    *object = (Object){0, {(uintptr_t)object, (uintptr_t)object, seed | 1}};
    for (int at = 0; at < DATA_WORDS; at++) object->data[at] = (seed = seed * 1103515245 + 12345) >> 7;
    return object;
}

void observe_arguments(uintptr_t number, Object *object, uintptr_t tagged, uintptr_t constant) {
    emit(number), emit(object->data[0]), emit(tagged & 1 ? tagged : ((Object *)(tagged - 2))->data[0]), emit(constant);
}

void observe(void) {
    poll();
    if (value_count != 4 || values[0] != (uintptr_t)values[0]) fail("the values for deoptimisation are wrong");
    observe_arguments(values[0], (Object *)(uintptr_t)values[1], values[2], values[3]);
}

static _Unwind_Reason_Code go_on(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                                 struct _Unwind_Exception *exception, struct _Unwind_Context *frame, void *unused) {
    return _URC_NO_REASON;
}

/* The programs' clean-ups do not resume, so the nearest one catches this. */
void throw_if(uintptr_t bits) {
    static struct _Unwind_Exception exception;
    poll();
    if (bits == 0) _Unwind_ForcedUnwind(&exception, go_on, 0), fail("nothing has caught an exception");
}

int main(void) {
    run();
    return 0;
}
