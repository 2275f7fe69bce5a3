/* Chordal's C API: build a module, and compile it to an object, to assembly or into memory.
 * This file is generated from the crate chordal-capi.
 *
 * Each function of the builder and of the JIT does what the Rust method of its name does; docs/library.md is the guide.
 * A function that can fail returns an error, which is null on success and else the caller's to free. The builder's
 * functions return none: the builder keeps the first misuse, does nothing more, and chordal_finish reports it.
 * Strings are UTF-8 and end with a zero. Nothing that is passed in is kept. Freeing null does nothing. An object may be
 * used from any thread, but from only one at a time, except a JIT and a version.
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
typedef enum {
    CHORDAL_FORMAT_CHORDAL, CHORDAL_FORMAT_LLVM, CHORDAL_FORMAT_QBE
} chordal_format;
typedef struct chordal_module chordal_module;
typedef enum {
    CHORDAL_O0, CHORDAL_O1, CHORDAL_O2, CHORDAL_OS, CHORDAL_OZ
} chordal_level;
typedef enum {
    CHORDAL_EMIT_OBJECT, CHORDAL_EMIT_ASSEMBLY, CHORDAL_EMIT_IR
} chordal_emit;
typedef struct {
    uint8_t *data;
    size_t size;
} chordal_bytes;
typedef struct {
    chordal_level level;
    /* As for chordal_compile_for. */
    const char *cpu;
    /* With 0 or 1, none is started. */
    size_t threads;
    /* Allows running the system's assembler, for assembly that holds more than Chordal can encode. */
    bool system_assembler;
} chordal_options;
typedef struct chordal_builder chordal_builder;
typedef struct chordal_jit chordal_jit;
typedef struct chordal_compiled chordal_compiled;
typedef struct chordal_version chordal_version;
/* Defines the function `name`, and gives an error if it cannot. `jit` is valid during the call. */
typedef chordal_error *(*chordal_lazy_callback)(chordal_jit *jit, const char *name, void *data);
/* The addresses from `start` up to `end`. */
typedef struct {
    size_t start;
    size_t end;
} chordal_range;
typedef struct chordal_location chordal_location;
/* A place in the user's program, and the function that it is in. */
typedef struct {
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t column;
} chordal_source_position;
typedef struct chordal_stack_maps chordal_stack_maps;
typedef struct chordal_frame chordal_frame;
/* `frame` is valid during the call. */
typedef void (*chordal_frame_visitor)(const chordal_frame *frame, void *data);
typedef struct chordal_stack_map chordal_stack_map;
/* Where a value for deoptimisation is: in `bits`, or at `offset`, as a reference or as eight zero-extended bytes. */
typedef struct {
    bool is_constant;
    bool is_reference;
    int32_t offset;
    uint64_t bits;
} chordal_deopt_value;
/* One of these constants, or a type that the same builder has made. */
typedef uint64_t chordal_type;
enum {
    CHORDAL_VOID, CHORDAL_BOOL, CHORDAL_I8, CHORDAL_U8, CHORDAL_I16, CHORDAL_U16, CHORDAL_I32, CHORDAL_U32,
    CHORDAL_I64, CHORDAL_U64, CHORDAL_I128, CHORDAL_U128, CHORDAL_ISIZE, CHORDAL_USIZE, CHORDAL_F32, CHORDAL_F64,
    CHORDAL_LONG_DOUBLE, CHORDAL_PTR
};
typedef struct { uint64_t bits; } chordal_value;
typedef struct { uint64_t bits; } chordal_global;
typedef struct {
    const chordal_type *params;
    size_t param_count;
    chordal_type result;
    bool variadic;
} chordal_signature;
typedef enum {
    CHORDAL_CONVENTION_C, CHORDAL_CONVENTION_FAST, CHORDAL_CONVENTION_STDCALL, CHORDAL_CONVENTION_FASTCALL,
    CHORDAL_CONVENTION_THISCALL, CHORDAL_CONVENTION_WIN64, CHORDAL_CONVENTION_PRESERVE_MOST,
    CHORDAL_CONVENTION_PRESERVE_NONE
} chordal_convention;
typedef enum {
    CHORDAL_MUTABLE, CHORDAL_READ_ONLY, CHORDAL_THREAD_LOCAL
} chordal_storage;
typedef enum {
    CHORDAL_ZERO, CHORDAL_INT, CHORDAL_FLOAT, CHORDAL_BYTES, CHORDAL_ADDRESS, CHORDAL_MEMBERS
} chordal_constant_kind;
/* The initial contents of a global variable. Each kind reads only its own fields. */
typedef struct {
    chordal_constant_kind kind;
    /* Of CHORDAL_INT; the bytes that CHORDAL_ADDRESS adds. */
    int64_t integer;
    /* Of CHORDAL_FLOAT. */
    double real;
    /* Of CHORDAL_ADDRESS. */
    chordal_global global;
    /* CHORDAL_BYTES has count bytes here, and CHORDAL_MEMBERS count constants. */
    const void *data;
    size_t count;
} chordal_constant;
typedef enum {
    CHORDAL_PUBLIC, CHORDAL_HIDDEN, CHORDAL_INTERNAL, CHORDAL_WEAK
} chordal_linkage;
typedef uint32_t chordal_effects;
enum {
    CHORDAL_NO_RETURN = 1, CHORDAL_NO_UNWIND = 2, CHORDAL_NO_READ = 4, CHORDAL_NO_WRITE = 8,
    CHORDAL_ARGUMENT_MEMORY_ONLY = 16, CHORDAL_WILL_RETURN = 32, CHORDAL_RETURNS_TWICE = 64, CHORDAL_COLD = 128,
    CHORDAL_NO_BUILTIN = 256, CHORDAL_NO_PLT = 512, CHORDAL_NO_MERGE = 1024, CHORDAL_ALLOCATES = 2048,
    CHORDAL_FREES = 4096, CHORDAL_NO_COLLECT = 8192, CHORDAL_UNTRACKED = 16384, CHORDAL_MAY_RETURN_TWICE = 32768
};
typedef uint32_t chordal_attributes;
enum {
    CHORDAL_FRAME_POINTER = 1, CHORDAL_FRAME_POINTER_UNLESS_LEAF = 2, CHORDAL_NO_RED_ZONE = 4, CHORDAL_PROBE_STACK = 8,
    CHORDAL_PROTECT_STACK = 16, CHORDAL_OPTIMIZE_SIZE = 32, CHORDAL_NO_OPTIMIZE = 64, CHORDAL_NAKED = 128,
    CHORDAL_REALIGN_STACK = 256, CHORDAL_NO_JUMP_TABLES = 512, CHORDAL_RESERVE_FRAME_POINTER = 1024,
    CHORDAL_NO_PROTECT_STACK = 2048, CHORDAL_MINIMIZE_SIZE = 4128, CHORDAL_GC = 8192,
    CHORDAL_MARK_BRANCH_TARGETS = 16384, CHORDAL_SIGN_RETURN_ADDRESS = 32768, CHORDAL_SIGN_IN_LEAF = 98304,
    CHORDAL_CLEAR_USED_REGISTERS = 131072, CHORDAL_CLEAR_ALL_REGISTERS = 393216,
    CHORDAL_CLEAR_FLOAT_REGISTERS = 524288, CHORDAL_GENERAL_REGISTERS_ONLY = 1048576,
    CHORDAL_SAVE_ALL_REGISTERS = 2097152, CHORDAL_STRICT_FLOAT = 4194304, CHORDAL_NO_LIBRARY = 268435456,
    CHORDAL_INTEGER_ADDRESSES = 536870912, CHORDAL_POINT_AT_FRAME_RECORD = 1073741824
};
typedef enum {
    CHORDAL_INLINE_AUTO, CHORDAL_INLINE_HINT, CHORDAL_INLINE_ALWAYS, CHORDAL_INLINE_NEVER
} chordal_inlining;
typedef enum {
    CHORDAL_TUNE_GENERIC, CHORDAL_TUNE_SKYLAKE
} chordal_tuning;
typedef enum {
    CHORDAL_LINKAGE_EXTERNAL, CHORDAL_LINKAGE_INTERNAL, CHORDAL_LINKAGE_PRIVATE, CHORDAL_LINKAGE_WEAK,
    CHORDAL_LINKAGE_WEAK_ODR, CHORDAL_LINKAGE_LINK_ONCE, CHORDAL_LINKAGE_LINK_ONCE_ODR, CHORDAL_LINKAGE_COMMON,
    CHORDAL_LINKAGE_AVAILABLE_EXTERNALLY
} chordal_ir_linkage;
typedef enum {
    CHORDAL_VISIBILITY_DEFAULT, CHORDAL_VISIBILITY_HIDDEN, CHORDAL_VISIBILITY_PROTECTED
} chordal_visibility;
typedef enum {
    CHORDAL_TLS_GENERAL_DYNAMIC, CHORDAL_TLS_LOCAL_DYNAMIC, CHORDAL_TLS_INITIAL_EXEC, CHORDAL_TLS_LOCAL_EXEC
} chordal_tls_model;
typedef uint32_t chordal_param_facts;
enum {
    CHORDAL_PARAM_NO_ALIAS = 1, CHORDAL_PARAM_NO_CAPTURE = 2, CHORDAL_PARAM_READ_ONLY = 4, CHORDAL_PARAM_NON_NULL = 8,
    CHORDAL_PARAM_ALLOCATION_SIZE = 16, CHORDAL_PARAM_CAPTURES_ADDRESS = 32, CHORDAL_PARAM_CAPTURES_TO_READ = 64,
    CHORDAL_PARAM_DEAD_ON_RETURN = 128, CHORDAL_PARAM_DEAD_ON_UNWIND = 256
};
/* The values from first to last, which may wrap round; without is_known, all values. */
typedef struct {
    bool is_known;
    int64_t first;
    int64_t last;
} chordal_bounds;
/* Promises about a parameter or a result. Zeros promise nothing. */
typedef struct {
    chordal_param_facts facts;
    uint32_t dereferenceable;
    uint32_t object_bytes;
    chordal_bounds range;
} chordal_promises;
typedef struct { uint64_t bits; } chordal_var;
typedef enum {
    CHORDAL_ADD, CHORDAL_SUB, CHORDAL_MUL, CHORDAL_DIV, CHORDAL_REM, CHORDAL_AND, CHORDAL_OR, CHORDAL_XOR, CHORDAL_SHL,
    CHORDAL_SHR, CHORDAL_ROTATE_LEFT, CHORDAL_ROTATE_RIGHT, CHORDAL_MIN, CHORDAL_MAX, CHORDAL_ADD_OVERFLOWS,
    CHORDAL_SUB_OVERFLOWS, CHORDAL_MUL_OVERFLOWS
} chordal_binary_op;
typedef uint32_t chordal_flags;
enum {
    CHORDAL_NO_SIGNED_WRAP = 1, CHORDAL_NO_UNSIGNED_WRAP = 2, CHORDAL_EXACT = 4, CHORDAL_DISJOINT = 8,
    CHORDAL_NON_NEGATIVE = 16, CHORDAL_IN_BOUNDS = 32, CHORDAL_NON_ZERO = 64, CHORDAL_REASSOCIATE = 256,
    CHORDAL_NO_NANS = 512, CHORDAL_NO_INFINITIES = 1024, CHORDAL_NO_SIGNED_ZEROS = 2048, CHORDAL_RECIPROCAL = 4096,
    CHORDAL_CONTRACT = 8192, CHORDAL_APPROXIMATE = 16384, CHORDAL_FAST_MATH = 32512
};
typedef enum {
    CHORDAL_NEG, CHORDAL_NOT, CHORDAL_ABS, CHORDAL_SQRT, CHORDAL_FLOOR, CHORDAL_CEIL, CHORDAL_LEADING_ZEROS,
    CHORDAL_TRAILING_ZEROS, CHORDAL_COUNT_ONES, CHORDAL_SWAP_BYTES
} chordal_unary_op;
typedef enum {
    CHORDAL_EQ, CHORDAL_NE, CHORDAL_LT, CHORDAL_LE, CHORDAL_GT, CHORDAL_GE
} chordal_comparison;
typedef struct { uint64_t bits; } chordal_gc_root;
typedef enum {
    CHORDAL_RELAXED, CHORDAL_ACQUIRE, CHORDAL_RELEASE, CHORDAL_ACQ_REL, CHORDAL_SEQ_CST
} chordal_ordering;
typedef struct { uint64_t bits; } chordal_tag;
/* How memory is touched. All zeros, or a null pointer, is a plain access that is naturally aligned. */
typedef struct {
    uint32_t align;
    bool is_volatile;
    bool is_atomic;
    chordal_ordering ordering;
    bool is_inline;
    bool overrun;
    chordal_tag tag;
    /* Alias scopes, with a bit for each. */
    uint32_t inside;
    uint32_t apart;
    chordal_bounds range;
    uint32_t dereferenceable;
    bool invariant;
} chordal_access;
typedef enum {
    CHORDAL_UPDATE_EXCHANGE, CHORDAL_UPDATE_ADD, CHORDAL_UPDATE_SUB, CHORDAL_UPDATE_AND, CHORDAL_UPDATE_OR,
    CHORDAL_UPDATE_XOR
} chordal_update;
typedef struct { uint64_t bits; } chordal_source_type;
typedef struct {
    uint64_t offset;
    chordal_source_type ty;
} chordal_alias_member;
typedef enum {
    CHORDAL_TAIL_NO, CHORDAL_TAIL_ALLOWED, CHORDAL_TAIL_REQUIRED, CHORDAL_TAIL_NEVER
} chordal_tail;
typedef struct { uint64_t bits; } chordal_label;
/* A way to a block, with values for its parameters. If no edge of a block has a weight, the compiler guesses. */
typedef struct {
    chordal_label to;
    const chordal_value *arguments;
    size_t count;
    uint32_t weight;
} chordal_edge;
/* What a call says beyond its callee and its arguments. All zeros, or a null pointer, says nothing. */
typedef struct {
    chordal_effects effects;
    chordal_inlining inlining;
    chordal_tail tail;
    const chordal_edge *unwind_to;
    const chordal_value *deopt;
    size_t deopt_count;
} chordal_call_options;
typedef struct {
    chordal_value exception;
    chordal_value selector;
} chordal_caught;
/* A filter matches any type but these. Any other clause catches its one type, or any if it has none. */
typedef struct {
    bool is_filter;
    const chordal_global *types;
    size_t count;
} chordal_clause;
typedef struct {
    int64_t value;
    chordal_label to;
} chordal_case;
typedef struct {
    int64_t value;
    chordal_edge edge;
} chordal_edge_case;
typedef struct { uint64_t bits; } chordal_debug_type;
typedef struct {
    const char *name;
    int64_t value;
} chordal_enumerator;
typedef enum {
    CHORDAL_IN_VARIABLE, CHORDAL_IS_VALUE, CHORDAL_AT_ADDRESS
} chordal_place_kind;
typedef enum {
    CHORDAL_EXTEND_NONE, CHORDAL_EXTEND_SIGN, CHORDAL_EXTEND_ZERO
} chordal_extension;
typedef enum {
    CHORDAL_PASS_DIRECT, CHORDAL_PASS_GROUP, CHORDAL_PASS_WIDE_INT, CHORDAL_PASS_BY_VALUE, CHORDAL_PASS_RESULT_POINTER,
    CHORDAL_PASS_NEST, CHORDAL_PASS_ENVIRONMENT, CHORDAL_PASS_AGGREGATE, CHORDAL_PASS_AGGREGATE_RESULT,
    CHORDAL_PASS_DEOPT, CHORDAL_PASS_DEOPT_REFERENCE
} chordal_passing;
/* So many scalars of one type, side by side in an aggregate. */
typedef struct {
    uint64_t offset;
    chordal_type ty;
    uint64_t count;
} chordal_field;
/* A parameter or a result, as docs/ir.md describes it. Zeros after the type make it a plain one. */
typedef struct {
    chordal_type ty;
    chordal_extension extension;
    bool in_register;
    bool avx_registers;
    chordal_promises promises;
    chordal_passing passing;
    /* The bytes of what is passed by value or as an aggregate; the parameters of a group or a wide integer. */
    uint64_t size;
    uint32_t align;
    /* Of an aggregate. */
    bool has_union;
    const chordal_field *fields;
    size_t field_count;
} chordal_ir_param;
typedef struct {
    const chordal_ir_param *params;
    size_t param_count;
    const chordal_ir_param *results;
    size_t result_count;
    chordal_convention convention;
    bool variadic;
    /* At a variadic call, how many of the last parameters are for its extra arguments. */
    size_t extra_count;
} chordal_ir_signature;
typedef enum {
    CHORDAL_PIECE_BYTES, CHORDAL_PIECE_ZEROS, CHORDAL_PIECE_ADDRESS
} chordal_piece_kind;
/* A piece of a variable's contents, of so many bytes. */
typedef struct {
    chordal_piece_kind kind;
    uint64_t size;
    /* Of CHORDAL_PIECE_BYTES. */
    const void *data;
    /* An address is that of target, plus addend, less that of minus unless that is all zeros. */
    chordal_global target;
    int64_t addend;
    chordal_global minus;
} chordal_piece;
typedef uint32_t chordal_protections;
enum {
    CHORDAL_FIT_FOR_BRANCH_TARGETS = 1, CHORDAL_FIT_FOR_SIGNED_RETURNS = 2, CHORDAL_FIT_FOR_SHADOW_STACK = 4
};
/* An operation of the IR, from chordal_find_op. Its number may change with each release. */
typedef uint32_t chordal_opcode;
typedef enum {
    CHORDAL_DETAIL_NONE, CHORDAL_DETAIL_INT_COND, CHORDAL_DETAIL_FLOAT_COND, CHORDAL_DETAIL_REDUCTION,
    CHORDAL_DETAIL_ACCESS, CHORDAL_DETAIL_UPDATE, CHORDAL_DETAIL_ALIGN, CHORDAL_DETAIL_LEVEL, CHORDAL_DETAIL_PREFETCH,
    CHORDAL_DETAIL_SIZE_QUESTION, CHORDAL_DETAIL_SCOPES, CHORDAL_DETAIL_TYPE
} chordal_detail_kind;
typedef enum {
    CHORDAL_INT_EQ, CHORDAL_INT_NE, CHORDAL_INT_SLT, CHORDAL_INT_SGE, CHORDAL_INT_SGT, CHORDAL_INT_SLE,
    CHORDAL_INT_ULT, CHORDAL_INT_UGE, CHORDAL_INT_UGT, CHORDAL_INT_ULE
} chordal_int_cond;
typedef uint32_t chordal_float_cond;
enum {
    CHORDAL_FLOAT_EQUAL = 1, CHORDAL_FLOAT_GREATER = 2, CHORDAL_FLOAT_LESS = 4, CHORDAL_FLOAT_UNORDERED = 8
};
typedef enum {
    CHORDAL_RMW_XCHG, CHORDAL_RMW_ADD, CHORDAL_RMW_SUB, CHORDAL_RMW_AND, CHORDAL_RMW_NAND, CHORDAL_RMW_OR,
    CHORDAL_RMW_XOR, CHORDAL_RMW_SMAX, CHORDAL_RMW_SMIN, CHORDAL_RMW_UMAX, CHORDAL_RMW_UMIN, CHORDAL_RMW_FADD,
    CHORDAL_RMW_FSUB, CHORDAL_RMW_FMAX, CHORDAL_RMW_FMIN
} chordal_rmw_op;
typedef uint32_t chordal_size_question;
enum {
    CHORDAL_SIZE_AT_LEAST = 1, CHORDAL_SIZE_NULL_UNKNOWN = 2, CHORDAL_SIZE_DYNAMIC = 4
};
/* What an operation says beyond its operands. Each kind reads only its own fields. */
typedef struct {
    chordal_detail_kind kind;
    chordal_int_cond int_cond;
    /* The outcomes for which it holds. */
    chordal_float_cond float_cond;
    chordal_opcode reduction;
    /* Of an access, and of an update. */
    chordal_access access;
    chordal_rmw_op update;
    /* The alignment, the level, the locality of a prefetch, or the scopes. */
    uint32_t number;
    /* Of a prefetch. */
    bool write;
    chordal_size_question size_question;
    /* Of CHORDAL_DETAIL_TYPE; all zeros stand for the clause that catches everything. */
    chordal_global global;
} chordal_detail;
typedef enum {
    CHORDAL_RISK_NONE, CHORDAL_RISK_ADDRESS_TAKEN, CHORDAL_RISK_MAYBE_ARRAY, CHORDAL_RISK_SMALL_ARRAY,
    CHORDAL_RISK_ARRAY, CHORDAL_RISK_BUFFER
} chordal_risk;
typedef enum {
    CHORDAL_ASM_OUTPUT, CHORDAL_ASM_EARLY_OUTPUT, CHORDAL_ASM_INPUT, CHORDAL_ASM_INDIRECT_INPUT,
    CHORDAL_ASM_INDIRECT_OUTPUT, CHORDAL_ASM_LABEL
} chordal_asm_role;
typedef struct {
    chordal_asm_role role;
    const char *constraint;
    chordal_type ty;
} chordal_asm_operand;
typedef struct {
    const char *text;
    const chordal_asm_operand *operands;
    size_t operand_count;
    const char *const *clobbers;
    size_t clobber_count;
    bool is_volatile;
    bool uses_stack;
    bool intel;
} chordal_inline_asm;
typedef struct { uint64_t bits; } chordal_ir_var;
typedef struct { uint64_t bits; } chordal_entry;
typedef enum {
    CHORDAL_DATUM_FLAG, CHORDAL_DATUM_UNSIGNED, CHORDAL_DATUM_SIGNED, CHORDAL_DATUM_TEXT, CHORDAL_DATUM_BYTES,
    CHORDAL_DATUM_ENTRY, CHORDAL_DATUM_FILE, CHORDAL_DATUM_PLACE
} chordal_datum_kind;
typedef enum {
    CHORDAL_TERM_VALUE, CHORDAL_TERM_CONSTANT, CHORDAL_TERM_ADDRESS, CHORDAL_TERM_OPERATION, CHORDAL_TERM_LOAD
} chordal_term_kind;
/* One step of a program for the debugger. Each kind reads only its own fields. */
typedef struct {
    chordal_term_kind kind;
    /* The constant, the bytes to add to an address, DWARF's code of the operation, or the bytes to load. */
    int64_t number;
    chordal_value value;
    chordal_global global;
} chordal_term;
/* Where some bytes of a variable are. A size of UINT32_MAX is all the rest. */
typedef struct {
    uint32_t offset;
    uint32_t size;
    bool in_memory;
    const chordal_term *terms;
    size_t count;
} chordal_part;
/* The value of an attribute. Each kind reads only its own fields. */
typedef struct {
    chordal_datum_kind kind;
    int64_t number;
    /* A text, or the name of a file. */
    const char *text;
    chordal_entry entry;
    /* So many bytes, or parts of a place. */
    size_t count;
    const void *bytes;
    const chordal_part *parts;
} chordal_datum;
typedef struct { uint64_t bits; } chordal_inlined;

