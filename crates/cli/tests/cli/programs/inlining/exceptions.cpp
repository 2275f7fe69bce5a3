// Exceptions that pass through inlined functions. `INLINE` says how they ask for it.
#include <cstdio>

struct First {};
struct Second {};
struct Third {};

// Throws the type of that number, or nothing for 0.
__attribute__((weak)) void raise(int which) {
  if (which == 1) throw First();
  if (which == 2) throw Second();
  if (which == 3) throw Third();
  if (which == 4) throw 4;
}

struct Guard {
  char name;
  INLINE ~Guard() { std::putchar(name); }
};

INLINE void cleans(int which) {
  Guard guard{'c'};
  raise(which);
}

// The types are in another order than in the callers, whose selectors must still hold.
INLINE int catches(int which) {
  try {
    cleans(which);
  } catch (Second &) {
    return 20;
  }
  return 10;
}

INLINE void rethrows(int which) {
  try {
    Guard guard{'r'};
    raise(which);
  } catch (First &) {
    raise(3);
  } catch (...) {
    throw;
  }
}

// A cleanup that throws and catches another exception, while the first is on its way.
struct Busy {
  INLINE ~Busy() {
    try {
      raise(3);
    } catch (Third &) {
      std::putchar('b');
    }
  }
};

INLINE void busy(int which) {
  Busy busy;
  raise(which);
}

INLINE void filters(int which) throw(First, Second, Third, int) { cleans(which); }

// The first call has no pad of its own, and the caller's pad has a phi.
INLINE void partly(int which, int &step) {
  raise(which & 1);
  step++;
  cleans(which);
}

__attribute__((noinline)) int outer(int shape, int which) {
  int step = 0;
  try {
    Guard guard{'o'};
    if (shape == 0) cleans(which);
    step += 100;
    if (shape == 1) step += catches(which);
    if (shape == 2) rethrows(which);
    if (shape == 3) busy(which);
    step += 100;
    if (shape == 4) filters(which);
    if (shape == 5) partly(which, step);
  } catch (First &) {
    return 1000 + step;
  } catch (Second &) {
    return 2000 + step;
  } catch (Third &) {
    return 3000 + step;
  }
  return step;
}

// Inlining it must not make the caller's stack grow, whichever way it ends.
__attribute__((weak)) void note(char *) {}
INLINE void allocates(int size, int which) {
  note(static_cast<char *>(__builtin_alloca(size)));
  raise(which == 1);
  Guard guard{'.'};
  raise(which);
}

__attribute__((noinline)) int repeats(int size) {
  int caught = 0;
  for (int trip = 0; trip < 90; trip++) {
    try {
      allocates(size, trip % 3);
    } catch (...) {
      caught++;
    }
  }
  return caught;
}

int main() {
  for (int shape = 0; shape < 6; shape++) {
    for (int which = 0; which < 5; which++) {
      try {
        std::printf(" %d ", outer(shape, which));
      } catch (int) {
        std::printf(" out ");
      }
    }
    std::puts("|");
  }
  std::printf("%d\n", repeats(1 << 20));
}
