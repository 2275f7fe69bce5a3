/* Inline assembly with operands of 256 bits. */
#include "check.h"

typedef int Wide __attribute__((vector_size(32)));

APART static Wide doubled_less(Wide a, Wide b) {
  __asm__("vpaddd %0, %0, %0; vpsubd %1, %0, %0" : "+&x"(a) : "v"(b));
  return a;
}

/* The output may be memory, and so is stored afterwards. */
APART static void swap_halves(Wide *to, const Wide *from) { __asm__("vpermq $0x4e, %1, %0" : "=xm"(*to) : "m"(*from)); }

/* Whichever register holds the value, it is not one of these. */
APART static Wide outlives_clobbers(Wide a) {
  __asm__ volatile("vpxor %%xmm0, %%xmm0, %%xmm0; vpxor %%ymm1, %%ymm1, %%ymm1" ::: "ymm0", "zmm1");
  return a;
}

APART static Wide low_half(Wide a) {
  __asm__("vmovdqa %x0, %x0" : "+x"(a));
  return a;
}

int main(void) {
  Wide counting = {0, 1, 2, 3, 4, 5, 6, 7}, swapped;
  swap_halves(&swapped, &counting);
  CHECK(swapped[0] == 4 && swapped[7] == 3);
  CHECK(doubled_less(counting, swapped)[7] == 11);
  CHECK(outlives_clobbers(counting)[6] == 6);
  CHECK(low_half(counting)[3] == 3 && low_half(counting)[4] == 0);
  puts("done");
}
