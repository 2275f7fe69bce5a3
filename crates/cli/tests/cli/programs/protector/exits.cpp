// Each function overruns an array by `argv[2]` bytes, and then leaves in its own way. `argv[1]` chooses one.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

#define APART __attribute__((noinline))

static void *(*volatile fill)(void *, int, size_t) = memset;
static size_t excess;
#define OVERRUN { char bytes[32]; fill(bytes, 1, sizeof bytes + excess); }

// The canary must be checked before any of these run.
APART static int reached(int) { _exit(0); }
struct Outer { ~Outer() { reached(0); } };
struct Inner { APART ~Inner() { fill(nullptr, 0, 0); } };
[[noreturn]] APART static void raise_one() { throw 1; }
static void (*volatile may_throw)() = raise_one;
static int (*volatile onward)(int) = reached;

APART static int throws(int) { OVERRUN throw 1; }
APART static int throws_with_cleanup(int) { Inner inner; OVERRUN raise_one(); }
APART static int rethrows(int) { try { may_throw(); } catch (...) { OVERRUN throw; } return 0; }
APART static int resumes(int) { Inner inner; OVERRUN may_throw(); return 0; }
APART static int must_jump(int n) { OVERRUN [[clang::musttail]] return onward(n); }

int main(int, char **argv) {
  int (*const ways[])(int) = {throws, throws_with_cleanup, rethrows, resumes, must_jump};
  excess = atoi(argv[2]);
  try {
    Outer outer;
    ways[atoi(argv[1])](0);
  } catch (int) {
  }
  return 1;
}
