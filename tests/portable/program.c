/* Exits 0 if the C library that it is linked with gives a right verdict. */

#include <hwpolicy.h>
#include <stdio.h>

int main(void) {
  hwpolicy_session *session = hwpolicy_open("L4,2xH100", NULL);
  hwpolicy_answer *answer = hwpolicy_eval(session, "cc >= 9.0", false);
  puts(answer->text);
  bool is_right = answer->status == HWPOLICY_RUN && answer->device_count == 2;
  hwpolicy_answer_free(answer);
  hwpolicy_close(session);
  return is_right ? 0 : 1;
}
