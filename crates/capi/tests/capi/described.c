/* Describes a function with each of the debug calls, and runs it in the JIT for a debugger to stop in. */
#include <chordal.h>

int main(void) {
    chordal_builder *b;
    chordal_module *module;
    chordal_jit *jit;
    void *address;
    if (chordal_builder_new(NULL, &b)) return 1;
    chordal_describe_module(b, "sum.x", ".");
    chordal_set_position(b, "sum.x", 1, 1);

    const chordal_enumerator suits[] = {{"clubs", 0}, {"hearts", 7}};
    const chordal_type members[] = {CHORDAL_I32, CHORDAL_I32, CHORDAL_I32}, params[] = {CHORDAL_I32};
    chordal_type layout = chordal_struct_type(b, members, 3, false);
    chordal_debug_type integer = chordal_debug_scalar(b, "int", CHORDAL_I32);
    chordal_debug_type record = chordal_debug_record(b, "Card", layout);
    chordal_debug_member(b, record, 0, "suit", chordal_debug_enum(b, "Suit", integer, suits, 2));
    chordal_debug_bit_field(b, record, 33, 37, "rank", integer);
    chordal_debug_member(b, record, 2, "seen", chordal_debug_array(b, integer, 1));

    const chordal_constant zero = {.kind = CHORDAL_ZERO};
    chordal_global limit = chordal_declare_global(b, "limit", CHORDAL_I32, CHORDAL_MUTABLE);
    chordal_global callback = chordal_declare_global(b, "callback", CHORDAL_PTR, CHORDAL_MUTABLE);
    chordal_define_global(b, limit, &zero);
    chordal_define_global(b, callback, &zero);
    chordal_describe_global(b, limit, "limit", integer);
    chordal_debug_type signature = chordal_debug_signature(b, &integer, 1, chordal_debug_alias(b, "number", integer));
    chordal_describe_global(b, callback, "callback", chordal_debug_pointer(b, signature));

    const chordal_signature unary = {params, 1, CHORDAL_I32, false};
    chordal_begin_function(b, chordal_declare_function(b, "sum", &unary));
    chordal_describe_function(b, "sum", integer);
    chordal_value n = chordal_param(b, 0), card = chordal_stack_slot(b, layout);
    chordal_describe_param(b, "n", integer, CHORDAL_IS_VALUE, n.bits);
    chordal_set_position(b, "sum.x", 2, 1);
    chordal_describe_local(b, "card", record, CHORDAL_AT_ADDRESS, card.bits);
    const chordal_value contents[] = {n, n, chordal_int(b, CHORDAL_I32, 0)};
    chordal_store(b, card, chordal_aggregate(b, layout, contents, 3));
    chordal_begin_scope(b);
    chordal_var total = chordal_variable(b, CHORDAL_I32);
    chordal_describe_local(b, "total", integer, CHORDAL_IN_VARIABLE, total.bits);
    chordal_set(b, total, n);
    chordal_set_position(b, "sum.x", 3, 1);
    chordal_store(b, chordal_address(b, limit), chordal_get(b, total));
    chordal_end_scope(b);
    chordal_ret(b, n);
    chordal_end_function(b);

    if (chordal_finish(b, &module) || chordal_jit_new(CHORDAL_O0, &jit) || chordal_jit_announce(jit, false, true) ||
        chordal_jit_add(jit, module) || chordal_jit_address(jit, "sum", &address))
        return 1;
    return ((int (*)(int))address)(7) != 7;
}
