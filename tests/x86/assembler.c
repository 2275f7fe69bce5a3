/* Assembly that needs the system's assembler: directives, file-level code, and instructions that the table lacks. */
#include "check.h"

__asm__(".pushsection .text\n.globl seven\n.type seven, @function\nseven: movl $7, %eax\nret\n.popsection");
int seven(void);

static const int table[] = {5, 6, 7};
extern const int after_table __attribute__((visibility("hidden")));

APART static int swapped(int a) {
  __asm__("xchgb %b0, %h0" : "+Q"(a));
  return a;
}

APART static int is_odd(int a) {
  __asm__ goto(".short 0x9090\n\ttestl $1, %0\n\tjnz %l1" : : "r"(a) : "cc" : odd);
  return 0;
odd:
  return 1;
}

APART static int from_section(void) {
  __asm__ volatile(".pushsection .rodata\n.balign 4\nafter_table: .long %c0 - .\n.popsection" : : "i"(&table[1]));
  return *(const int *)((const char *)&after_table + after_table);
}

int main(void) {
  CHECK(seven() == 7);
  CHECK(swapped(0x1234) == 0x3412);
  CHECK(is_odd(3) && !is_odd(4));
  CHECK(from_section() == 6);
  puts("done");
}
