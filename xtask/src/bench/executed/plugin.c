/* A plugin for qemu that counts executed instructions. At exit it logs a line `COUNT FUNCTION` for each block that ran.
   Debian ships no header for plugins, so the few functions of version 1 that this needs are declared here. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t Plugin;
typedef struct Translation Translation;
typedef struct Instruction Instruction;
enum { ADD_U64 };

void qemu_plugin_register_vcpu_tb_trans_cb(Plugin, void (*)(Plugin, Translation *));
void qemu_plugin_register_vcpu_tb_exec_inline(Translation *, int operation, void *counter, uint64_t amount);
void qemu_plugin_register_atexit_cb(Plugin, void (*)(Plugin, void *), void *);
size_t qemu_plugin_tb_n_insns(const Translation *);
Instruction *qemu_plugin_tb_get_insn(const Translation *, size_t index);
const char *qemu_plugin_insn_symbol(const Instruction *);
void qemu_plugin_outs(const char *);

int qemu_plugin_version = 1;

typedef struct Block {
    uint64_t executed;
    const char *function;
    struct Block *next;
} Block;

static Block *blocks;

static void translated(Plugin plugin, Translation *code) {
    Block *block = malloc(sizeof *block);
    if (!block) abort();
    *block = (Block){0, qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(code, 0)), blocks};
    blocks = block;
    qemu_plugin_register_vcpu_tb_exec_inline(code, ADD_U64, &block->executed, qemu_plugin_tb_n_insns(code));
}

static void report(Plugin plugin, void *unused) {
    for (Block *block = blocks; block; block = block->next) {
        char count[24];
        snprintf(count, sizeof count, "%" PRIu64 " ", block->executed);
        qemu_plugin_outs(count);
        qemu_plugin_outs(block->function ? block->function : "(libraries)");
        qemu_plugin_outs("\n");
    }
}

int qemu_plugin_install(Plugin plugin, const void *system, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
    qemu_plugin_register_atexit_cb(plugin, report, NULL);
    return 0;
}
