/* Atomics of two words, from several threads: neither half may be lost or seen without the other. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#if __SIZEOF_POINTER__ == 8
typedef unsigned __int128 Wide;
#else
typedef uint64_t Wide;
#endif
enum { THREADS = 4, TURNS = 5000, HALF = 4 * sizeof(Wide) };
#define BOTH(n) ((Wide)(n) << HALF | (n))
static _Alignas(16) Wide counter, mirror;
static int torn;

static void *work(void *unused) {
  for (unsigned turn = 0; turn < TURNS; turn++) {
    __atomic_fetch_add(&counter, BOTH(1), __ATOMIC_RELAXED);
    __atomic_store_n(&mirror, BOTH(turn), __ATOMIC_RELEASE);
    Wide seen = __atomic_load_n(&mirror, __ATOMIC_ACQUIRE);
    if (seen != BOTH((uintptr_t)seen)) __atomic_store_n(&torn, 1, __ATOMIC_RELAXED);
  }
  return unused;
}

int main(void) {
  pthread_t threads[THREADS];
  for (int at = 0; at < THREADS; at++) pthread_create(&threads[at], NULL, work, NULL);
  for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
  Wide total = BOTH(THREADS * TURNS), guess = total + ((Wide)1 << HALF);
  int wrongly = __atomic_compare_exchange_n(&counter, &guess, 0, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  int rightly = __atomic_compare_exchange_n(&counter, &guess, BOTH(7) + 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  int good = !torn && !wrongly && rightly && guess == total;
  puts(good && __atomic_exchange_n(&counter, 0, __ATOMIC_SEQ_CST) == BOTH(7) + 1 && counter == 0 ? "ok" : "FAIL");
}
