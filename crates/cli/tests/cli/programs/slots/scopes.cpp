// Recursion that fits a stack of 8 MB only if the arrays of disjoint scopes share their bytes.
#include <cstdio>
#include <cstring>

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define EIGHT(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)

enum { DEPTH = 2000, BYTES = 2000 };
static volatile int never;
APART static void put(char *place, int value) { memset(place, value, BYTES); if (never) puts(place); }
APART static void put_and_throw(char *place, int value) { put(place, value); if (!never) throw value; }

#define ARM(n) case n: { char bytes[BYTES]; put(bytes, n); return arms(depth - 1) + bytes[BYTES - 1]; }
APART static int arms(int depth) {
  if (depth) switch (depth % 8) { EIGHT(ARM) }
  return 0;
}

// The label keeps clang from giving the array a lifetime.
INLINED int unmarked(int value) { if (never) goto late; char bytes[BYTES]; late: put(bytes, value); return bytes[1]; }
#define CALL(n) sum += unmarked(n);
APART static int inlined(int depth) {
  int sum = 0;
  for (int i = 0; i <= never; i++) { EIGHT(CALL) }
  return depth ? inlined(depth - 1) + sum + never : 0;
}

// Nothing ends the array's life on the path that unwinds.
INLINED void throws(int value) { char bytes[BYTES]; put_and_throw(bytes, value); }
#define TRY(n) try { if (depth % 100 == n) throws(n); } catch (int value) { sum += value; }
APART static int caught(int depth) {
  int sum = 0;
  EIGHT(TRY)
  return depth ? caught(depth - 1) + sum + never : 0;
}

// A destructor reads its object while an exception passes, after other scopes have come and gone.
static int checked;
struct Guarded {
  char bytes[BYTES];
  Guarded(int value) { put(bytes, value); }
  ~Guarded() { checked += bytes[0] + bytes[BYTES - 1]; }
};
#define GUARDED(n) case n: { Guarded guarded(n); unmarked(9); unwound(depth - 1); break; }
APART static void unwound(int depth) {
  if (!depth) throws(100);
  switch (depth % 8) { EIGHT(GUARDED) }
}

int main() {
  try { unwound(DEPTH / 2); } catch (int) {}
  printf("%d %d %d %d\n", arms(DEPTH), inlined(DEPTH), caught(DEPTH), checked);
}