/* Errors. */
/* The message lasts until the error is freed. */
const char *chordal_error_message(const chordal_error *error);
void chordal_error_free(chordal_error *error);

/* Modules. */
/* LLVM IR may be text or bitcode. A null target is the one that the text names, or else this machine. */
chordal_error *chordal_read(const void *text, size_t size, chordal_format format, const char *target,
    chordal_module **module);
void chordal_module_free(chordal_module *module);
/* Makes a new module of copies of these. */
chordal_error *chordal_merge(const chordal_module *const *modules, size_t count, chordal_module **merged);
/* The two must be different modules. */
chordal_error *chordal_import_helpers(chordal_module *module, const chordal_module *helpers);
chordal_error *chordal_compile(const chordal_module *module, chordal_level level, chordal_emit emit,
    chordal_bytes *output);
/* The processor is "native" or one of LLVM's names, with any extensions: "x86-64-v3", "znver4", "generic+lse".
 * Null is the one that each function's input names. */
chordal_error *chordal_compile_for(const chordal_module *module, const char *cpu, chordal_level level,
    chordal_emit emit, chordal_bytes *output);
chordal_error *chordal_compile_with(const chordal_module *module, const chordal_options *how, chordal_emit emit,
    chordal_bytes *output);
void chordal_bytes_free(chordal_bytes bytes);

