/* Uses every name that hwpolicy.h gained, and prints each answer as a row of JSON. */
#include <hwpolicy.h>
#include <stdio.h>
#include <string.h>

static void show(const char *call, hwpolicy_answer *answer) {
  const char *mask = "";
  for (size_t at = 0; at < answer->name_count; at++)
    if (strstr(answer->names[at], "CUDA_VISIBLE_DEVICES=")) mask = answer->names[at];
  printf("{\"call\": \"%s\", \"status\": %d, \"is_busy\": %s, \"devices\": %zu, \"mask\": \"%s\"}\n", call,
         answer->status, answer->status == HWPOLICY_BUSY ? "true" : "false", answer->device_count, mask);
  hwpolicy_answer_free(answer);
}

int main(void) {
  /* HWPOLICY_CONFIG names the file that defines `big`. */
  hwpolicy_session *session = hwpolicy_open("L4,2xH100", NULL);
  const struct hwpolicy_session *shared = session;
  show("held", hwpolicy_lease(shared, "a", "big and count >= 2", 0));
  show("busy", hwpolicy_lease(shared, "b", "big", 0.01));
  show("skip", hwpolicy_lease(shared, "b", "rocm", 0));
  show("released", hwpolicy_release(shared, "a"));
  show("no such lease", hwpolicy_release(shared, "a"));
  show("held again", hwpolicy_lease(shared, "b", "big and count >= 2", 60));
  hwpolicy_close(session);
  return 0;
}
