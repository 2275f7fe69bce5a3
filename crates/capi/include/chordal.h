/* Chordal's C API: build a module, and compile it to an object, to assembly or into memory.
 *
 * Each function of the builder and of the JIT does what the Rust method of its name does; docs/library.md is the guide.
 * A function that can fail returns an error, which is null on success and else the caller's to free. The builder's
 * functions return none: the builder keeps the first misuse, does nothing more, and chordal_finish reports it.
 * Strings are UTF-8 and end with a zero. Nothing that is passed in is kept. An object may be used from any thread,
 * but from only one at a time, except a JIT and a version.
 */
#ifndef CHORDAL_H
#define CHORDAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CHORDAL_VERSION "0.1.0"

typedef struct chordal_error chordal_error;
typedef struct chordal_builder chordal_builder;
typedef struct chordal_module chordal_module;
typedef struct chordal_jit chordal_jit;
typedef struct chordal_compiled chordal_compiled;
typedef struct chordal_version chordal_version;
typedef struct chordal_location chordal_location;

/* Handles. A builder refuses those of another builder or function. */
typedef struct { uint64_t bits; } chordal_value;
typedef struct { uint64_t bits; } chordal_var;
typedef struct { uint64_t bits; } chordal_label;
typedef struct { uint64_t bits; } chordal_global;
typedef struct { uint64_t bits; } chordal_debug_type;

/* One of the constants below, or an aggregate that the same builder has made. */
typedef uint64_t chordal_type;
enum {
    CHORDAL_VOID, CHORDAL_BOOL, CHORDAL_I8, CHORDAL_U8, CHORDAL_I16, CHORDAL_U16, CHORDAL_I32, CHORDAL_U32,
    CHORDAL_I64, CHORDAL_U64, CHORDAL_I128, CHORDAL_U128, CHORDAL_ISIZE, CHORDAL_USIZE,
    CHORDAL_F32, CHORDAL_F64, CHORDAL_LONG_DOUBLE, CHORDAL_PTR
};

typedef struct {
    const chordal_type *params;
    size_t param_count;
    chordal_type result;
    bool variadic;
} chordal_signature;

typedef enum {
    CHORDAL_ADD, CHORDAL_SUB, CHORDAL_MUL, CHORDAL_DIV, CHORDAL_REM, CHORDAL_AND, CHORDAL_OR, CHORDAL_XOR,
    CHORDAL_SHL, CHORDAL_SHR, CHORDAL_ROTATE_LEFT, CHORDAL_ROTATE_RIGHT, CHORDAL_MIN, CHORDAL_MAX,
    CHORDAL_ADD_OVERFLOWS, CHORDAL_SUB_OVERFLOWS, CHORDAL_MUL_OVERFLOWS
} chordal_binary_op;
typedef enum {
    CHORDAL_NEG, CHORDAL_NOT, CHORDAL_ABS, CHORDAL_SQRT, CHORDAL_FLOOR, CHORDAL_CEIL,
    CHORDAL_LEADING_ZEROS, CHORDAL_TRAILING_ZEROS, CHORDAL_COUNT_ONES, CHORDAL_SWAP_BYTES
} chordal_unary_op;
typedef enum { CHORDAL_EQ, CHORDAL_NE, CHORDAL_LT, CHORDAL_LE, CHORDAL_GT, CHORDAL_GE } chordal_comparison;
typedef enum { CHORDAL_PUBLIC, CHORDAL_HIDDEN, CHORDAL_INTERNAL, CHORDAL_WEAK } chordal_linkage;
typedef enum { CHORDAL_MUTABLE, CHORDAL_READ_ONLY, CHORDAL_THREAD_LOCAL } chordal_storage;
typedef enum { CHORDAL_RELAXED, CHORDAL_ACQUIRE, CHORDAL_RELEASE, CHORDAL_ACQ_REL, CHORDAL_SEQ_CST } chordal_ordering;
typedef enum {
    CHORDAL_UPDATE_EXCHANGE, CHORDAL_UPDATE_ADD, CHORDAL_UPDATE_SUB,
    CHORDAL_UPDATE_AND, CHORDAL_UPDATE_OR, CHORDAL_UPDATE_XOR
} chordal_update;
typedef enum { CHORDAL_O0, CHORDAL_O1, CHORDAL_O2, CHORDAL_OS, CHORDAL_OZ } chordal_level;
/* LLVM IR may be text or bitcode. */
typedef enum { CHORDAL_FORMAT_CHORDAL, CHORDAL_FORMAT_LLVM, CHORDAL_FORMAT_QBE } chordal_format;
typedef enum { CHORDAL_EMIT_OBJECT, CHORDAL_EMIT_ASSEMBLY, CHORDAL_EMIT_IR } chordal_emit;

