/* Builds a function that takes a struct by value, calls it through the JIT, and writes it to an object file.
 *
 *     cc area.c $(pkg-config --cflags --libs chordal) -o area && ./area area.o
 */
#include <chordal.h>
#include <stdio.h>
#include <stdlib.h>

struct box {
    double width;
    int height;
};

static void check(chordal_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", chordal_error_message(error));
        chordal_error_free(error);
        exit(1);
    }
}

/* double area(struct box box) { printf("%g by %d\n", box.width, box.height); return box.width * box.height; } */
static chordal_module *build(void) {
    chordal_builder *b;
    check(chordal_builder_new(NULL, &b));
    chordal_type box = chordal_struct_type(b, (chordal_type[]){CHORDAL_F64, CHORDAL_I32}, 2, false);
    chordal_signature prints = {(chordal_type[]){CHORDAL_PTR}, 1, CHORDAL_I32, true};
    chordal_signature measures = {&box, 1, CHORDAL_F64, false};
    chordal_global print = chordal_declare_function(b, "printf", &prints);

    chordal_begin_function(b, chordal_declare_function(b, "area", &measures));
    chordal_value width = chordal_member(b, chordal_param(b, 0), 0);
    chordal_value height = chordal_member(b, chordal_param(b, 0), 1);
    chordal_call(b, print, (chordal_value[]){chordal_string(b, "%g by %d\n"), width, height}, 3);
    chordal_ret(b, chordal_binary(b, CHORDAL_MUL, width, chordal_cast(b, height, CHORDAL_F64)));
    chordal_end_function(b);

    chordal_module *module;
    check(chordal_finish(b, &module));
    return module;
}

int main(int argc, char **argv) {
    chordal_module *module = build();

    chordal_jit *jit;
    void *address;
    check(chordal_jit_new(CHORDAL_O2, &jit));
    check(chordal_jit_add(jit, module));
    check(chordal_jit_address(jit, "area", &address));
    double (*area)(struct box) = (double (*)(struct box))address;
    printf("%g\n", area((struct box){1.5, 4}));
    chordal_jit_free(jit);

    if (argc > 1) {
        chordal_bytes object;
        check(chordal_compile(module, CHORDAL_O2, CHORDAL_EMIT_OBJECT, &object));
        FILE *file = fopen(argv[1], "wb");
        if (!file || fwrite(object.data, 1, object.size, file) != object.size || fclose(file) != 0) {
            perror(argv[1]);
            return 1;
        }
        chordal_bytes_free(object);
    }
    chordal_module_free(module);
    return 0;
}
