// One file for three parts: a DLL (PART 0), and two objects of a program that share inline definitions.
#include <csetjmp>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>
#include <windows.h>

#if PART == 0
#define API __declspec(dllexport)
#else
#define API __declspec(dllimport)
#endif
API extern int in_dll;
API int from_dll(int n);
// Without `dllimport`, MinGW's runtime patches the references.
#if PART != 0
extern "C" int patched;
#endif
extern thread_local int per_thread;
extern "C" int replaced(), kept(), missing() __attribute__((weak));
int other_count();

struct Noisy {
  const char *name;
  ~Noisy() { printf("~%s ", name); }
};

inline __attribute__((noinline)) int count(int kind) {
  static int calls;
  Noisy noisy{"count"};
  switch (kind) {
  case 0: throw std::runtime_error("thrown");
  case 1: return ++calls;
  case 2: return puts("two");
  case 3: return putchar('3');
  case 4: return calls = 0;
  default: return -1;
  }
}

#if PART == 0
int in_dll = 5;
extern "C" {
API int patched = 6;
}
static thread_local int calls = 10;
int from_dll(int n) { return n + in_dll + calls++; }
#elif PART == 1
thread_local int per_thread = 7;
extern "C" int replaced() { return 2; }
int other_count() { return count(1); }
#else
static thread_local int zeros[100];
static jmp_buf back;
extern "C" __attribute__((weak)) int replaced() { return 1; }
extern "C" __attribute__((weak)) int kept() { return 3; }
__attribute__((constructor(300))) static void second() { printf("second "); }
__attribute__((constructor(200))) static void first() { printf("first "); }
__attribute__((constructor)) static void third() { printf("third "); }
__attribute__((constructor)) static void fourth() { printf("fourth\n"); }

static DWORD WINAPI in_thread(void *) { return per_thread++ + zeros[99]++; }
__attribute__((noinline)) static void jump(int n) {
  volatile char room[n];
  room[0] = 1;
  longjmp(back, room[0] + n);
}

int main(int argc, char **) {
  in_dll++;
  printf("%d %d %d\n", from_dll(1), in_dll, patched);
  printf("%d %d %d\n", replaced(), kept(), missing ? missing() : 0);
  per_thread = zeros[99] = 100;
  DWORD result;
  HANDLE thread = CreateThread(nullptr, 0, in_thread, nullptr, 0, nullptr);
  WaitForSingleObject(thread, INFINITE);
  GetExitCodeThread(thread, &result);
  printf("%lu %d\n", result, per_thread + zeros[99]);
  other_count();
  printf("%d\n", count(argc));
  double live = argc * 2.5;
  try {
    Noisy noisy{"main"};
    std::vector<std::string> words(argc + 2, "a string that is too long to be inline");
    count(argc - 1);
  } catch (const std::logic_error &) {
    puts("wrong");
  } catch (const std::exception &error) {
    printf("%s %g\n", error.what(), live);
  }
  if (setjmp(back) == 0) jump(argc + 40);
  __int128 wide = (__int128)argc << 100;
  printf("%d %g\n", (int)(wide / (wide / (argc + 4) - 1)), (double)((long double)wide / wide));
}
#endif