/* The initial contents of a global variable. Each kind reads only the fields that it names. */
typedef enum {
    CHORDAL_ZERO,
    CHORDAL_INT,     /* integer */
    CHORDAL_FLOAT,   /* real */
    CHORDAL_BYTES,   /* data, count */
    CHORDAL_ADDRESS, /* global, plus integer bytes */
    CHORDAL_MEMBERS  /* data, which is count constants */
} chordal_constant_kind;
typedef struct {
    chordal_constant_kind kind;
    int64_t integer;
    double real;
    chordal_global global;
    const void *data;
    size_t count;
} chordal_constant;

typedef struct {
    int64_t value;
    chordal_label to;
} chordal_case;

typedef struct {
    uint8_t *data;
    size_t size;
} chordal_bytes;

/* Errors. The message lasts until the error is freed. Freeing null does nothing, here and below. */
const char *chordal_error_message(const chordal_error *error);
void chordal_error_free(chordal_error *error);

/* Modules. A null target is this machine; for chordal_read, it is first the one that the text names. */
chordal_error *chordal_builder_new(const char *target, chordal_builder **builder);
void chordal_builder_free(chordal_builder *builder);
chordal_error *chordal_check(chordal_builder *builder);
/* Frees the builder, whether it succeeds or not. */
chordal_error *chordal_finish(chordal_builder *builder, chordal_module **module);
chordal_error *chordal_read(const void *text, size_t size, chordal_format format, const char *target, chordal_module **module);
void chordal_module_free(chordal_module *module);
chordal_error *chordal_compile(const chordal_module *module, chordal_level level, chordal_emit emit, chordal_bytes *output);
/* The processor is "native" or one of LLVM's names, with any extensions: "x86-64-v3", "znver4", "generic+lse".
   Null is the one that each function's input names. */
chordal_error *chordal_compile_for(const chordal_module *module, const char *cpu, chordal_level level, chordal_emit emit, chordal_bytes *output);
void chordal_bytes_free(chordal_bytes bytes);

/* The JIT. It compiles for this machine's processor unless it is given another. Any thread may use it. */
chordal_error *chordal_jit_new(chordal_level level, chordal_jit **jit);
chordal_error *chordal_jit_new_for(const char *cpu, chordal_level level, chordal_jit **jit);
void chordal_jit_free(chordal_jit *jit);
chordal_error *chordal_jit_announce(chordal_jit *jit, bool to_perf, bool to_gdb);
chordal_error *chordal_jit_define_host(chordal_jit *jit, const char *name, const void *address);
chordal_error *chordal_jit_declare(chordal_jit *jit, const char *name);
chordal_error *chordal_jit_add(chordal_jit *jit, const chordal_module *module);
chordal_error *chordal_jit_run_constructors(chordal_jit *jit);
chordal_error *chordal_jit_address(chordal_jit *jit, const char *name, void **address);
chordal_error *chordal_jit_free_name(chordal_jit *jit, const char *name);
chordal_error *chordal_jit_free_replaced(chordal_jit *jit);
chordal_error *chordal_jit_compile(chordal_jit *jit, const chordal_module *module, chordal_level level,
                                   chordal_compiled **compiled);
void chordal_compiled_free(chordal_compiled *compiled);
/* Takes `compiled`, even if it fails. `version` may be null. */
chordal_error *chordal_jit_install(chordal_jit *jit, chordal_compiled *compiled, chordal_version **version);
chordal_error *chordal_jit_define_lazy(chordal_jit *jit, const char *name,
                                       chordal_error *(*compile)(chordal_jit *jit, const char *name, void *data), void *data);
chordal_error *chordal_jit_activate(chordal_jit *jit, const chordal_version *version);
/* Frees the version's code, and takes the handle even if it fails. */
chordal_error *chordal_jit_free_version(chordal_jit *jit, chordal_version *version);