/* Builders. */
/* A null target is this machine. */
chordal_error *chordal_builder_new(const char *target, chordal_builder **builder);
void chordal_builder_free(chordal_builder *builder);
chordal_error *chordal_check(const chordal_builder *builder);
/* Frees the builder, whether it succeeds or not. */
chordal_error *chordal_finish(chordal_builder *builder, chordal_module **module);

/* The JIT. It compiles for this machine's processor unless it is given another. Any thread may use it. */
chordal_error *chordal_jit_new(chordal_level level, chordal_jit **jit);
chordal_error *chordal_jit_new_for(const char *cpu, chordal_level level, chordal_jit **jit);
void chordal_jit_free(chordal_jit *jit);
chordal_error *chordal_jit_announce(const chordal_jit *jit, bool to_perf, bool to_gdb);
chordal_error *chordal_jit_define_host(const chordal_jit *jit, const char *name, const void *address);
chordal_error *chordal_jit_declare(const chordal_jit *jit, const char *name);
chordal_error *chordal_jit_add(const chordal_jit *jit, const chordal_module *module);
/* Compiles a copy of `module` on the calling thread, and changes nothing in the JIT. */
chordal_error *chordal_jit_compile(const chordal_jit *jit, const chordal_module *module, chordal_level level,
    chordal_compiled **compiled);
