/* Says one thing of each kind that only the IR's own terms can, and prints the module's text and some refusals. */
#include "errors.h"
#include <chordal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static chordal_builder *b;
static const chordal_global no_global;

static void refused(void) {
    show(chordal_check(b));
    chordal_builder_free(b);
    check(chordal_builder_new("x86_64-linux-gnu", &b));
}

static chordal_module *read_text(const char *text) {
    chordal_module *module;
    check(chordal_read(text, strlen(text), CHORDAL_FORMAT_CHORDAL, "x86_64-linux-gnu", &module));
    return module;
}

static void print(chordal_module *module, chordal_level level) {
    chordal_options options = {.level = level, .threads = 2};
    chordal_bytes text;
    check(chordal_compile_with(module, &options, CHORDAL_EMIT_IR, &text));
    fwrite(text.data, 1, text.size, stdout);
    chordal_bytes_free(text);
    chordal_module_free(module);
}

/* Several results, vectors, an intrinsic, assembly, and a loop with parameters. */
static chordal_global lanes(void) {
    chordal_type vector = chordal_ir_type(b, "i32x4"), halves = chordal_ir_type(b, "i16x8");
    chordal_ir_param params[] = {
        {.ty = CHORDAL_PTR, .promises = {.facts = CHORDAL_PARAM_NO_ALIAS, .dereferenceable = 16}},
        {.ty = CHORDAL_I32, .extension = CHORDAL_EXTEND_SIGN, .promises.range = {true, 1, 9}},
    };
    chordal_ir_param results[] = {{.ty = CHORDAL_I32}, {.ty = CHORDAL_I32}};
    chordal_ir_signature signature = {.params = params, .param_count = 2, .results = results, .result_count = 2};
    chordal_global function = chordal_ir_declare_function(b, "lanes", &signature);
    chordal_add_attributes(b, function, CHORDAL_FRAME_POINTER);
    chordal_add_effects(b, function, CHORDAL_NO_UNWIND | CHORDAL_WILL_RETURN);
    chordal_set_inlining(b, function, CHORDAL_INLINE_NEVER);
    chordal_add_feature(b, function, "sse3");
    chordal_begin_function(b, function);

    chordal_value address = chordal_param(b, 0), count = chordal_param(b, 1);
    chordal_detail load = {.kind = CHORDAL_DETAIL_ACCESS, .access = {.align = 16, .tag = chordal_region(b, "rows")}};
    chordal_value pair[2];
    pair[0] = pair[1] = chordal_op_with(b, chordal_find_op(b, "load"), halves, &address, 1, 0, &load);
    chordal_value squares = chordal_intrinsic(b, "x86.pmaddwd", &vector, 1, pair, 2);
    if (chordal_type_of(b, squares) != vector || chordal_type_of(b, count) != CHORDAL_I32) exit(2);
    chordal_detail sum = {.kind = CHORDAL_DETAIL_REDUCTION, .reduction = chordal_find_op(b, "add")};
    pair[0] = chordal_op_with(b, chordal_find_op(b, "reduce"), CHORDAL_I32, &squares, 1, 0, &sum);

    chordal_label top = chordal_block(b), done = chordal_block(b);
    chordal_value left = chordal_block_param(b, top, CHORDAL_I32);
    chordal_jump_along(b, &(chordal_edge){top, &count, 1, 0});
    chordal_switch_to(b, top);
    chordal_asm_operand operands[] = {{CHORDAL_ASM_OUTPUT, "r", CHORDAL_I32}, {CHORDAL_ASM_INPUT, "0", CHORDAL_I32}};
    const char *clobber = "cc";
    pair[1] = chordal_asm(b, &(chordal_inline_asm){"decl $0", operands, 2, &clobber, 1, true, false, false}, &left, 1);
    chordal_edge_case zero = {0, {.to = done, .weight = 1}};
    chordal_switch_along(b, pair[1], &zero, 1, &(chordal_edge){top, &pair[1], 1, 7});
    chordal_switch_to(b, done);
    chordal_ret_values(b, pair, 2);
    chordal_end_function(b);
    return function;
}

