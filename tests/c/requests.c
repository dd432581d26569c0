/* Answers each line of standard input through the C library, with one line. A line that starts
 * with `{` goes to hwpolicy_request. Any other is `1` or `0` for `leading`, and a requirement for
 * hwpolicy_eval, whose answer is printed as its status, its devices and then its text. */
#include <hwpolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  hwpolicy_session *session = hwpolicy_open(NULL, NULL);
  char *line = NULL;
  size_t capacity = 0;
  while (getline(&line, &capacity, stdin) > 0) {
    line[strcspn(line, "\n")] = 0;
    hwpolicy_answer *answer;
    if (line[0] == '{') {
      answer = hwpolicy_request(session, line);
    } else {
      answer = hwpolicy_eval(session, line + 1, line[0] == '1');
      printf("%d [", answer->status);
      for (size_t at = 0; at < answer->device_count; at++) printf("%s%u", at ? "," : "", answer->devices[at]);
      printf("] ");
    }
    puts(answer->text);
    hwpolicy_answer_free(answer);
  }
  free(line);
  hwpolicy_close(session);
}