/* Frees code that is not to be installed. */
void chordal_compiled_free(chordal_compiled *compiled);
/* Takes `compiled`, even if it fails. `version` may be null, if no handle is wanted. */
chordal_error *chordal_jit_install(const chordal_jit *jit, chordal_compiled *compiled, chordal_version **version);
/* Has the next call of a function run `compile` with `data`, on the caller's thread. */
chordal_error *chordal_jit_define_lazy(const chordal_jit *jit, const char *name, chordal_lazy_callback compile,
    void *data);
chordal_error *chordal_jit_activate(const chordal_jit *jit, const chordal_version *version);
/* Frees the version's code, and takes the handle even if it fails. */
chordal_error *chordal_jit_free_version(const chordal_jit *jit, chordal_version *version);
chordal_error *chordal_jit_run_constructors(const chordal_jit *jit);
chordal_error *chordal_jit_address(const chordal_jit *jit, const char *name, void **address);
chordal_error *chordal_jit_free_name(const chordal_jit *jit, const char *name);
chordal_error *chordal_jit_free_replaced(const chordal_jit *jit);

/* Versions of loaded code, and places in them. A location's strings and version last until it is freed. */
chordal_range chordal_version_range(const chordal_version *version);
chordal_error *chordal_version_address(const chordal_version *version, const char *name, void **address);
/* Drops the handle, and frees nothing that the JIT still holds. */
void chordal_version_release(chordal_version *version);
/* Gives null if no function of the JIT holds the address. */
chordal_error *chordal_jit_locate(const chordal_jit *jit, size_t address, chordal_location **location);
const chordal_version *chordal_location_version(const chordal_location *location);
const char *chordal_location_function(const chordal_location *location);
chordal_range chordal_location_function_range(const chordal_location *location);
/* The position, and then each inlined call that leads to it; null after the last. */
const chordal_source_position *chordal_location_position(const chordal_location *location, size_t index);
void chordal_location_free(chordal_location *location);

