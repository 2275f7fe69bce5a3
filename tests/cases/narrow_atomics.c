/* Checks atomic operations on neighbouring bytes and halves from several threads, comparisons of negative narrow
   values, and 64-bit counters, which are two words on i686. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#define ORDER __ATOMIC_SEQ_CST
enum { THREADS = 4, TURNS = 20011 };
static struct { _Alignas(8) uint8_t bytes[THREADS]; int16_t halves[2]; _Alignas(8) uint64_t wide; int8_t lock; int guarded; } shared;

static void *work(void *argument) {
  int own = (intptr_t)argument;
  for (int turn = 0; turn < TURNS; turn++) {
    __atomic_fetch_add(&shared.bytes[own], own + 1, __ATOMIC_RELAXED);
    int16_t seen = __atomic_load_n(&shared.halves[own & 1], __ATOMIC_ACQUIRE);
    while (!__atomic_compare_exchange_n(&shared.halves[own & 1], &seen, (int16_t)(seen - 3), 0, ORDER, ORDER)) {}
    __atomic_fetch_add(&shared.wide, 0xf0000001, ORDER);
    if (turn % 64 == 0) {
      while (__atomic_exchange_n(&shared.lock, -1, __ATOMIC_ACQUIRE)) sched_yield();
      shared.guarded++;
      __atomic_store_n(&shared.lock, 0, __ATOMIC_RELEASE);
    }
  }
  return 0;
}

int main(void) {
  pthread_t threads[THREADS];
  for (intptr_t own = 0; own < THREADS; own++) pthread_create(&threads[own], 0, work, (void *)own);
  for (int own = 0; own < THREADS; own++) pthread_join(threads[own], 0);
  printf("%d %d %d %d\n", shared.bytes[0], shared.bytes[1], shared.bytes[2], shared.bytes[3]);
  printf("%d %d %llu %d\n", shared.halves[0], shared.halves[1], (unsigned long long)shared.wide, shared.guarded);

  _Alignas(4) int8_t row[4] = {-1, -2, -3, -4}, expected = -3;
  int exchanged = __atomic_compare_exchange_n(&row[2], &expected, -100, 0, ORDER, ORDER);
  int refused = !__atomic_compare_exchange_n(&row[1], &expected, 5, 0, ORDER, ORDER);
  int old = __atomic_fetch_nand(&row[3], 0x0f, ORDER), now = __atomic_sub_fetch(&row[0], 127, ORDER);
  printf("%d %d %d %d %d: %d %d %d %d\n", exchanged, refused, expected, old, now, row[0], row[1], row[2], row[3]);
}
