/* Inline assembly that the instruction table can assemble. */
#include "check.h"
#include <string.h>

#ifdef __i386__
#define AX "eax"
#define CX "ecx"
#define P "k"
#else
#define AX "rax"
#define CX "rcx"
#define P "q"
#endif

int counter = 40;

APART static int tied(int a, int b) {
  int kept = a;
  __asm__("addl %2, %0" : "=r"(a) : "0"(a), "g"(b) : "cc");
  return a * 100 + kept;
}

APART static int early(int a, int b) {
  int sum;
  __asm__("movl %1, %0; addl %2, %0; addl %1, %0" : "=&r"(sum) : "r"(a), "r"(b));
  return sum;
}

/* An output that may be memory is as early as any other. */
APART static void early_anywhere(int *sum, int a) {
  __asm__("movl $7, %0; addl %1, %0" : "=&rm"(*sum) : "r"(a) : "cc");
}

APART static int clobbers(int a, int b) {
  int sum;
  __asm__("movl $7, %%eax\n\tmovl $9, %%ecx\n\tleal (%%" AX ",%%" CX "), %%edx\n\taddl %1, %%edx # a comment; nop\n\t"
          "addl %2, %%edx\n\tmovl %%edx, %0 /* another */"
          : "=r"(sum) : "r"(a), "r"(b) : "eax", "ecx", "edx");
  return sum + a;
}

APART static unsigned long long product(unsigned a, unsigned b) {
  unsigned low, high;
  __asm__("mull %3" : "=a"(low), "=d"(high) : "%0"(a), "rm"(b));
  return (unsigned long long)high << 32 | low;
}

APART static int memory(int *to, int step) {
  int local[3] = {1, 2, 3};
  __asm__("lock; xaddl %0, %1" : "+r"(step), "+m"(*to));
  __asm__("addl %1, %0" : "+m"(local[2]) : "ri"(5));
  __asm__("shll $1, %0" : "+rm"(local[1]));
  __asm__ volatile("lock incl %0" : "+m"(counter));
  return step + local[1] + local[2];
}

APART static int narrow(unsigned char a, unsigned char b, unsigned char c, short d) {
  __asm__("addb %1, %0; subb %2, %0" : "+&q"(a) : "q"(b), "r"(c));
  __asm__("rolw $8, %w0" : "+r"(d));
  int widened;
  __asm__("movzbl %b1, %k0" : "=r"(widened) : "q"(d));
  return a + widened;
}

APART static int constants(int a) {
  __asm__("sall %1, %0; addl $%c2, %0; addl $%n2-1, %0; {orl %3, %0|or %0, %3}" : "+r"(a) : "I"(3), "i"(20), "n"(0x100));
  return a;
}

APART static int flags(int a, int b) {
  _Bool less;
  int equal;
  __asm__("cmpl %3, %2" : "=@ccl"(less), "=@ccz"(equal) : "r"(a), "r"(b));
  return less + 2 * equal;
}

APART static int loops(int count) {
  int sum;
  __asm__("xorl %0, %0; testl %1, %1; jz 2f\n1: addl %1, %0; decl %1; jnz 1b\n2:" : "=&r"(sum), "+r"(count));
  __asm__("jmp .Lover%=; ud2\n.Lover%=:" ::);
  return sum;
}

APART static int jumps(int a) {
  int doubled;
  __asm__ goto("leal (%" P "1,%" P "1), %0; cmpl $5, %1; jl %l[small]; je %l[five]" : "=&r"(doubled) : "r"(a) : "cc" : small, five);
  return doubled;
small:
  return -doubled;
five:
  return 555;
}

APART static double floats(double a, float b, int *bits) {
  int moved;
  __asm__("addsd %1, %0" : "+x"(a) : "xm"(a));
  __asm__("xorl $0x80000000, %0" : "+r"(b));
  __asm__("paddd %0, %0" : "=x"(moved) : "0"(*bits));
  *bits = moved;
  return a + b;
}

APART static long double on_x87(long double a, double b) {
  long double root;
  __asm__("fsqrt" : "=t"(root) : "0"(a));
  __asm__("fmulp %%st, %%st(1)" : "=t"(root) : "0"(root), "u"((long double)b) : "st(1)");
  for (int turn = 0; turn < 10; turn++) __asm__ volatile("" : : "t"(a), "u"(b));
  return root;
}

APART static void copy(void *to, const void *from, size_t bytes) {
  __asm__ volatile("rep; movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

/* The instructions of a statement stay as they are written: here `add` must set the carry, as `inc` would not. */
APART static int untouched(unsigned a) {
  unsigned char carry;
  __asm__("clc; addl $1, %0" : "+r"(a), "=@ccc"(carry));
  return carry;
}

/* `incl %eax` as numbers, in a loop whose labels lie on both sides of them. */
APART static int spelt(int times) {
  int count = 0;
  __asm__("jmp 2f\n1: .byte 0xff, 0xc0\n2: decl %1\n\tjns 1b" : "+a"(count), "+r"(times) : : "cc");
  return count;
}

int main(void) {
  CHECK(spelt(0) == 0 && spelt(5) == 5);
  CHECK(tied(3, 4) == 703);
  CHECK(early(3, 4) == 10);
  CHECK(clobbers(100, 1000) == 1216);
  CHECK(product(0xffffffff, 16) == 0xffffffff0);
  int cell = 10;
  CHECK(memory(&cell, 7) == 22 && cell == 17 && counter == 41);
  int sum;
  early_anywhere(&sum, 3);
  CHECK(sum == 10);
  CHECK(narrow(200, 100, 4, 0x0300) == 43);
  CHECK(constants(2) == 0x10f);
  CHECK(flags(1, 2) == 1 && flags(2, 2) == 2 && flags(3, 2) == 0);
  CHECK(loops(4) == 10 && loops(0) == 0);
  CHECK(jumps(2) == -4 && jumps(5) == 555 && jumps(9) == 18);
  CHECK(floats(1.5, 0.25f, &cell) == 2.75 && cell == 34);
  CHECK(on_x87(9, 2.5) == 7.5L);
  char text[8] = "";
  copy(text, "chord", 6);
  CHECK(!strcmp(text, "chord"));
  CHECK(untouched(-1) == 1 && untouched(5) == 0);
  unsigned leaves, b, c, d;
  __asm__("cpuid" : "=a"(leaves), "=b"(b), "=c"(c), "=d"(d) : "0"(0));
  CHECK(leaves >= 1 && b != 0);
#ifdef __i386__
  unsigned long long pair = 0x1ffffffff;
  __asm__("addl $1, %%eax; adcl $0, %%edx" : "+A"(pair));
  CHECK(pair == 0x200000000);
#else
  register long fourth __asm__("r10") = 11;
  long got;
  __asm__("movq %%r10, %0" : "=r"(got) : "r"(fourth));
  CHECK(got == 11);
#endif
  puts("done");
}