/* Stack maps; docs/gc.md is the guide. Any number of threads may find and walk at once. A list is read by index,
 * until that gives null or false. */
chordal_error *chordal_stack_maps_new(chordal_stack_maps **maps);
void chordal_stack_maps_free(chordal_stack_maps *maps);
/* The JIT's code then stays until `maps` is freed too. */
chordal_error *chordal_stack_maps_add_jit(chordal_stack_maps *maps, const chordal_jit *jit);
/* Takes the addresses of `__start_chordal_stack_maps` and `__stop_chordal_stack_maps` in a file that stays loaded. */
chordal_error *chordal_stack_maps_add_section(chordal_stack_maps *maps, const void *start, const void *end);
chordal_error *chordal_stack_maps_walk(const chordal_stack_maps *maps, chordal_frame_visitor visit, void *data);
size_t chordal_frame_return_address(const chordal_frame *frame);
/* The address of a word that holds a reference. */
void *chordal_frame_root(const chordal_frame *frame, size_t index);
bool chordal_frame_value(const chordal_frame *frame, size_t index, uint64_t *bits);
/* Gives null if the call has no map. */
chordal_error *chordal_stack_maps_find(const chordal_stack_maps *maps, size_t return_address, chordal_stack_map **map);
uint16_t chordal_stack_map_base_register(const chordal_stack_map *map);
bool chordal_stack_map_root(const chordal_stack_map *map, size_t index, int32_t *offset);
bool chordal_stack_map_value(const chordal_stack_map *map, size_t index, chordal_deopt_value *value);
void chordal_stack_map_free(chordal_stack_map *map);

/* Types. */
chordal_type chordal_struct_type(chordal_builder *b, const chordal_type *members, size_t count, bool packed);
chordal_type chordal_union_type(chordal_builder *b, const chordal_type *members, size_t count);
chordal_type chordal_array_type(chordal_builder *b, chordal_type element, uint64_t length);
/* The type of the IR that .cir calls so, such as "i24" or "f32x4"; "tuple" is that of several results. What takes
 * such a type takes the constants too. */