/* Versions of loaded code, and places in them. A location's strings and version last until it is freed. */
typedef struct { uintptr_t start, end; } chordal_range;
typedef struct { const char *function, *file; uint32_t line, column; } chordal_source_position;
chordal_range chordal_version_range(const chordal_version *version);
chordal_error *chordal_version_address(const chordal_version *version, const char *name, void **address);
/* Drops the handle, and frees nothing that the JIT still holds. */
void chordal_version_release(chordal_version *version);
/* Gives null if no function of the JIT holds the address. */
chordal_error *chordal_jit_locate(chordal_jit *jit, uintptr_t address, chordal_location **location);
const chordal_version *chordal_location_version(const chordal_location *location);
const char *chordal_location_function(const chordal_location *location);
chordal_range chordal_location_function_range(const chordal_location *location);
/* The position, and then each inlined call that leads to it; null after the last. */
const chordal_source_position *chordal_location_position(const chordal_location *location, size_t index);
void chordal_location_free(chordal_location *location);

/* Types. */
chordal_type chordal_struct_type(chordal_builder *b, const chordal_type *members, size_t count, bool packed);
chordal_type chordal_union_type(chordal_builder *b, const chordal_type *members, size_t count);
chordal_type chordal_array_type(chordal_builder *b, chordal_type element, uint64_t length);
uint64_t chordal_size_of(chordal_builder *b, chordal_type type);
uint64_t chordal_align_of(chordal_builder *b, chordal_type type);
uint64_t chordal_offset_of(chordal_builder *b, chordal_type aggregate, uint64_t index);

/* Functions and globals. */
void chordal_set_shared_library(chordal_builder *b, bool shared);
void chordal_set_position(chordal_builder *b, const char *file, uint32_t line, uint32_t column);
chordal_global chordal_declare_function(chordal_builder *b, const char *name, const chordal_signature *signature);
chordal_global chordal_declare_global(chordal_builder *b, const char *name, chordal_type type, chordal_storage storage);
void chordal_define_global(chordal_builder *b, chordal_global global, const chordal_constant *contents);
chordal_global chordal_string_global(chordal_builder *b, const void *bytes, size_t size);
void chordal_set_linkage(chordal_builder *b, chordal_global global, chordal_linkage linkage);
void chordal_begin_function(chordal_builder *b, chordal_global function);
void chordal_end_function(chordal_builder *b);

/* Debug information; docs/debugging.md is the guide. A bit-field has the bits from start up to end. */
typedef struct {
    const char *name;
    int64_t value;
} chordal_enumerator;
/* What the handle of a place is: the bits of a chordal_var, of a chordal_value, or of one that is an address. */
typedef enum { CHORDAL_IN_VARIABLE, CHORDAL_IS_VALUE, CHORDAL_AT_ADDRESS } chordal_place_kind;
chordal_debug_type chordal_debug_scalar(chordal_builder *b, const char *name, chordal_type type);
chordal_debug_type chordal_debug_pointer(chordal_builder *b, chordal_debug_type to);
chordal_debug_type chordal_debug_alias(chordal_builder *b, const char *name, chordal_debug_type of);
chordal_debug_type chordal_debug_array(chordal_builder *b, chordal_debug_type element, uint64_t length);
chordal_debug_type chordal_debug_enum(chordal_builder *b, const char *name, chordal_debug_type integer, const chordal_enumerator *values, size_t count);
chordal_debug_type chordal_debug_signature(chordal_builder *b, const chordal_debug_type *params, size_t count, chordal_debug_type result);
chordal_debug_type chordal_debug_record(chordal_builder *b, const char *name, chordal_type layout);
void chordal_debug_member(chordal_builder *b, chordal_debug_type record, uint64_t index, const char *name, chordal_debug_type type);
void chordal_debug_bit_field(chordal_builder *b, chordal_debug_type record, uint64_t start, uint64_t end, const char *name, chordal_debug_type type);
void chordal_describe_module(chordal_builder *b, const char *file, const char *directory);
void chordal_describe_global(chordal_builder *b, chordal_global global, const char *name, chordal_debug_type type);
void chordal_describe_function(chordal_builder *b, const char *name, chordal_debug_type result);
void chordal_begin_scope(chordal_builder *b);
void chordal_end_scope(chordal_builder *b);
void chordal_describe_param(chordal_builder *b, const char *name, chordal_debug_type type, chordal_place_kind kind, uint64_t handle);
void chordal_describe_local(chordal_builder *b, const char *name, chordal_debug_type type, chordal_place_kind kind, uint64_t handle);

