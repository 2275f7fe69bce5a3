/* Compiled as a shared library with LIBRARY defined, and as the program that uses it. */
#include "check.h"
#include <pthread.h>

#define MODEL(name) __attribute__((tls_model(name)))

int advance(int step);

#ifdef LIBRARY
__thread int general MODEL("global-dynamic") = 1;
static __thread int local[2] MODEL("local-dynamic") = {20, 300};
__thread int initial MODEL("initial-exec") = 4000;

int advance(int step) {
  return (general += step) + (local[0] += step) + (local[1] += step) + (initial += step);
}
#else
extern __thread int general;
static __thread long long own MODEL("local-exec") = 50000;

static void *work(void *step) {
  CHECK(advance((long)step) == 4321 + 4 * (long)step);
  own += general;
  CHECK(own == 50001 + (long)step);
  return &own;
}

int main(void) {
  pthread_t thread;
  void *own_there;
  CHECK(work((void *)1) == &own);
  pthread_create(&thread, 0, work, (void *)2);
  pthread_join(thread, &own_there);
  CHECK(own_there != &own && general == 2 && own == 50002);
  puts("done");
}
#endif