chordal_type chordal_ir_type(chordal_builder *b, const char *name);
/* The value's type in C, or else in the IR. */
chordal_type chordal_type_of(chordal_builder *b, chordal_value value);
uint64_t chordal_size_of(chordal_builder *b, chordal_type ty);
uint64_t chordal_align_of(chordal_builder *b, chordal_type ty);
uint64_t chordal_offset_of(chordal_builder *b, chordal_type aggregate, uint64_t index);

/* Functions and globals. */
void chordal_set_shared_library(chordal_builder *b, bool shared);
void chordal_set_position(chordal_builder *b, const char *file, uint32_t line, uint32_t column);
void chordal_clear_position(chordal_builder *b);
chordal_global chordal_declare_function(chordal_builder *b, const char *name, const chordal_signature *signature);
/* The same in another convention than C's. */
chordal_global chordal_declare_function_in(chordal_builder *b, const char *name, const chordal_signature *signature,
    chordal_convention convention);
chordal_global chordal_declare_library_function(chordal_builder *b, const char *name,
    const chordal_signature *signature);
chordal_global chordal_declare_global(chordal_builder *b, const char *name, chordal_type ty, chordal_storage storage);
void chordal_define_global(chordal_builder *b, chordal_global global, const chordal_constant *contents);
chordal_global chordal_string_global(chordal_builder *b, const void *bytes, size_t size);
void chordal_set_linkage(chordal_builder *b, chordal_global global, chordal_linkage linkage);
void chordal_begin_function(chordal_builder *b, chordal_global function);
void chordal_end_function(chordal_builder *b);

/* Properties and promises. Each of the first is set_property with the Property of its name. */
void chordal_add_effects(chordal_builder *b, chordal_global global, chordal_effects effects);
void chordal_add_attributes(chordal_builder *b, chordal_global function, chordal_attributes attributes);
void chordal_add_feature(chordal_builder *b, chordal_global function, const char *name);
void chordal_reserve_register(chordal_builder *b, chordal_global function, uint32_t number);
void chordal_set_inlining(chordal_builder *b, chordal_global function, chordal_inlining wish);
void chordal_set_probe_stack(chordal_builder *b, chordal_global function, bool probes);
void chordal_set_tuning(chordal_builder *b, chordal_global function, chordal_tuning tuning);
void chordal_set_personality(chordal_builder *b, chordal_global function, chordal_global routine);
void chordal_set_frame_limit(chordal_builder *b, chordal_global function, uint32_t bytes);
void chordal_set_ir_linkage(chordal_builder *b, chordal_global global, chordal_ir_linkage linkage);
void chordal_set_visibility(chordal_builder *b, chordal_global global, chordal_visibility visibility);
void chordal_set_dso_local(chordal_builder *b, chordal_global global, bool is_local);
void chordal_set_dll_import(chordal_builder *b, chordal_global global);
void chordal_set_dll_export(chordal_builder *b, chordal_global global);
void chordal_set_constant(chordal_builder *b, chordal_global global);
void chordal_set_unnamed_address(chordal_builder *b, chordal_global global);
void chordal_set_used(chordal_builder *b, chordal_global global);
void chordal_set_retain(chordal_builder *b, chordal_global global);
void chordal_set_thread_local(chordal_builder *b, chordal_global global, chordal_tls_model model);
void chordal_set_align(chordal_builder *b, chordal_global global, uint32_t bytes);
void chordal_set_section(chordal_builder *b, chordal_global global, const char *name);
void chordal_set_zero_fill(chordal_builder *b, chordal_global global);
void chordal_set_comdat(chordal_builder *b, chordal_global global, const char *name);
void chordal_set_prefix(chordal_builder *b, chordal_global global, const void *bytes, size_t size);
void chordal_set_call_error(chordal_builder *b, chordal_global global, const char *why);
void chordal_set_call_warning(chordal_builder *b, chordal_global global, const char *why);
void chordal_promise_param(chordal_builder *b, chordal_global function, size_t index, const chordal_promises *what);
void chordal_promise_result(chordal_builder *b, chordal_global function, size_t index, const chordal_promises *what);

/* Values and variables. */
chordal_value chordal_param(chordal_builder *b, size_t index);
chordal_value chordal_int(chordal_builder *b, chordal_type ty, int64_t value);
chordal_value chordal_float(chordal_builder *b, chordal_type ty, double value);
chordal_value chordal_string(chordal_builder *b, const char *text);
chordal_value chordal_address(chordal_builder *b, chordal_global global);
chordal_var chordal_variable(chordal_builder *b, chordal_type ty);
void chordal_set(chordal_builder *b, chordal_var variable, chordal_value value);
chordal_value chordal_get(chordal_builder *b, chordal_var variable);
chordal_value chordal_binary(chordal_builder *b, chordal_binary_op op, chordal_value x, chordal_value y);
chordal_value chordal_binary_with(chordal_builder *b, chordal_binary_op op, chordal_value x, chordal_value y,
    chordal_flags flags);
chordal_value chordal_unary(chordal_builder *b, chordal_unary_op op, chordal_value x);
chordal_value chordal_compare(chordal_builder *b, chordal_comparison relation, chordal_value x, chordal_value y);
chordal_value chordal_select(chordal_builder *b, chordal_value condition, chordal_value if_true,
    chordal_value if_false);
chordal_value chordal_cast(chordal_builder *b, chordal_value value, chordal_type to);
chordal_value chordal_bitcast(chordal_builder *b, chordal_value value, chordal_type to);
chordal_value chordal_aggregate(chordal_builder *b, chordal_type ty, const chordal_value *members, size_t count);
chordal_value chordal_member(chordal_builder *b, chordal_value aggregate, uint64_t index);
void chordal_assume(chordal_builder *b, chordal_value condition);
void chordal_reference(chordal_builder *b, chordal_value value);
/* A base of all zeros is none. */
chordal_gc_root chordal_root(chordal_builder *b, chordal_type ty, chordal_gc_root base);
void chordal_root_set(chordal_builder *b, chordal_gc_root root, chordal_value value);
chordal_value chordal_root_get(chordal_builder *b, chordal_gc_root root);