/* Promises with C's types, an exception and debug information. */
static void guarded(chordal_global callee) {
    chordal_type pointer = CHORDAL_PTR;
    chordal_signature signature = {&pointer, 1, CHORDAL_I32, false};
    chordal_global function = chordal_declare_function_in(b, "guarded", &signature, CHORDAL_CONVENTION_PRESERVE_MOST);
    chordal_global type = chordal_declare_variable(b, "type");
    chordal_set_personality(b, function, chordal_declare_symbol(b, "personality"));
    chordal_promise_param(b, function, 0, &(chordal_promises){.facts = CHORDAL_PARAM_NON_NULL});
    chordal_begin_function(b, function);

    chordal_entry entry = chordal_debug_entry(b, 0x2e, chordal_debug_unit(b));
    chordal_entry variable = chordal_debug_entry(b, 0x34, entry);
    chordal_set_debug_attribute(b, variable, 0x03, &(chordal_datum){.kind = CHORDAL_DATUM_TEXT, .text = "n"});
    chordal_set_subprogram(b, entry);
    chordal_set_position(b, "a.x", 3, 1);
    chordal_value arguments[2] = {chordal_param(b, 0)};
    arguments[1] = chordal_load_with(b, CHORDAL_I32, arguments[0], &(chordal_access){.range = {true, 1, 9}, .invariant = true});
    chordal_bind(b, variable, &(chordal_part){0, 4, false, &(chordal_term){.kind = CHORDAL_TERM_VALUE, .value = arguments[1]}, 1});
    chordal_clear_position(b);

    chordal_label pad = chordal_block(b);
    chordal_call_options options = {.effects = CHORDAL_COLD, .unwind_to = &(chordal_edge){.to = pad}};
    chordal_value both = chordal_call_with(b, callee, arguments, 2, &options);
    chordal_value first = chordal_result(b, both, 0), second = chordal_result(b, both, 1);
    chordal_ret(b, chordal_binary_with(b, CHORDAL_ADD, first, second, CHORDAL_NO_SIGNED_WRAP));
    chordal_switch_to(b, pad);
    chordal_caught caught = chordal_landing_pad(b, true, &(chordal_clause){false, &type, 1}, 1);
    chordal_resume(b, caught.exception, caught.selector);
    chordal_end_function(b);
}

static void data(chordal_global function) {
    chordal_global table = chordal_declare_variable(b, "table");
    chordal_piece pieces[] = {
        {.kind = CHORDAL_PIECE_BYTES, .size = 2, .data = "hi"},
        {.kind = CHORDAL_PIECE_ZEROS, .size = 2},
        {.kind = CHORDAL_PIECE_ADDRESS, .size = 4, .target = function, .addend = 1, .minus = table},
    };
    chordal_define_data(b, table, pieces, 3);
    chordal_set_section(b, table, ".tables");
    chordal_set_ir_linkage(b, table, CHORDAL_LINKAGE_WEAK_ODR);
    chordal_set_visibility(b, table, CHORDAL_VISIBILITY_PROTECTED);
    chordal_define_alias(b, chordal_declare_symbol(b, "second"), table, 4);
    chordal_add_constructor(b, chordal_declare_symbol(b, "start"), 101, no_global);
}

int main(void) {
    check(chordal_builder_new("x86_64-linux-gnu", &b));
    chordal_find_op(b, "frob");
    refused();
    chordal_ir_type(b, "i0");
    refused();
    chordal_promise_param(b, no_global, 0, &(chordal_promises){.facts = 1 << 15});
    refused();
    chordal_op(b, 0, CHORDAL_I8, NULL, 0);
    refused();
    chordal_jump_along(b, NULL);
    refused();
    chordal_stack_slot(b, chordal_ir_type(b, "f32x4"));
    refused();

    chordal_global function = lanes();
    guarded(function);
    data(function);
    chordal_module *module;
    check(chordal_finish(b, &module));
    print(module, CHORDAL_O0);

    chordal_module *user = read_text("declare @six() -> i8\nfunc @f() -> i8 {\n%n = call @six()\nreturn %n\n}");
    chordal_module *helpers = read_text("func @six() -> i8 {\nreturn 6\n}");
    show(chordal_merge((const chordal_module *[]){helpers, helpers}, 2, &module));
    check(chordal_merge((const chordal_module *[]){user, helpers}, 2, &module));
    print(module, CHORDAL_O2);
    check(chordal_import_helpers(user, helpers));
    print(user, CHORDAL_O2);
    chordal_module_free(helpers);
}
