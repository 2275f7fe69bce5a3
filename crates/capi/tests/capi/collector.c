/* Moves a string while generated code holds a pointer into it. */
#include "errors.h"
#include <chordal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static chordal_stack_maps *maps;
static char from[] = "moving", to[sizeof from];

static void visit(const chordal_frame *frame, void *space) {
    char **root;
    uint64_t bits;
    for (size_t at = 0; (root = chordal_frame_root(frame, at)); at++) {
        printf("root %s\n", *root);
        *root = strcpy(space, *root);
    }
    for (size_t at = 0; chordal_frame_value(frame, at, &bits); at++) printf("value %d\n", (int)bits);

    chordal_stack_map *map;
    chordal_deopt_value constant, index;
    int32_t offset;
    check(chordal_stack_maps_find(maps, chordal_frame_return_address(frame), &map));
    if (!chordal_stack_map_root(map, 0, &offset) || chordal_stack_map_root(map, 1, &offset)) exit(2);
    if (!chordal_stack_map_value(map, 0, &constant) || !chordal_stack_map_value(map, 1, &index)) exit(3);
    if (!constant.is_constant || index.is_constant || index.is_reference) exit(4);
    char *base = (char *)chordal_frame_root(frame, 0) - offset;
    printf("by the map %d %d\n", (int)constant.bits, (int)*(uint64_t *)(base + index.offset));
    chordal_stack_map_free(map);
}

static void collect(void) {
    check(chordal_stack_maps_walk(maps, visit, to));
    strcpy(from, "stale");
}

int main(void) {
    chordal_jit *jit;
    chordal_builder *b;
    chordal_module *module;
    check(chordal_jit_new(CHORDAL_O2, &jit));
    check(chordal_jit_define_host(jit, "collect", (void *)collect));
    check(chordal_stack_maps_new(&maps));
    check(chordal_stack_maps_add_jit(maps, jit));

    check(chordal_builder_new(NULL, &b));
    chordal_type params[] = {CHORDAL_PTR, CHORDAL_I32};
    chordal_signature signature = {.params = params, .param_count = 2, .result = CHORDAL_PTR};
    chordal_global callee = chordal_declare_function(b, "collect", &(chordal_signature){.result = CHORDAL_VOID});
    chordal_global function = chordal_declare_function(b, "suffix", &signature);
    chordal_add_attributes(b, function, CHORDAL_GC);
    chordal_begin_function(b, function);
    chordal_value text = chordal_param(b, 0), state[] = {chordal_int(b, CHORDAL_I32, 77), chordal_param(b, 1)};
    chordal_reference(b, text);
    chordal_value inside = chordal_element_address(b, text, CHORDAL_U8, state[1]);
    chordal_call_with(b, callee, NULL, 0, &(chordal_call_options){.deopt = state, .deopt_count = 2});
    chordal_ret(b, inside);
    chordal_end_function(b);
    check(chordal_finish(b, &module));
    check(chordal_jit_add(jit, module));

    char *(*suffix)(char *, int);
    check(chordal_jit_address(jit, "suffix", (void **)&suffix));
    puts(suffix(from, 3));
    const uint32_t damaged[] = {0, 1};
    show(chordal_stack_maps_add_section(maps, damaged, damaged + 2));
    show(chordal_stack_maps_walk(maps, NULL, NULL));
    chordal_module_free(module);
    chordal_stack_maps_free(maps);
    chordal_jit_free(jit);
}