/* Memory. */
chordal_value chordal_stack_slot(chordal_builder *b, chordal_type ty);
chordal_value chordal_stack_allocate(chordal_builder *b, chordal_value bytes);
chordal_value chordal_member_address(chordal_builder *b, chordal_value address, chordal_type aggregate, uint64_t index);
chordal_value chordal_element_address(chordal_builder *b, chordal_value address, chordal_type element,
    chordal_value index);
chordal_value chordal_load(chordal_builder *b, chordal_type ty, chordal_value address);
void chordal_store(chordal_builder *b, chordal_value address, chordal_value value);
chordal_value chordal_load_with(chordal_builder *b, chordal_type ty, chordal_value address, const chordal_access *how);
void chordal_store_with(chordal_builder *b, chordal_value address, chordal_value value, const chordal_access *how);
chordal_value chordal_load_volatile(chordal_builder *b, chordal_type ty, chordal_value address);
void chordal_store_volatile(chordal_builder *b, chordal_value address, chordal_value value);
void chordal_copy_bytes(chordal_builder *b, chordal_value to, chordal_value from, chordal_value count);
void chordal_fill_bytes(chordal_builder *b, chordal_value to, chordal_value byte, chordal_value count);
chordal_value chordal_atomic_load(chordal_builder *b, chordal_type ty, chordal_value address,
    chordal_ordering ordering);
void chordal_atomic_store(chordal_builder *b, chordal_value address, chordal_value value, chordal_ordering ordering);
chordal_value chordal_atomic_update(chordal_builder *b, chordal_update update, chordal_value address,
    chordal_value operand, chordal_ordering ordering);
chordal_value chordal_compare_exchange(chordal_builder *b, chordal_value address, chordal_value expected,
    chordal_value desired, chordal_ordering ordering);
void chordal_fence(chordal_builder *b, chordal_ordering ordering);
chordal_tag chordal_region(chordal_builder *b, const char *name);
chordal_source_type chordal_alias_type(chordal_builder *b, const char *name, const chordal_alias_member *members,
    size_t count);
chordal_tag chordal_alias_tag(chordal_builder *b, chordal_source_type scalar, chordal_source_type base,
    uint64_t offset);

/* Calls and exceptions. */
chordal_value chordal_call(chordal_builder *b, chordal_global function, const chordal_value *arguments, size_t count);
chordal_value chordal_call_with(chordal_builder *b, chordal_global function, const chordal_value *arguments,
    size_t count, const chordal_call_options *options);
chordal_value chordal_call_indirect(chordal_builder *b, chordal_value address, const chordal_signature *signature,
    const chordal_value *arguments, size_t count);
chordal_value chordal_call_indirect_with(chordal_builder *b, chordal_value address, const chordal_signature *signature,
    chordal_convention convention, const chordal_value *arguments, size_t count, const chordal_call_options *options);
void chordal_tail_call(chordal_builder *b, chordal_value address, const chordal_value *arguments, size_t count);
void chordal_tail_call_to(chordal_builder *b, chordal_value address, const chordal_signature *signature,
    chordal_convention convention, const chordal_value *arguments, size_t count);
chordal_value chordal_result(chordal_builder *b, chordal_value of, size_t index);
void chordal_ret(chordal_builder *b, chordal_value value);
void chordal_ret_void(chordal_builder *b);
void chordal_ret_values(chordal_builder *b, const chordal_value *values, size_t count);
chordal_value chordal_va_start(chordal_builder *b);
chordal_value chordal_va_arg(chordal_builder *b, chordal_value list, chordal_type ty);
chordal_value chordal_va_list_argument(chordal_builder *b, chordal_value list);
chordal_caught chordal_landing_pad(chordal_builder *b, bool cleanup, const chordal_clause *clauses, size_t count);
/* A selector of all zeros is none. */
void chordal_resume(chordal_builder *b, chordal_value exception, chordal_value selector);

/* Control flow. A name that ends in `_along` takes edges where its namesake takes blocks. */
chordal_label chordal_block(chordal_builder *b);
chordal_value chordal_block_param(chordal_builder *b, chordal_label block, chordal_type ty);
void chordal_set_cold(chordal_builder *b, chordal_label block);
void chordal_define_label(chordal_builder *b, chordal_global label, chordal_label block);
chordal_label chordal_current_block(chordal_builder *b);
void chordal_switch_to(chordal_builder *b, chordal_label block);
void chordal_jump(chordal_builder *b, chordal_label to);
void chordal_jump_along(chordal_builder *b, const chordal_edge *way);
void chordal_branch(chordal_builder *b, chordal_value condition, chordal_label if_true, chordal_label if_false);
void chordal_branch_along(chordal_builder *b, chordal_value condition, const chordal_edge *if_true,
    const chordal_edge *if_false);
void chordal_switch(chordal_builder *b, chordal_value selector, const chordal_case *cases, size_t count,
    chordal_label otherwise);
void chordal_switch_along(chordal_builder *b, chordal_value selector, const chordal_edge_case *cases, size_t count,
    const chordal_edge *otherwise);
void chordal_jump_table(chordal_builder *b, chordal_value index, const chordal_edge *edges, size_t count);
void chordal_indirect_jump(chordal_builder *b, chordal_value address, const chordal_edge *edges, size_t count);
void chordal_invoke(chordal_builder *b, const chordal_edge *edges, size_t count);
void chordal_trap(chordal_builder *b);
void chordal_unreachable(chordal_builder *b);
void chordal_begin_if(chordal_builder *b, chordal_value condition);
void chordal_begin_cold_if(chordal_builder *b, chordal_value condition);
void chordal_begin_else(chordal_builder *b);
void chordal_end_if(chordal_builder *b);
void chordal_begin_loop(chordal_builder *b);
void chordal_break_unless(chordal_builder *b, chordal_value condition);
void chordal_break_loop(chordal_builder *b);
void chordal_continue_loop(chordal_builder *b);
void chordal_end_loop(chordal_builder *b);

