/* Inline assembly and the static chain. With BEYOND_TABLE, one statement needs the system's assembler. */
#include <stdio.h>
#define CHECK(c) do { if (!(c)) printf("FAIL line %d\n", __LINE__); } while (0)
static volatile long five = 5;

__attribute__((naked)) static long chain_plus(long n) { __asm__("add a0, a0, t2\n\tret"); }

static long process_id(void) {
  register long number __asm__("a7") = 172, result __asm__("a0");
  __asm__ volatile("ecall" : "=r"(result) : "r"(number) : "memory");
  return result;
}

__attribute__((noinline)) static int is_zero(long n) {
  __asm__ goto("beqz %0, %l1" : : "r"(n) : : yes);
  return 0;
yes:
  return 1;
}

/* The output must move to a float register on both ways out. */
__attribute__((noinline)) static double passes_through(double a, long leave) {
  double same;
  __asm__ goto("mv %0, %1\n bnez %2, %l[out]" : "=&r"(same) : "r"(a), "r"(leave) : : out);
  return same + 1;
out:
  return same + 2;
}

/* It has no call, so only the clobbers make it save anything. */
__attribute__((noinline)) static long destroys_registers(long n) {
  __asm__ volatile("li ra, 0; li s1, 0; li s11, 0; li t0, 0; li a0, 0" : : : "ra", "s1", "x27", "t0", "a0");
  return n;
}

int getpid(void);

int main(void) {
  long a = five, b, pair[2] = {1, 2};
  int word = 40, old;
  double half = 0.5, sum;

  __asm__("add%i2 %0, %1, %2" : "=r"(b) : "r"(a), "rI"(-2048));
  CHECK(b == -2043);
  __asm__("add%i2 %0, %1, %2" : "=r"(b) : "r"(a), "rI"(2048));
  CHECK(b == 2053);
  __asm__("slli %0, %1, %2  # an early result\n add %0, %0, %1" : "=&cr"(b) : "r"(a), "K"(4));
  CHECK(b == 85);
  __asm__("neg %0, %0; not %0, %0" : "+r"(b));
  CHECK(b == 84);
  __asm__("ld %0, %2\n sd %z3, %1" : "=&r"(b), "=m"(pair[0]) : "m"(pair[1]), "rJ"(0L));
  CHECK(b == 2 && pair[0] == 0);
  __asm__ volatile("amoadd.w.aqrl %0, %2, %1; fence rw, w; fence" : "=r"(old), "+A"(word) : "r"(2));
  CHECK(old == 40 && word == 42);
  __asm__("li %0, 0\n1: add %0, %0, %1\n addi %1, %1, -1\n bgtz %1, 1b" : "=&r"(b), "+r"(a));
  CHECK(b == 15 && a == 0);
  __asm__("fcvt.d.l %0, %2\n fadd.d %0, %0, %1" : "=&f"(sum) : "f"(half), "r"(five));
  CHECK(sum == 5.5);
  __asm__("fcvt.l.d %0, %1, rtz" : "=r"(b) : "f"(sum));
  CHECK(b == 5);
  __asm__("srli %0, %1, 52" : "=r"(b) : "r"(half));
  CHECK(b == 1022);
  /* An int is in its register with its sign, as 32-bit comparisons in assembly expect. */
  __asm__("sltz %0, %1" : "=r"(b) : "r"((int)(five << 29)));
  CHECK(b == 1);
#ifdef BEYOND_TABLE
  __asm__("frrm %0\n lla %1, %2" : "=r"(b), "=r"(a) : "S"(&five));
  CHECK(b == 0 && a == (long)&five);
#endif
  a = five;
  CHECK(destroys_registers(a) == 5 && a == five);
  CHECK(is_zero(five - 5) && !is_zero(five));
  CHECK(passes_through(half, 0) == 1.5 && passes_through(half, five) == 2.5);
  CHECK(process_id() == getpid());
  CHECK(__builtin_call_with_static_chain(chain_plus(five), (void *)30) == 35);
  puts("done");
}
