/* Each way in which SSE2 rearranges lanes, against the same indices applied one lane at a time. */
#include "check.h"

#define VECTOR(name, lane) typedef lane name __attribute__((vector_size(16)))
VECTOR(bytes, unsigned char);
VECTOR(words, unsigned short);
VECTOR(dwords, unsigned);
VECTOR(floats, float);
VECTOR(doubles, double);

static volatile int start = 1;

/* `other` is the second source: `b`, or a constant. An index of -1 may give anything. */
#define SHUFFLE_WITH(type, other, ...)                                                                  \
  do {                                                                                                  \
    static const volatile int indices[] = {__VA_ARGS__};                                                \
    const int count = sizeof indices / sizeof *indices;                                                 \
    volatile union { type whole; __typeof__((type){0}[0]) lanes[sizeof indices / sizeof *indices]; } u[3]; \
    for (int at = 0; at < 2 * count; at++) u[at / count].lanes[at % count] = start + 3 * at;            \
    type a = u[0].whole, b = u[1].whole;                                                                \
    u[1].whole = other;                                                                                 \
    u[2].whole = __builtin_shufflevector(a, other, __VA_ARGS__);                                        \
    for (int at = 0; at < count; at++)                                                                  \
      CHECK(indices[at] < 0 || u[2].lanes[at] == u[indices[at] / count].lanes[indices[at] % count]);    \
  } while (0)
#define SHUFFLE(type, ...) SHUFFLE_WITH(type, b, __VA_ARGS__)

#define INSERT(type, lane)                                                                              \
  do {                                                                                                  \
    volatile type old = (type){0} + 9, new;                                                             \
    type changed = old;                                                                                 \
    changed[lane] = start;                                                                              \
    new = changed;                                                                                      \
    for (int at = 0; at < 16 / sizeof old[0]; at++) CHECK(new[at] == (at == lane ? 1 : 9));             \
    CHECK(new[lane] == 1);                                                                              \
  } while (0)

int main(void) {
  SHUFFLE(doubles, 1, 0);
  SHUFFLE(doubles, 1, 2);
  SHUFFLE(doubles, 2, 1);
  SHUFFLE(doubles, 3, 1);
  SHUFFLE(floats, 3, 3, 0, 1);
  SHUFFLE(floats, 4, 1, 2, 3);
  SHUFFLE(floats, 0, 4, 1, 5);
  SHUFFLE(dwords, 6, 2, 7, 3);
  SHUFFLE(dwords, 7, 5, -1, 4);
  SHUFFLE(dwords, 1, 3, 4, 6);
  SHUFFLE(dwords, 1, 2, 3, 4);
  SHUFFLE(dwords, 5, 0, 2, 7);
  SHUFFLE(dwords, -1, 6, 3, -1);
  SHUFFLE(words, 1, 0, 3, 2, 5, 4, 7, 6);
  SHUFFLE(words, 8, 9, 10, 11, 15, 15, 12, 13);
  SHUFFLE(words, 4, 12, 5, 13, 6, 14, 7, 15);
  SHUFFLE(words, 13, 13, 13, -1, 13, 13, 13, 13);
  SHUFFLE(words, 3, 4, 5, 6, 7, 8, 9, 10);
  SHUFFLE(words, 0, 9, 2, 3, 12, 5, 14, 7);
  SHUFFLE(words, 7, 8, 2, 15, 1, 1, 10, 0);
  SHUFFLE(words, 15, 14, 13, 12, 11, 10, 9, 8);
  SHUFFLE(bytes, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
  SHUFFLE(bytes, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11);
  SHUFFLE(bytes, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 0);
  SHUFFLE(bytes, 31, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);
  SHUFFLE(bytes, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  SHUFFLE(bytes, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
  SHUFFLE(bytes, 16, 1, 2, 19, 4, 5, 6, 7, 8, 25, 10, 11, 12, 13, 14, 31);
  SHUFFLE(bytes, 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 31, 30, 29, 28);
  SHUFFLE(bytes, 2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13);
  SHUFFLE_WITH(bytes, (bytes){0}, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20);
  SHUFFLE_WITH(words, (words){0}, 15, 0, 1, 2, 3, 4, 5, 6);
  INSERT(bytes, 0);
  INSERT(bytes, 13);
  INSERT(words, 5);
  INSERT(dwords, 0);
  INSERT(dwords, 2);
  INSERT(floats, 1);
  INSERT(floats, 3);
  INSERT(doubles, 0);
  INSERT(doubles, 1);
  puts("done");
}