/* Debug information; docs/debugging.md is the guide. */
chordal_debug_type chordal_debug_scalar(chordal_builder *b, const char *name, chordal_type ty);
chordal_debug_type chordal_debug_pointer(chordal_builder *b, chordal_debug_type to);
chordal_debug_type chordal_debug_alias(chordal_builder *b, const char *name, chordal_debug_type of);
chordal_debug_type chordal_debug_array(chordal_builder *b, chordal_debug_type element, uint64_t length);
chordal_debug_type chordal_debug_enum(chordal_builder *b, const char *name, chordal_debug_type integer,
    const chordal_enumerator *values, size_t count);
chordal_debug_type chordal_debug_signature(chordal_builder *b, const chordal_debug_type *params, size_t count,
    chordal_debug_type result);
chordal_debug_type chordal_debug_record(chordal_builder *b, const char *name, chordal_type layout);
void chordal_debug_member(chordal_builder *b, chordal_debug_type record, uint64_t index, const char *name,
    chordal_debug_type ty);
/* It has the bits from start up to end. */
void chordal_debug_bit_field(chordal_builder *b, chordal_debug_type record, uint64_t start, uint64_t end,
    const char *name, chordal_debug_type ty);
void chordal_describe_module(chordal_builder *b, const char *file, const char *directory);
void chordal_describe_global(chordal_builder *b, chordal_global global, const char *name, chordal_debug_type ty);
void chordal_describe_function(chordal_builder *b, const char *name, chordal_debug_type result);
void chordal_begin_scope(chordal_builder *b);
void chordal_end_scope(chordal_builder *b);
/* By its kind, the handle is the bits of a chordal_var, of a chordal_value, or of one that is an address. */
void chordal_describe_param(chordal_builder *b, const char *name, chordal_debug_type ty, chordal_place_kind kind,
    uint64_t handle);
void chordal_describe_local(chordal_builder *b, const char *name, chordal_debug_type ty, chordal_place_kind kind,
    uint64_t handle);

/* Signatures, symbols and data in the IR's own terms. A name with `ir_` is the method of the IR's builder that has a
 * namesake with C's types. A global of all zeros is none. */
chordal_global chordal_ir_declare_function(chordal_builder *b, const char *name, const chordal_ir_signature *signature);
chordal_value chordal_ir_call_indirect_with(chordal_builder *b, chordal_value address,
    const chordal_ir_signature *signature, const chordal_value *arguments, size_t count,
    const chordal_call_options *options);
chordal_global chordal_declare_variable(chordal_builder *b, const char *name);
chordal_global chordal_declare_symbol(chordal_builder *b, const char *name);
void chordal_define_data(chordal_builder *b, chordal_global variable, const chordal_piece *pieces, size_t count);
void chordal_define_alias(chordal_builder *b, chordal_global alias, chordal_global target, int64_t offset);
void chordal_define_ifunc(chordal_builder *b, chordal_global function, chordal_global resolver);
void chordal_add_constructor(chordal_builder *b, chordal_global function, uint16_t priority, chordal_global with);
void chordal_add_destructor(chordal_builder *b, chordal_global function, uint16_t priority, chordal_global with);
void chordal_add_assembly(chordal_builder *b, const char *text);
void chordal_set_source_name(chordal_builder *b, const char *name);
void chordal_set_no_plt(chordal_builder *b, bool no_plt);
void chordal_set_protections(chordal_builder *b, chordal_protections protections);
void chordal_set_executable_stack(chordal_builder *b, bool executable);

/* Operations in the IR's own terms; docs/ir.md gives their names and meanings. */
chordal_opcode chordal_find_op(chordal_builder *b, const char *name);
chordal_value chordal_op(chordal_builder *b, chordal_opcode op, chordal_type ty, const chordal_value *operands,
    size_t count);
chordal_value chordal_op_with(chordal_builder *b, chordal_opcode op, chordal_type ty, const chordal_value *operands,
    size_t count, chordal_flags flags, const chordal_detail *more);
chordal_value chordal_ir_constant(chordal_builder *b, chordal_type ty, uint64_t bits);
chordal_value chordal_wide_constant(chordal_builder *b, chordal_type ty, const uint64_t *limbs, size_t count);
chordal_value chordal_undef(chordal_builder *b, chordal_type ty);
chordal_value chordal_slot(chordal_builder *b, uint64_t size, uint32_t align, chordal_risk risk, bool exposed);
chordal_value chordal_intrinsic(chordal_builder *b, const char *name, const chordal_type *results, size_t result_count,
    const chordal_value *operands, size_t count);
chordal_value chordal_asm(chordal_builder *b, const chordal_inline_asm *statement, const chordal_value *inputs,
    size_t count);
chordal_ir_var chordal_ir_variable(chordal_builder *b, chordal_type ty);
void chordal_ir_set(chordal_builder *b, chordal_ir_var variable, chordal_value value);
chordal_value chordal_ir_get(chordal_builder *b, chordal_ir_var variable);
chordal_opcode chordal_op_of(chordal_builder *b, chordal_value value);
chordal_value chordal_operand_of(chordal_builder *b, chordal_value value, size_t index);
/* Says whether the value is a constant whose bits fit. */
bool chordal_constant_of(chordal_builder *b, chordal_value value, uint64_t *bits);

/* Debug information in DWARF's own terms. A scope or an inlined call of all zeros is none. */
chordal_entry chordal_debug_unit(chordal_builder *b);
chordal_entry chordal_debug_entry(chordal_builder *b, uint16_t tag, chordal_entry parent);
void chordal_set_debug_attribute(chordal_builder *b, chordal_entry entry, uint16_t attribute,
    const chordal_datum *datum);
void chordal_set_subprogram(chordal_builder *b, chordal_entry entry);
void chordal_set_scope(chordal_builder *b, chordal_entry scope, chordal_inlined inlined_at);
chordal_inlined chordal_inlined_call(chordal_builder *b);
void chordal_mark_statement(chordal_builder *b);
void chordal_bind(chordal_builder *b, chordal_entry variable, const chordal_part *place);

#ifdef __cplusplus
}
#endif

#endif