/* Values and variables. */
chordal_value chordal_param(chordal_builder *b, size_t index);
chordal_value chordal_int(chordal_builder *b, chordal_type type, int64_t value);
chordal_value chordal_float(chordal_builder *b, chordal_type type, double value);
chordal_value chordal_string(chordal_builder *b, const char *text);
chordal_value chordal_address(chordal_builder *b, chordal_global global);
chordal_var chordal_variable(chordal_builder *b, chordal_type type);
void chordal_set(chordal_builder *b, chordal_var variable, chordal_value value);
chordal_value chordal_get(chordal_builder *b, chordal_var variable);
chordal_value chordal_binary(chordal_builder *b, chordal_binary_op op, chordal_value x, chordal_value y);
chordal_value chordal_unary(chordal_builder *b, chordal_unary_op op, chordal_value x);
chordal_value chordal_compare(chordal_builder *b, chordal_comparison relation, chordal_value x, chordal_value y);
chordal_value chordal_select(chordal_builder *b, chordal_value condition, chordal_value if_true, chordal_value if_false);
chordal_value chordal_cast(chordal_builder *b, chordal_value value, chordal_type to);
chordal_value chordal_bitcast(chordal_builder *b, chordal_value value, chordal_type to);
chordal_value chordal_aggregate(chordal_builder *b, chordal_type type, const chordal_value *members, size_t count);
chordal_value chordal_member(chordal_builder *b, chordal_value aggregate, uint64_t index);

/* Memory. */
chordal_value chordal_stack_slot(chordal_builder *b, chordal_type type);
chordal_value chordal_stack_allocate(chordal_builder *b, chordal_value bytes);
chordal_value chordal_member_address(chordal_builder *b, chordal_value address, chordal_type aggregate, uint64_t index);
chordal_value chordal_element_address(chordal_builder *b, chordal_value address, chordal_type element, chordal_value index);
chordal_value chordal_load(chordal_builder *b, chordal_type type, chordal_value address);
void chordal_store(chordal_builder *b, chordal_value address, chordal_value value);
chordal_value chordal_load_volatile(chordal_builder *b, chordal_type type, chordal_value address);
void chordal_store_volatile(chordal_builder *b, chordal_value address, chordal_value value);
void chordal_copy_bytes(chordal_builder *b, chordal_value to, chordal_value from, chordal_value count);
void chordal_fill_bytes(chordal_builder *b, chordal_value to, chordal_value byte, chordal_value count);
chordal_value chordal_atomic_load(chordal_builder *b, chordal_type type, chordal_value address, chordal_ordering ordering);
void chordal_atomic_store(chordal_builder *b, chordal_value address, chordal_value value, chordal_ordering ordering);
chordal_value chordal_atomic_update(chordal_builder *b, chordal_update update, chordal_value address, chordal_value operand, chordal_ordering ordering);
chordal_value chordal_compare_exchange(chordal_builder *b, chordal_value address, chordal_value expected, chordal_value desired, chordal_ordering ordering);
void chordal_fence(chordal_builder *b, chordal_ordering ordering);

/* Calls. */
chordal_value chordal_call(chordal_builder *b, chordal_global function, const chordal_value *arguments, size_t count);
chordal_value chordal_call_indirect(chordal_builder *b, chordal_value address, const chordal_signature *signature, const chordal_value *arguments, size_t count);
void chordal_tail_call(chordal_builder *b, chordal_value address, const chordal_value *arguments, size_t count);
void chordal_ret(chordal_builder *b, chordal_value value);
void chordal_ret_void(chordal_builder *b);
chordal_value chordal_va_start(chordal_builder *b);
chordal_value chordal_va_arg(chordal_builder *b, chordal_value list, chordal_type type);
chordal_value chordal_va_list_argument(chordal_builder *b, chordal_value list);

/* Control flow. */
chordal_label chordal_block(chordal_builder *b);
chordal_label chordal_current_block(chordal_builder *b);
void chordal_switch_to(chordal_builder *b, chordal_label block);
void chordal_jump(chordal_builder *b, chordal_label to);
void chordal_branch(chordal_builder *b, chordal_value condition, chordal_label if_true, chordal_label if_false);
void chordal_switch(chordal_builder *b, chordal_value selector, const chordal_case *cases, size_t count, chordal_label otherwise);
void chordal_trap(chordal_builder *b);
void chordal_unreachable(chordal_builder *b);
void chordal_begin_if(chordal_builder *b, chordal_value condition);
void chordal_begin_else(chordal_builder *b);
void chordal_end_if(chordal_builder *b);
void chordal_begin_loop(chordal_builder *b);
void chordal_break_unless(chordal_builder *b, chordal_value condition);
void chordal_break_loop(chordal_builder *b);
void chordal_continue_loop(chordal_builder *b);
void chordal_end_loop(chordal_builder *b);

#ifdef __cplusplus
}
#endif

#endif
