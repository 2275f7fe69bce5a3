/* Under the stack protector, an overrun array reaches the canary before any variable that is less of an array. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

struct user { long admin, a, b, c, d, e, f, g; };
struct wrapped { int length; struct { char text[40]; } inner; };
static volatile int length = 32;

APART static void clear(void *place, size_t bytes) { memset(place, 0, bytes); }
APART static void fill(char *place, int bytes) { memset(place, 1, bytes); }
APART static void above(const char *title, void *upper, void *lower) {
  if ((uintptr_t)upper <= (uintptr_t)lower) printf("%s is too low\n", title);
}

/* The busiest and smallest variables would otherwise lie nearest the stack pointer, or the frame pointer. */
#define RANKS(prefix) \
  int scalar; struct user user; char small[4]; long numbers[4]; char text[9]; struct wrapped wrapped; \
  for (int i = 0; i < 3; i++) clear(text, 1), clear(small, 1), clear(&scalar, 1); \
  above(prefix "text", text, numbers); \
  above(prefix "wrapped", &wrapped, numbers); \
  above(prefix "numbers", numbers, small); \
  above(prefix "small", small, &user); \
  above(prefix "small", small, &scalar);

APART static void plain(void) { RANKS("") }
APART static void realigned(void) { _Alignas(128) struct user aligned; RANKS("realigned ") above("small", small, &aligned); }
APART static void dynamic(void) { char grown[length]; clear(grown, 1); RANKS("dynamic ") }

INLINED void with_text(void *outer) { char text[16]; above("inlined text", text, outer); }
INLINED void with_user(void *outer) { struct user user; above("outer text", outer, &user); }
INLINED void with_copy(struct wrapped copy, void *outer) { above("copy", &copy, outer); }
APART static void inlined(struct wrapped *original) {
  struct user user;
  char text[16];
  with_text(&user);
  with_user(text);
  with_copy(*original, &user);
}

/* `early` and `late` could lie in the same bytes, and `late` would then be above `text`. */
APART static void shared(void) {
  char text[16];
  { char early[200]; clear(early, 1), clear(text, 1); }
  { struct user late; above("text beside shared slots", text, &late); }
}

/* The padding below `aligned` has room for `tiny`. */
APART static void padded(void) {
  char flag, tiny[2];
  _Alignas(16) struct user aligned;
  clear(&flag, 1), clear(&flag, 1);
  above("tiny", tiny, &aligned);
}

int main(void) {
  struct user user;
  char name[16];
  plain(), realigned(), dynamic(), inlined(&(struct wrapped){0}), shared(), padded();
  clear(&user, sizeof user);
  fill(name, length);
  printf("admin=%lx\n", user.admin);
  fflush(stdout);
  exit(0);
}
