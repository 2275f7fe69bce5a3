/* Writes through glibc's fortified functions, which must pass what fits its object and stop one byte more. Prints
   those that do otherwise. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define SIZE 16

static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
static volatile size_t size = SIZE;
static volatile int yes = 1;
char global[SIZE], larger[SIZE + 3];

/* Each writes `n` bytes, which is also what `text` takes with its terminator. */
#define WRITERS(object) \
  W(object, memcpy, memcpy(p, text, n)) \
  W(object, memmove, memmove(p, text, n)) \
  W(object, mempcpy, p = (char *)mempcpy(p, text, n) - n) \
  W(object, memset, memset(p, 'a', n)) \
  W(object, bcopy, bcopy(text, p, n)) \
  W(object, strcpy, strcpy(p, text)) \
  W(object, stpcpy, p = stpcpy(p, text) - (n - 1)) \
  W(object, strncpy, strncpy(p, text, n)) \
  W(object, stpncpy, stpncpy(p, text, n)) \
  W(object, strcat, (*p = 0, strcat(p, text))) \
  W(object, strncat, (*p = 0, strncat(p, text, n))) \
  W(object, sprintf, sprintf(p, "%s%s", text, "")) \
  W(object, snprintf, snprintf(p, n, "%s%s", text, "")) \
  W(object, vsprintf, vsprintf(p, "%s", list)) \
  W(object, vsnprintf, vsnprintf(p, n, "%s", list))

/* Each declares `p`, which has `SIZE` bytes left. */
#define DECLARE_local char bytes[SIZE], *p = bytes
#define DECLARE_variable char *p = global
#define DECLARE_inside char *p = larger + 3
#define DECLARE_heap char *p = malloc(SIZE)
#define DECLARE_chosen char bytes[SIZE], *p = yes ? bytes : global
#define DECLARE_dynamic_heap char *p = malloc(size)
#define DECLARE_dynamic_stack char bytes[size], *p = bytes
#define DECLARE_dynamic_offset char *p = larger + 3 * yes
#define FIXED WRITERS(local) WRITERS(variable) WRITERS(inside) WRITERS(heap) WRITERS(chosen)
#if _FORTIFY_SOURCE > 2
#define CASES FIXED WRITERS(dynamic_heap) WRITERS(dynamic_stack) WRITERS(dynamic_offset)
#else
#define CASES FIXED
#endif

#define W(object, name, write) \
  APART static int object##_##name(size_t n, const char *text, va_list list) { \
    DECLARE_##object; \
    write; \
    return *(volatile char *)p == 'a'; \
  }
CASES
#undef W

typedef int writer(size_t, const char *, va_list);
#define W(object, name, write) {#name " to " #object, object##_##name},
static const struct { const char *name; writer *write; } cases[] = {CASES};

static int call(writer *write, size_t n, const char *text, ...) {
  va_list list;
  va_start(list, text);
  return write(n, text, list);
}

static int writes(writer *write, size_t n) {
  const char *text = strndup(letters, n - 1);
  return call(write, n, text, text);
}

int main(void) {
  size_t count = sizeof cases / sizeof *cases;
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (size_t at = 0; at < count; at++) {
    if (!writes(cases[at].write, SIZE)) printf("%s writes something else\n", cases[at].name);
    fflush(stdout);
    if (fork() == 0) close(STDERR_FILENO), _exit(writes(cases[at].write, SIZE + 1));
    int status;
    wait(&status);
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGABRT) printf("%s overflows\n", cases[at].name);
  }
  printf("%zu\n", count);
}
