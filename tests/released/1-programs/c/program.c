/* Uses every name in hwpolicy.h, and prints each answer as a row of JSON. */
#include <hwpolicy.h>
#include <stdio.h>

static const char *status_name(int status) {
  switch (status) {
  case HWPOLICY_RUN: return "run";
  case HWPOLICY_SKIP: return "skip";
  case HWPOLICY_UNDECIDED: return "undecided";
  case HWPOLICY_INVALID: return "invalid";
  default: return "something new";
  }
}

static void show(const char *call, struct hwpolicy_answer *answer) {
  const char *text = answer->text;
  const uint32_t *devices = answer->devices;
  const char *const *names = answer->names;
  printf("{\"call\": \"%s\", \"status\": %d, \"means\": \"%s\", \"has_text\": %s, \"devices\": [", call,
         answer->status, status_name(answer->status), text[0] ? "true" : "false");
  for (size_t at = 0; at < answer->device_count; at++) printf("%s%u", at ? ", " : "", devices[at]);
  printf("], \"names\": [");
  for (size_t at = 0; at < answer->name_count; at++) printf("%s\"%s\"", at ? ", " : "", names[at]);
  puts("]}");
  hwpolicy_answer_free(answer);
}

static void show_response(const struct hwpolicy_session *session, const char *request) {
  hwpolicy_answer *answer = hwpolicy_request(session, request);
  printf("{\"status\": %d, \"response\": %s}\n", answer->status, answer->text);
  hwpolicy_answer_free(answer);
}

int main(void) {
  hwpolicy_session *session = hwpolicy_open("MI210,2xH100", "project/hwpolicy.toml");
  show("run", hwpolicy_eval(session, "big and count >= 2", false));
  show("skip", hwpolicy_eval(session, "xpu", false));
  show("undecided", hwpolicy_eval(session, "sw.torch >= 2.4", false));
  show("invalid", hwpolicy_eval(session, "cdua", false));
  show("on another machine", hwpolicy_eval_on(session, "gfx1201", "wmma"));
  show("targets", hwpolicy_archs(session, "wmma", false));
  show("local", hwpolicy_archs(session, "rocm", true));
  show_response(session, "{\"id\": 7, \"op\": \"eval\", \"needs\": \"rocm\"}");
  show_response(session, "{\"op\": \"no such operation\"}");
  hwpolicy_answer *kept = hwpolicy_eval(session, "rocm", false);
  hwpolicy_close(session);
  show("after its session is closed", kept);

  /* HWPOLICY_MACHINE is L4,H100. */
  session = hwpolicy_open(NULL, NULL);
  show("any device", hwpolicy_eval(session, "H100", false));
  show("leading devices", hwpolicy_eval(session, "H100", true));
  hwpolicy_close(session);

  session = hwpolicy_open("cpu", "missing.toml");
  show("a session that did not open", hwpolicy_eval(session, "cpu", false));
  hwpolicy_close(session);
  hwpolicy_close(NULL);
  hwpolicy_answer_free(NULL);
  return 0;
}
