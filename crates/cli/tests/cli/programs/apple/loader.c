// Runs a Mach-O executable on Linux, with Linux's C and C++ libraries in the place of Apple's.
//
// It maps the segments, follows the chains of fixups, hands the unwind tables to libgcc, and calls the constructors and
// `main`. The program must have been linked with `-fixup_chains`, and export nothing but `main`.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SEGMENT 0x19
#define ENTRY 0x80000028
#define FIXUPS 0x80000034
#define NO_FIXUPS 0xffff

struct header { uint32_t magic, cpu, subtype, kind, commands, command_bytes, flags, reserved; };
struct command { uint32_t kind, size; };
struct segment { struct command command; char name[16]; uint64_t address, size, offset, file_size; uint32_t most, rights, sections, flags; };
struct section { char name[16], segment[16]; uint64_t address, size; uint32_t offset, align, rest[6]; };
struct fixups { uint32_t version, starts, imports, names, import_count, import_format, name_format; };
struct starts { uint32_t size; uint16_t page_size, format; uint64_t offset; uint32_t most; uint16_t pages, first[]; };

void __register_frame(void *);

static void need(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "loader: %s\n", what);
        exit(125);
    }
}

static char *thread_values;
static size_t thread_value_bytes;
static __thread _Alignas(256) char thread_block[1 << 16];
static __thread int has_thread_block;

void *find_variable(uint64_t *descriptor) {
    if (!has_thread_block++ && thread_values) memcpy(thread_block, thread_values, thread_value_bytes);
    return thread_block + descriptor[2];
}

static uint64_t guard = 0x5ec2e75ec2e700;

#ifdef __aarch64__
// Apple's function keeps every register but x0, x16 and x17.
void find_variable_carefully(void);
__asm__(".text\nfind_variable_carefully:\n"
        ".irp n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,30\n str x\\n, [sp, -16]!\n.endr\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n str q\\n, [sp, -16]!\n.endr\n"
        "bl find_variable\n mov x16, 0\n mov x17, 0\n"
        ".irp n,31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0\n ldr q\\n, [sp], 16\n.endr\n"
        ".irp n,30,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1\n ldr x\\n, [sp], 16\n.endr\n ret\n");

// Apple's extra arguments are those of a list whose registers are used up.
#define WITH_LIST(last, call) va_list list; va_start(list, last); list.__gr_offs = list.__vr_offs = 0; return call
static int apple_printf(const char *format, ...) { WITH_LIST(format, vprintf(format, list)); }
static int apple_fprintf(FILE *file, const char *format, ...) { WITH_LIST(format, vfprintf(file, format, list)); }
static int apple_snprintf(char *to, size_t most, const char *format, ...) { WITH_LIST(format, vsnprintf(to, most, format, list)); }
static int apple_vsnprintf(char *to, size_t most, const char *format, void *next) {
    va_list list = {.__stack = next};
    // Apple's `long double` is `double`.
    char plain[strlen(format) + 1], *end = plain;
    for (const char *from = format; *from; from++)
        if (*from != 'L' || from == format || from[-1] != '%') *end++ = *from;
    *end = 0;
    return vsnprintf(to, most, plain, list);
}
#endif

static void *find(const char *name) {
    static const struct { const char *name; void *address; } own[] = {
#ifdef __aarch64__
        {"__tlv_bootstrap", find_variable_carefully},
        {"_printf", apple_printf},
        {"_fprintf", apple_fprintf},
        {"_snprintf", apple_snprintf},
        {"_vsnprintf", apple_vsnprintf},
#else
        {"__tlv_bootstrap", find_variable},
        {"___bzero", explicit_bzero},
#endif
        {"___stack_chk_guard", &guard},
    };
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (!strcmp(own[i].name, name)) return own[i].address;
    return name[0] == '_' ? dlsym(RTLD_DEFAULT, name + 1) : NULL;
}

// A fixup has a flag for imports in its top bit, and the distance to the next in the twelve below.
static void fix_chain(uint64_t *word, const struct fixups *fixups, char *origin) {
    for (uint64_t step = 1; step; word = (uint64_t *)((char *)word + 4 * step)) {
        step = *word >> 51 & 0xfff;
        if (*word >> 63) {
            const uint32_t *import = (uint32_t *)((char *)fixups + fixups->imports) + (*word & 0xffffff) * fixups->import_format;
            const char *name = (char *)fixups + fixups->names + (*import >> 9);
            char *found = find(name);
            need(found || *import >> 8 & 1, name);
            *word = (uint64_t)found + (*word >> 24 & 0xff) + (fixups->import_format == 2 ? (int32_t)import[1] : 0);
        } else {
            *word = (uint64_t)origin + (*word & 0xfffffffff) + ((*word >> 36 & 0xff) << 56);
        }
    }
}

int main(int argc, char **argv) {
    FILE *file = fopen(argv[1], "rb");
    need(file && !fseek(file, 0, SEEK_END), "cannot read the program");
    size_t size = ftell(file);
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    char *image = mmap(NULL, 1 << 28, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    need(bytes != MAP_FAILED && image != MAP_FAILED, "cannot map the program");

    // The linker puts the header at 4 GiB, above a segment that only catches null pointers.
    char *origin = image - (1ull << 32), *unwind = NULL;
    struct header *header = (struct header *)bytes;
    struct command *command = (struct command *)(header + 1);
    struct fixups *fixups = NULL;
    uint32_t *constructors = NULL, constructor_count = 0;
    uint64_t entry = 0;
    for (uint32_t i = 0; i < header->commands; i++, command = (struct command *)((char *)command + command->size)) {
        if (command->kind == ENTRY) entry = *(uint64_t *)(command + 1);
        if (command->kind == FIXUPS) fixups = (struct fixups *)(bytes + *(uint32_t *)(command + 1));
        if (command->kind != SEGMENT) continue;
        struct segment *segment = (struct segment *)command;
        if (segment->file_size) memcpy(origin + segment->address, bytes + segment->offset, segment->file_size);
        for (struct section *section = (struct section *)(segment + 1), *end = section + segment->sections; section < end; section++) {
            char *start = origin + section->address;
            if (!strcmp(section->name, "__thread_data")) thread_values = start, thread_value_bytes = section->size;
            if (!strcmp(section->name, "__init_offsets")) constructors = (uint32_t *)start, constructor_count = section->size / 4;
            // This is the last section of its segment, whose padding ends the table.
            if (!strcmp(section->name, "__eh_frame")) unwind = start;
        }
    }
    need(fixups && fixups->import_format <= 2, "the fixups have an unknown form");
    uint32_t *segments = (uint32_t *)((char *)fixups + fixups->starts);
    for (uint32_t i = 1; i <= segments[0]; i++) {
        struct starts *starts = (struct starts *)((char *)segments + segments[i]);
        for (uint32_t page = 0; segments[i] && page < starts->pages; page++) {
            char *first = image + starts->offset + page * starts->page_size + starts->first[page];
            // Format 2 has addresses, and 6 offsets in the image.
            if (starts->first[page] != NO_FIXUPS) fix_chain((uint64_t *)first, fixups, starts->format == 2 ? origin : image);
        }
    }
    __builtin___clear_cache(image, image + size);
    if (unwind) __register_frame(unwind);
    for (uint32_t i = 0; i < constructor_count; i++) ((void (*)(void))(image + constructors[i]))();
    exit(((int (*)(int, char **))(image + entry))(argc - 1, argv + 1));
}
