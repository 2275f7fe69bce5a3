// Prints a result, and whether three registers hold anything after the call: an integer one and a float one that the
// function uses, and an integer one that it does not.
#include <stdio.h>

__attribute__((noinline, used, visibility("hidden"))) long secret(long a, long b, double x) { return a + b + (long)x; }

__attribute__((zero_call_used_regs("skip"))) int main(void) {
    long result, used, real, unused;
#ifdef __x86_64__
    __asm__ volatile("mov $1, %%edi; mov $2, %%esi; mov $4, %%r9d; cvtsi2sd %%r9d, %%xmm0; call secret\n"
                     "mov %%rax, %0; mov %%rsi, %1; movq %%xmm0, %2; mov %%r9, %3"
                     : "=r"(result), "=r"(used), "=r"(real), "=r"(unused)
                     :
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
#else
    register long x19 __asm__("x19"), x20 __asm__("x20"), x21 __asm__("x21"), x22 __asm__("x22");
    __asm__ volatile("mov x0, 1; mov x1, 2; mov x5, 4; scvtf d0, x5; bl secret\n"
                     "mov %0, x0; mov %1, x1; fmov %2, d0; mov %3, x5"
                     : "=r"(x19), "=r"(x20), "=r"(x21), "=r"(x22)
                     :
                     : "x0", "x1", "x5", "x8", "x9", "x30", "memory");
    result = x19, used = x20, real = x21, unused = x22;
#endif
    printf("%ld: %d %d %d\n", result, used != 0, real != 0, unused != 0);
}
