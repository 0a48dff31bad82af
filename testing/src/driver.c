// Calls the kernels of a batch as standard input says, and writes what they leave in memory to standard output.
// batch.rs has the other end of the format. Every number is 64 bits wide.

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ARGUMENTS = 9, SLOTS = 6, GUARD_BYTES = 1 << 16, SECONDS_PER_CALL = 20 };

typedef void Kernel(long, long, long, long, long, long, long, long, long);
extern Kernel *const kernels[];

static sigjmp_buf stopped;

static void stop(int signal) { siglongjmp(stopped, signal); }

static uint64_t number(void) {
  uint64_t value;
  if (fread(&value, sizeof value, 1, stdin) != 1) exit(0);
  return value;
}

int main(void) {
  char *slots[SLOTS];
  for (int slot = 0; slot < SLOTS; slot++) {
    char *pages = mmap(0, SLOT_BYTES + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    slots[slot] = pages + GUARD_BYTES;
    if (pages == MAP_FAILED || mprotect(slots[slot], SLOT_BYTES, PROT_READ | PROT_WRITE)) return 1;
  }
  const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGALRM};
  for (size_t each = 0; each < sizeof signals / sizeof *signals; each++) signal(signals[each], stop);

  for (;;) {
    Kernel *kernel = kernels[number()];
    long a[ARGUMENTS];
    for (int each = 0; each < ARGUMENTS; each++) {
      uint64_t slot = number();
      a[each] = (slot < SLOTS ? (long)slots[slot] : 0) + (long)number();
    }
    char *windows[SLOTS];
    size_t sizes[SLOTS], count = number();
    for (size_t slot = 0; slot < count; slot++) {
      windows[slot] = slots[slot] + number();
      sizes[slot] = number();
      if (fread(windows[slot], 1, sizes[slot], stdin) != sizes[slot]) return 1;
    }
    alarm(SECONDS_PER_CALL);
    int signal = sigsetjmp(stopped, 1);
    if (!signal) kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8]);
    putchar(signal);
    for (size_t slot = 0; slot < count; slot++) fwrite(windows[slot], 1, sizes[slot], stdout);
  }
}
