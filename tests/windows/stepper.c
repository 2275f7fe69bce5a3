/* Steps through the functions of frames.c. At each instruction the system's unwinder must give back their caller. */
#include <stdio.h>
#include <string.h>
#include <windows.h>

enum { TRAP_FLAG = 0x100 };
extern double (*const shapes[])(long long);
static CONTEXT at_entry;
static DWORD64 entry, return_address;
static int steps, wrong;

static int unwinds(CONTEXT context) {
  while (context.Rsp <= at_entry.Rsp) {
    DWORD64 base, frame;
    void *data;
    RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(context.Rip, &base, NULL);
    if (function) {
      RtlVirtualUnwind(0, base, context.Rip, function, &context, &data, &frame, NULL);
    } else {
      context.Rip = *(DWORD64 *)context.Rsp;
      context.Rsp += 8;
    }
  }
#define SAME(reg) (context.reg == at_entry.reg)
  return context.Rip == return_address && context.Rsp == at_entry.Rsp + 8 && SAME(Rbx) && SAME(Rbp) && SAME(Rsi) &&
         SAME(Rdi) && SAME(R12) && SAME(R13) && SAME(R14) && SAME(R15) && !memcmp(&context.Xmm6, &at_entry.Xmm6, 160);
}

static LONG CALLBACK on_step(EXCEPTION_POINTERS *exception) {
  CONTEXT *context = exception->ContextRecord;
  if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP) return EXCEPTION_CONTINUE_SEARCH;
  if (context->Rip == return_address) {
    context->EFlags &= ~TRAP_FLAG;
    return EXCEPTION_CONTINUE_EXECUTION;
  }
  if (context->Rip == entry) {
    at_entry = *context;
    return_address = *(DWORD64 *)context->Rsp;
  }
  if (return_address) {
    steps++;
    if (!unwinds(*context) && !wrong++) printf("wrong at offset %d\n", (int)(context->Rip - entry));
  }
  context->EFlags |= TRAP_FLAG;
  return EXCEPTION_CONTINUE_EXECUTION;
}

int main(void) {
  AddVectoredExceptionHandler(1, on_step);
  int count = 0;
  for (; shapes[count]; count++) {
    double expected = shapes[count](3);
    entry = (DWORD64)shapes[count];
    return_address = steps = 0;
    __asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq" : : : "memory", "cc");
    double result = shapes[count](3);
    __asm__ volatile("" : : : "memory");
    if (result != expected || steps < 3 || wrong) printf("shape %d: %d of %d steps are wrong\n", count, wrong, steps);
    wrong = 0;
  }
  printf("%d shapes\n", count);
}
