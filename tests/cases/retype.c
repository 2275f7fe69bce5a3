/* Allocated storage takes the type of each store to it. So types cannot keep two stores apart, nor a load and a later
   store. Every function here is given pointers of two types to the same bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

APART int changed_back(int *p, float *f, int *q) {
  *p = 11;
  *f = 2.0f;
  float held = *f;
  int bits;
  memcpy(&bits, &held, sizeof bits);
  *q = bits;
  return *p;
}

APART void restored(int *p, float *f) {
  int old = *p;
  *f = 1.5f;
  *p = old;
}

APART void stored_twice(int *p, float *f) {
  *p = 4;
  *f = 1.5f;
  *p = 4;
}

APART void int_last(int *p, float *f, int n) {
  for (int i = 0; i < n; i++) *f = 1.0f, *p = i;
}

APART void float_last(int *p, float *f, int n) {
  for (int i = 0; i < n; i++) *p = i, *f = 1.0f;
}

APART void overrun(int *p, float *f, int n) {
  for (int i = 0; i < n; i++) *p = i, f[i] = 3.0f;
}

APART float read_between(int *p, float *f, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) *f = i, sum += *f, *p = i + 100;
  return sum;
}

APART int chosen_later(int *p, float *f, int choice) {
  int old = *p;
  *f = 9.0f;
  return choice ? old : 0;
}

APART int added_later(int *p, float *f, int more) {
  int old = *p;
  *f = 9.0f;
  return old + more;
}

APART void int_fill_last(int *p, float *f, int n) {
  for (int i = 0; i < n; i++) f[i] = 1.0f, p[i] = 0;
}

APART void float_fill_last(int *p, float *f, int n) {
  for (int i = 0; i < n; i++) p[i] = 0, f[i] = 1.0f;
}

APART void counted(int *p, float *f, int n) {
  for (int i = 0; i < n; i++) *p += 1, f[i] = 5.0f;
}

APART unsigned bytes_around(unsigned char *bytes, short *s) {
  unsigned low = bytes[0];
  *s = 0x7777;
  return low | bytes[1] << 8;
}

/* The middle store changes no byte, but only after it may the bytes be read as a `long long`. */
APART long long same_bytes(double *first, void *second, long long *third) {
  long long before = *third;
  *first = 2.0;
  long long bits;
  memcpy(&bits, second, sizeof bits);
  *(long long *)second = bits;
  return before + *third;
}

static unsigned bits(void *place) {
  unsigned result;
  memcpy(&result, place, sizeof result);
  return result;
}

int main(void) {
  void *memory = calloc(64, 4);
  int *p = memory;
  float *f = memory;
  printf("same bytes %llx\n", same_bytes(memory, memory, memory));
  printf("back %x\n", changed_back(p, f, p));
  *p = 6, restored(p, f), printf("restore %x\n", bits(p));
  stored_twice(p, f), printf("same %x\n", bits(p));
  int_last(p, f, 30), printf("order %x\n", bits(p));
  float_last(p, f, 30), printf("order2 %x\n", bits(p));
  overrun(p + 29, f, 30), printf("sink %x\n", bits(p + 29));
  printf("read %g", read_between(p, f, 30)), printf(" %x\n", bits(p));
  *p = 42, printf("load %d\n", chosen_later(p, f, 1));
  *p = 42, printf("fold %d\n", added_later(p, f, 1));
  int_fill_last(p, f, 30), printf("fills %x\n", bits(p + 7));
  float_fill_last(p, f, 30), printf("fills2 %x\n", bits(p + 7));
  p[29] = 0, counted(p + 29, f, 30), printf("acc %x\n", bits(p + 29));
  *p = 0x0201, printf("merged %x\n", bytes_around(memory, memory));
}
