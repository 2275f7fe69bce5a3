/* Inline assembly with each kind of operand. The instruction table has all of it. */
#include <stdint.h>
#include <stdio.h>
#define CHECK(c) do { if (!(c)) bad = printf("FAIL line %d\n", __LINE__); } while (0)
typedef uint32_t Words __attribute__((vector_size(16)));
static int bad;
static volatile uint64_t five = 5;
static uint32_t shared = 40;

static long get_process(void) {
  register long number __asm__("x8") = 172, result __asm__("x0");
  __asm__ volatile("svc #0" : "=r"(result) : "r"(number) : "memory");
  return result;
}

static int is_odd(uint64_t n) {
  __asm__ goto("tbnz %w0, #0, %l[odd]" : : "r"(n) : : odd);
  return 0;
odd:
  return 1;
}

/* The flag must be fetched on both ways out. */
static int is_below_six(uint64_t n) {
  int below;
  __asm__ goto("cmp %1, #6; tbnz %w1, #0, %l[odd]" : "=@cclo"(below) : "r"(n) : : odd);
  return below + 10;
odd:
  return below + 20;
}

/* A leaf, which must still save the link register and the others that the statement destroys. */
__attribute__((noinline)) static uint64_t clobbering(uint64_t n) {
  __asm__ volatile("mov x30, #1; mov x19, #2; mov x16, #3; movi v8.16b, #0" : : : "x30", "x19", "x16", "v8");
  return n + 1;
}

int getpid(void);

int main(void) {
  uint64_t n = five, out;
  uint32_t word, status;
  __asm__("add %0, %1, %2; eor %0, %0, %3" : "=r"(out) : "r"(n), "I"(4096), "L"(0xff00));
  CHECK(out == (4101 ^ 0xff00));
  __asm__("orr %w0, %w1, %w2, lsl #4" : "=r"(word) : "rZ"(0), "r"((uint32_t)n));
  CHECK(word == 80);
  __asm__("mov %0, #7\n\tmadd %0, %0, %1, %1 // comment" : "=&r"(out) : "r"(n));
  CHECK(out == 40);
  __asm__("ror %0, %0, %1" : "+r"(out) : "i"(3));
  CHECK(out == 5);

  __asm__ volatile("1: ldaxr %w0, %2\n add %w0, %w0, #2\n stlxr %w1, %w0, %2\n cbnz %w1, 1b\n dmb ish"
                   : "=&r"(word), "=&r"(status), "+Q"(shared) : : "memory");
  CHECK(word == 42 && shared == 42);
  __asm__("str %1, %0" : "=m"(out) : "r"(n + 1));
  CHECK(out == 6);

  double root;
  __asm__("fsqrt %d0, %d1" : "=w"(root) : "w"((double)n * n));
  CHECK(root == 5);
  __asm__("cnt %0.8b, %1.8b" : "=w"(out) : "w"(n));
  CHECK(out == 2);
  Words lanes = {1, 2, 3, n};
  __asm__("mul %0.4s, %0.4s, %0.4s" : "+w"(lanes));
  CHECK(lanes[1] == 4 && lanes[3] == 25);

  int below, equal;
  __asm__("cmp %2, #6" : "=@cclo"(below), "=@cceq"(equal) : "r"(n));
  CHECK(below && !equal);
  void *thread;
  __asm__("mrs %0, tpidr_el0" : "=r"(thread));
  CHECK(thread == __builtin_thread_pointer());
  CHECK(get_process() == getpid());
  CHECK(is_odd(n) && !is_odd(n + 1));
  CHECK(is_below_six(n) == 21 && is_below_six(n + 1) == 10 && is_below_six(n + 2) == 20);
  CHECK(clobbering(n) + n == 11 && root == 5);
  if (!bad) puts("ok");
  return bad != 0;
}
