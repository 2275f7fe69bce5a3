/* Each program here prints the checks that fail, and then "done". */
#include <stdio.h>

#define CHECK(condition) ((condition) ? (void)0 : (void)printf("line %d: %s\n", __LINE__, #condition))
#define APART __attribute__((noinline))
