/* Compiles a function on its first call, replaces it from another thread, goes back, and frees each version. */
#include "errors.h"
#include <chordal.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static chordal_jit *jit;
static chordal_compiled *optimised;

static chordal_compiled *compile(const char *name, int factor, chordal_level level) {
    chordal_builder *b;
    chordal_module *module;
    chordal_compiled *compiled;
    chordal_signature signature = {.params = (chordal_type[]){CHORDAL_I32}, .param_count = 1, .result = CHORDAL_I32};
    check(chordal_builder_new(NULL, &b));
    chordal_begin_function(b, chordal_declare_function(b, name, &signature));
    chordal_set_position(b, "twice.x", 7, 3);
    chordal_ret(b, chordal_binary(b, CHORDAL_MUL, chordal_param(b, 0), chordal_int(b, CHORDAL_I32, factor)));
    chordal_end_function(b);
    check(chordal_finish(b, &module));
    check(chordal_jit_compile(jit, module, level, &compiled));
    chordal_module_free(module);
    return compiled;
}

static chordal_error *first_tier(chordal_jit *own, const char *name, void *version) {
    printf("compiling %s\n", name);
    return chordal_jit_install(own, compile(name, 2, CHORDAL_O0), version);
}

static void *second_tier(void *name) {
    optimised = compile(name, 3, CHORDAL_O2);
    return NULL;
}

int main(void) {
    chordal_version *first, *second;
    chordal_location *location;
    int (*twice)(int), (*old)(int);
    pthread_t thread;
    check(chordal_jit_new(CHORDAL_O2, &jit));
    check(chordal_jit_define_lazy(jit, "twice", first_tier, &first));
    check(chordal_jit_address(jit, "twice", (void **)&twice));
    printf("%d\n", twice(21));
    pthread_create(&thread, NULL, second_tier, "twice");
    printf("%d\n", twice(21));
    pthread_join(thread, NULL);

    check(chordal_version_address(first, "twice", (void **)&old));
    check(chordal_jit_locate(jit, (uintptr_t)old, &location));
    uintptr_t last = chordal_location_function_range(location).end - 1;
    chordal_range range = chordal_version_range(chordal_location_version(location));
    if (range.start != chordal_version_range(first).start || last >= range.end) return 2;
    chordal_location_free(location);
    check(chordal_jit_locate(jit, last, &location));
    const chordal_source_position *at = chordal_location_position(location, 0);
    if (chordal_location_position(location, 1)) return 3;
    printf("%s: %s:%u:%u\n", chordal_location_function(location), at->file, at->line, at->column);
    chordal_location_free(location);

    check(chordal_jit_install(jit, optimised, &second));
    printf("%d %d\n", twice(21), old(21));
    check(chordal_jit_activate(jit, first));
    check(chordal_jit_free_version(jit, second));
    printf("%d\n", twice(21));

    show(chordal_version_address(first, "other", (void **)&old));
    show(chordal_jit_install(jit, NULL, NULL));
    chordal_compiled_free(compile("unwanted", 1, CHORDAL_O1));
    chordal_version_release(first);
    check(chordal_jit_free_name(jit, "twice"));
    check(chordal_jit_locate(jit, last, &location));
    puts(location ? "still there" : "gone");
    chordal_jit_free(jit);
}
