/* What every fake driver shares. FAKE_<PLATFORM> holds words that choose its behaviour. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline int is(const char *behaviour) {
  const char *chosen = getenv(FAKE_VARIABLE);
  return chosen && strstr(chosen, behaviour);
}

/* Whether the library starts. It may also never return. */
static inline int starts(void) {
  if (is("noisy")) {
    puts("WARNING: {\"this\": \"is on stdout\"}");
    fflush(stdout);
  }
  /* A process with much memory takes a while to end, as one does that has started a real driver. */
  if (is("slow-exit")) memset(malloc(128 << 20), 1, 128 << 20);
  if (is("crash")) *(volatile int *)8 = 0;
  if (is("hang"))
    for (;;) pause();
  return !is("no-start");
}

static inline unsigned count_of(unsigned real) { return is("absurd") ? 2000000000u : real; }

static inline int is_lost(unsigned index) { return is("lost") && index == 3; }

/* Device 3 has a handle, and fails when it is asked what it is. */
static inline int is_nameless(unsigned index) { return is("nameless") && index == 3; }

static inline void put_name(char *buffer, size_t length, const char *name) {
  if (is("unterminated"))
    memset(buffer, 'A', length);
  else
    snprintf(buffer, length, "%s%s", name, is("not-utf8") ? " \xff\xfe" : "");
}
