/* Prints what the C API makes of misuse, and the result of each member of its enumerations of operations. */
#include <chordal.h>
#include <stdio.h>
#include <string.h>

static void show(chordal_error *error) {
    if (error) puts(chordal_error_message(error));
    chordal_error_free(error);
}

static const chordal_signature nullary = {NULL, 0, CHORDAL_VOID, false};

static chordal_builder *begin(void) {
    chordal_builder *b;
    show(chordal_builder_new(NULL, &b));
    chordal_begin_function(b, chordal_declare_function(b, "f", &nullary));
    return b;
}

static void misuse(void) {
    chordal_builder *b, *other;
    chordal_module *module;
    show(chordal_builder_new("pdp11", &b));
    show(chordal_finish(NULL, &module));
    chordal_ret_void(NULL);

    b = begin();
    chordal_set_position(b, "game.x", 3, 9);
    chordal_binary(b, CHORDAL_ADD, chordal_int(b, CHORDAL_I32, 1), chordal_float(b, CHORDAL_F64, 1));
    chordal_unary(b, 99, (chordal_value){0});
    show(chordal_finish(b, &module));

    b = begin();
    chordal_unary(b, 99, chordal_int(b, CHORDAL_I32, 1));
    show(chordal_finish(b, &module));

    b = begin(), other = begin();
    chordal_array_type(b, CHORDAL_I8, 1);
    chordal_stack_slot(b, chordal_array_type(other, CHORDAL_I8, 2));
    show(chordal_finish(b, &module));
    chordal_constant endless = {.kind = CHORDAL_MEMBERS, .data = &endless, .count = 1};
    chordal_define_global(other, chordal_declare_global(other, "g", CHORDAL_I8, CHORDAL_MUTABLE), &endless);
    show(chordal_check(other));
    chordal_builder_free(other);

    const char *text = "define void @f() {\n  bogus\n}\n";
    chordal_error *error = chordal_read(text, strlen(text), CHORDAL_FORMAT_LLVM, NULL, &module);
    printf("%.4s\n", chordal_error_message(error));
    chordal_error_free(error);
}

static void print(chordal_builder *b, chordal_value value) {
    chordal_signature prints = {(chordal_type[]){CHORDAL_PTR}, 1, CHORDAL_I32, true};
    chordal_value arguments[] = {chordal_string(b, "%g "), chordal_cast(b, value, CHORDAL_F64)};
    chordal_call(b, chordal_declare_function(b, "printf", &prints), arguments, 2);
}

static void operations(void) {
    chordal_builder *b = begin();
    chordal_constant members[] = {{.kind = CHORDAL_INT, .integer = 100}, {.kind = CHORDAL_FLOAT, .real = 6.25}};
    chordal_type pair = chordal_struct_type(b, (chordal_type[]){CHORDAL_I8, CHORDAL_F64}, 2, true);
    chordal_global global = chordal_declare_global(b, "pair", pair, CHORDAL_THREAD_LOCAL);
    chordal_define_global(b, global, &(chordal_constant){.kind = CHORDAL_MEMBERS, .data = members, .count = 2});
    chordal_value loaded = chordal_load(b, pair, chordal_address(b, global));
    chordal_value x = chordal_member(b, loaded, 0), real = chordal_member(b, loaded, 1), y = chordal_int(b, CHORDAL_I8, 30);
    for (chordal_binary_op op = CHORDAL_ADD; op <= CHORDAL_MUL_OVERFLOWS; op++) print(b, chordal_binary(b, op, x, y));
    for (chordal_unary_op op = CHORDAL_NEG; op <= CHORDAL_SWAP_BYTES; op++)
        print(b, chordal_unary(b, op, op >= CHORDAL_SQRT && op <= CHORDAL_CEIL ? real : x));
    for (chordal_comparison op = CHORDAL_EQ; op <= CHORDAL_GE; op++) print(b, chordal_compare(b, op, x, y));
    chordal_value cell = chordal_stack_slot(b, CHORDAL_I8);
    for (chordal_update op = CHORDAL_UPDATE_EXCHANGE; op <= CHORDAL_UPDATE_XOR; op++) {
        chordal_atomic_store(b, cell, x, CHORDAL_RELEASE);
        chordal_atomic_update(b, op, cell, y, CHORDAL_ACQ_REL);
        print(b, chordal_atomic_load(b, CHORDAL_I8, cell, CHORDAL_ACQUIRE));
    }
    chordal_ret_void(b);
    chordal_end_function(b);

    chordal_module *module = NULL;
    chordal_jit *jit;
    void *address;
    show(chordal_finish(b, &module));
    show(chordal_jit_new(CHORDAL_O0, &jit));
    show(chordal_jit_add(jit, module));
    show(chordal_jit_address(jit, "f", &address));
    ((void (*)(void))address)();
    puts("");
    show(chordal_jit_free_name(jit, "f"));
    show(chordal_jit_address(jit, "f", &address));
    chordal_jit_free(jit);
    chordal_module_free(module);
}

static void processors(void) {
    static const char text[] = "declare i32 @llvm.ctpop.i32(i32)\n"
                               "define i32 @f(i32 %a) {\n%n = call i32 @llvm.ctpop.i32(i32 %a)\nret i32 %n\n}\n";
    chordal_module *module;
    chordal_jit *jit;
    chordal_bytes ir;
    show(chordal_jit_new_for("z80", CHORDAL_O0, &jit));
    show(chordal_read(text, sizeof text - 1, CHORDAL_FORMAT_LLVM, "i686-linux-gnu", &module));
    show(chordal_compile_for(module, "x86-64-v2", CHORDAL_O0, CHORDAL_EMIT_IR, &ir));
    char printed[1024];
    snprintf(printed, sizeof printed, "%.*s", (int)ir.size, (const char *)ir.data);
    puts(strstr(printed, " popcnt {") ? "with popcnt" : printed);
    chordal_bytes_free(ir);
    chordal_module_free(module);
}

int main(void) {
    misuse();
    operations();
    processors();
    return 0;
}
