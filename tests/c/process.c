/* The library inside someone else's process. The trials expect the rogue plugin to be configured. */
#include <hwpolicy.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Unlike assert, this still evaluates its argument in a build with NDEBUG. */
#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), abort()))

static int status_of(hwpolicy_answer *answer) {
  int status = answer->status;
  hwpolicy_answer_free(answer);
  return status;
}

static void misbehave(const hwpolicy_session *session, const char *vice, const char *cause) {
  char request[100];
  snprintf(request, sizeof request, "{\"op\": \"eval\", \"needs\": \"cuda\", \"labels\": [\"%s\"]}", vice);
  hwpolicy_answer *answer = hwpolicy_request(session, request);
  CHECK(strstr(answer->text, "undecided") && strstr(answer->text, cause));
  hwpolicy_answer_free(answer);
}

/* With no session given, it opens one, and so compiles the plugin on this thread. */
static void *work(void *given) {
  hwpolicy_session *session = given ? given : hwpolicy_open("2xH100", NULL);
  char nested[200] = "";
  memset(nested, '(', 64), strcpy(nested + 64, "cuda"), memset(nested + 68, ')', 64);
  for (int round = 0; round < 20; round++) {
    CHECK(status_of(hwpolicy_eval(session, nested, false)) == HWPOLICY_RUN);
    CHECK(status_of(hwpolicy_eval(session, "count >= 3", true)) == HWPOLICY_SKIP);
  }
  CHECK(status_of(hwpolicy_eval_on(session, "gfx942", "mfma")) == HWPOLICY_RUN);
  misbehave(session, "recurse", "out of stack");
  misbehave(session, "panic", "on fire");
  if (!given) hwpolicy_close(session);
  return NULL;
}

static void on_threads(int count, void *session) {
  pthread_t threads[16];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  for (int at = 0; at < count; at++) CHECK(!pthread_create(&threads[at], &small, work, session));
  for (int at = 0; at < count; at++) pthread_join(threads[at], NULL);
}

static void *wait_for_devices(void *session) {
  return hwpolicy_lease(session, "waiter", "count >= 2", 600);
}

/* Starts a thread that waits for both devices, and returns once it is in the queue. */
static pthread_t start_waiting(hwpolicy_session *session) {
  pthread_t waiter;
  CHECK(!pthread_create(&waiter, NULL, wait_for_devices, session));
  for (bool is_waiting = false; !is_waiting;) {
    hwpolicy_answer *listed = hwpolicy_request(session, "{\"op\": \"leases\"}");
    is_waiting = strstr(listed->text, "\"waiter\"");
    hwpolicy_answer_free(listed);
  }
  return waiter;
}

static int status_of_thread(pthread_t thread) {
  void *answer;
  pthread_join(thread, &answer);
  return status_of(answer);
}

static void leases(void) {
  hwpolicy_session *session = hwpolicy_open("2xH100", NULL), *other = hwpolicy_open("2xH100", NULL);
  hwpolicy_answer *held = hwpolicy_lease(session, "job", "cuda", 0);
  CHECK(held->status == HWPOLICY_RUN && held->device_count == 1 && held->devices[0] == 0);
  CHECK(!strcmp(held->names[0], "CUDA_VISIBLE_DEVICES=0"));
  hwpolicy_answer_free(held);
  CHECK(status_of(hwpolicy_lease(other, "job", "count >= 2", 0.05)) == HWPOLICY_BUSY);
  CHECK(status_of(hwpolicy_lease(other, "job", "rocm", 600)) == HWPOLICY_SKIP);
  CHECK(status_of(hwpolicy_lease(other, "job", "cuda", -1)) == HWPOLICY_INVALID);
  CHECK(status_of(hwpolicy_release(other, "job")) == HWPOLICY_INVALID);

  pthread_t waiter = start_waiting(session);
  CHECK(status_of(hwpolicy_release(session, "waiter")) == HWPOLICY_RUN);
  CHECK(status_of_thread(waiter) == HWPOLICY_BUSY);
  waiter = start_waiting(session);
  CHECK(status_of(hwpolicy_release(session, "job")) == HWPOLICY_RUN);
  CHECK(status_of_thread(waiter) == HWPOLICY_RUN);

  hwpolicy_close(session);
  CHECK(status_of(hwpolicy_lease(other, "job", "count >= 2", 0)) == HWPOLICY_RUN);
}

static int eval(const char *machine, const char *needs) {
  hwpolicy_session *session = hwpolicy_open(machine, NULL);
  hwpolicy_answer *answer = hwpolicy_eval(session, needs, false);
  hwpolicy_close(session);
  printf("%s [", answer->text);
  for (size_t at = 0; at < answer->device_count; at++) printf("%s%u", at ? ", " : "", answer->devices[at]);
  puts("]");
  return status_of(answer);
}

int main(int count, char **arguments) {
  const char *trial = arguments[1];
  if (count == 4) return eval(arguments[2], arguments[3]);
  /* glibc's own 64 MiB a thread would fill the address space whatever the library did. */
  mallopt(M_ARENA_MAX, 2);
  if (!strcmp(trial, "small-stack")) {
    on_threads(1, NULL);
  } else if (!strcmp(trial, "threads")) {
    on_threads(16, hwpolicy_open("2xH100", NULL));
  } else if (!strcmp(trial, "leases")) {
    leases();
  } else if (!strcmp(trial, "fork")) {
    hwpolicy_session *session = hwpolicy_open("2xH100", NULL);
    work(session);
    int status, child = fork();
    work(session), work(NULL);
    if (!child) _exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  } else if (!strcmp(trial, "signals")) {
    struct sigaction before[NSIG] = {0}, after[NSIG] = {0};
    for (int signal = 1; signal < NSIG; signal++) sigaction(signal, NULL, &before[signal]);
    work(NULL);
    for (int signal = 1; signal < NSIG; signal++) {
      sigaction(signal, NULL, &after[signal]);
      CHECK(before[signal].sa_handler == after[signal].sa_handler);
    }
  } else {
    CHECK(!strcmp(trial, "nulls"));
    CHECK(status_of(hwpolicy_eval(NULL, "cuda", false)) == HWPOLICY_INVALID);
    CHECK(status_of(hwpolicy_archs(hwpolicy_open("cpu", NULL), NULL, false)) == HWPOLICY_INVALID);
    CHECK(status_of(hwpolicy_eval(hwpolicy_open("cpu", "none.toml"), "cpu", false)) == HWPOLICY_INVALID);
    hwpolicy_close(NULL), hwpolicy_answer_free(NULL);
  }
  puts("ok");
}
