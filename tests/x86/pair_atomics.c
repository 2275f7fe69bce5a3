/* Atomic objects of two words, linked without libatomic. */
#include "check.h"
#include <pthread.h>

#ifdef __i386__
typedef unsigned long long pair;
#else
typedef unsigned __int128 pair;
#endif

#define TURNS 20000
#define BOTH_HALVES ((pair)1 << 4 * sizeof(pair) | 1)

static _Atomic pair total;

static void *count(void *unused) {
  for (int turn = 0; turn < TURNS; turn++) {
    pair seen = total;
    CHECK(seen % BOTH_HALVES == 0);
    total += BOTH_HALVES;
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  total = 5 * BOTH_HALVES;
  pthread_create(&thread, 0, count, 0);
  count(0);
  pthread_join(thread, 0);
  pair expected = 1;
  CHECK(!__c11_atomic_compare_exchange_strong(&total, &expected, 7, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  CHECK(expected == (2 * TURNS + 5) * BOTH_HALVES);
  CHECK(__c11_atomic_compare_exchange_strong(&total, &expected, 7, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) && total == 7);
  puts("done");
}
