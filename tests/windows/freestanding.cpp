// Needs no C runtime, so that it links for MSVC without Microsoft's libraries. It is compiled twice, as PART 1 and 2.
extern "C" __declspec(dllimport) void ExitProcess(unsigned);
int other();
extern int constructed;

inline __declspec(noinline) int next(int kind) {
  static int calls;
  volatile char frame[10000];
  frame[0] = *"a";
  switch (kind) {
  case 0: return ++calls;
  case 1: return other();
  case 2: return calls * 3;
  case 3: return calls = frame[0];
  case 4: return calls ^ 5;
  default: return 0;
  }
}

#if PART == 1
int other() { return next(0); }
int constructed = other() * 10;
#else
typedef void (*Constructor)();
__attribute__((section(".CRT$XCA"))) extern const Constructor before = nullptr;
__attribute__((section(".CRT$XCZ"))) extern const Constructor after = nullptr;

extern "C" void start() {
  const Constructor *volatile at = &before;
  for (; at != &after; at = at + 1)
    if (*at) (*at)();
  ExitProcess(constructed + next(0) + next(1) + sizeof(long double) + sizeof(long));
}
#endif
