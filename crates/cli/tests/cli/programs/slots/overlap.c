/* Follows the lives of a function's slots as it runs, and fails if two that are alive share a byte. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_SLOTS = 64, RUNS = 30, STEPS = 200 };
extern void (*const functions[])(void);

static struct { uintptr_t start, end; int is_dead; } slots[MOST_SLOTS];
static unsigned state = 1, steps, function, has_shared;

static void check(int slot) {
  for (int other = 0; other < MOST_SLOTS; other++) {
    if (other == slot || slots[slot].start >= slots[other].end || slots[other].start >= slots[slot].end) continue;
    has_shared = 1;
    if (slots[slot].is_dead || slots[other].is_dead) continue;
    printf("slots %d and %d of function %u overlap\n", slot, other, function);
    exit(0);
  }
}

void started(int slot) { slots[slot].is_dead = 0, check(slot); }
void ending(int slot) { slots[slot].is_dead = 1; }

void seen(int slot, uintptr_t address, int bytes, int align) {
  if (address % align) printf("slot %d of function %u is misaligned\n", slot, function), exit(0);
  slots[slot].start = address, slots[slot].end = address + bytes;
  check(slot);
}

/* 0 or 1, and 2 once it is time to return. */
int choose(void) {
  state = state * 1103515245 + 12345;
  return ++steps > STEPS ? 2 : state >> 16 & 1;
}

int main(void) {
  unsigned sharers = 0;
  for (; functions[function]; function++, sharers += has_shared, has_shared = 0) {
    for (int run = 0; run < RUNS; run++) {
      for (int slot = 0; slot < MOST_SLOTS; slot++) slots[slot].start = slots[slot].end = slots[slot].is_dead = 0;
      steps = 0;
      functions[function]();
    }
  }
  puts(sharers > function / 4 ? "shared, never while alive" : "too little is shared");
}
