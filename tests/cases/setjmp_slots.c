/* Variables and spilled values that a second return reads, after other scopes have used the frame. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static jmp_buf env;
static volatile int one = 1;
int global;

APART static void fill(void *place, int bytes) { memset(place, 0x5a, bytes); __asm__ volatile("" : : "r"(place) : "memory"); }
APART static void jump(int value) { longjmp(env, value); }
APART static int get(int i) { return i * one; }

#define TEN(p) int p##0 = get(1), p##1 = get(2), p##2 = get(3), p##3 = get(4), p##4 = get(5), \
  p##5 = get(6), p##6 = get(7), p##7 = get(8), p##8 = get(9), p##9 = get(10)
#define SUM(p) (p##0 + 2 * p##1 + 3 * p##2 + 4 * p##3 + 5 * p##4 + 6 * p##5 + 7 * p##6 + 8 * p##7 + 9 * p##8 + 10 * p##9)

APART int scoped(void) {
  volatile int phase = 0, keep;
  switch (setjmp(env)) {
  case 0: keep = 321; jump(1);
  case 1: { int junk[64]; fill(junk, sizeof junk); phase = 1; jump(2); }
  default: return keep + phase;
  }
}

APART int spills(void) {
  TEN(a); TEN(b);
  if (setjmp(env)) return SUM(a) * 1000 + SUM(b);
  int z = get(77);
  TEN(c); TEN(d); TEN(e);
  c0 += z, c5 *= z, d1 ^= z, e9 -= z;
  fill(&z, sizeof z);
  jump(SUM(c) + SUM(d) + SUM(e));
  return -1;
}

static inline void helper(void) { char junk[200]; fill(junk, sizeof junk); jump(1); }
APART int array(void) {
  char name[200];
  strcpy(name, "kept");
  if (setjmp(env)) return strlen(name);
  helper();
  return -1;
}

/* `late` lives from the start of its block, though clang's marker stands at its declaration. */
APART int declared_later(void) {
  static volatile int *volatile place;
  if (setjmp(env)) { int junk[64]; fill(junk, sizeof junk); return *place; }
  volatile int late = 12;
  place = &late;
  jump(1);
  return -1;
}

APART int dead_store(void) {
  global = 1;
  if (setjmp(env)) return global;
  global = 2;
  jump(1);
  global = 3;
  return -1;
}

static void maybe(int i) { if (i == 5) longjmp(env, 1); }
APART int in_loop(int n) {
  global = 0;
  if (setjmp(env)) return global;
  for (int i = 0; i < n; i++) global += i, maybe(i);
  return -1;
}

APART int tail(void) { if (setjmp(env)) return 9; jump(1); return 0; }

APART int context(void) {
  static ucontext_t saved;
  TEN(a);
  volatile int returns = 0;
  getcontext(&saved);
  if (returns++) return SUM(a);
  TEN(c); TEN(d);
  c1 *= get(99);
  global = SUM(c) + SUM(d);
  setcontext(&saved);
  return -1;
}

APART int variable_length(int n) {
  int numbers[n];
  for (int i = 0; i < n; i++) numbers[i] = i;
  if (setjmp(env)) return numbers[n - 1] + numbers[1];
  { char junk[n * 9]; fill(junk, n * 9); jump(1); }
  return -1;
}

APART int forked(void) {
  TEN(a); TEN(b);
  pid_t child = vfork();
  if (!child) { TEN(c); TEN(d); c3 *= get(9); _exit((SUM(c) + SUM(d)) & 1); }
  int status;
  waitpid(child, &status, 0);
  return SUM(a) + SUM(b);
}

int main(void) {
  printf("%d\n", scoped());
  printf("%d\n", spills());
  printf("%d\n", array());
  printf("%d\n", declared_later());
  printf("%d\n", dead_store());
  printf("%d\n", in_loop(get(100)));
  printf("%d\n", tail());
  printf("%d\n", context());
  printf("%d\n", variable_length(get(20)));
  fflush(stdout);
  printf("%d\n", forked());
}
