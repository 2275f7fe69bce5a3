/* What the programs of meaning.rs call: the parts that a language's runtime writes in assembly. */
#include <setjmp.h>
#include <stdio.h>

/* `save` is `setjmp` by another name, `record` gives its caller's frame pointer, and `environment` gives its `env`. */
__asm__(".text\n.globl save, record, environment\n"
#if defined __x86_64__
        "save: jmp _setjmp@PLT\n"
        "record: mov %rbp, %rax\n ret\n"
        "environment: ret\n"
#elif defined __aarch64__
        "save: b _setjmp\n"
        "record: mov x0, x29\n ret\n"
        "environment: mov x0, x9\n ret\n"
#else
        "save: tail _setjmp\n"
        "record: mv a0, fp\n ret\n"
        "environment: mv a0, t5\n ret\n"
#endif
);

void restore(jmp_buf state) { _longjmp(state, 1); }
int identity(int x) { return x; }
int result(void);
int main(void) { printf("%d\n", result()); }
