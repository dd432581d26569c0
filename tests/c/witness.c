/* Stands in for a GPU job on AMD. It locks one byte of the file `units` for each CU that its masks
 * show it, and leaves the file `overlap` if another job has one of them. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { UNITS = 304 };

int main(void) {
  int first = 0, last = UNITS - 1;
  const char *share = getenv("HSA_CU_MASK");
  if (share && sscanf(share, "%*d:%d-%d", &first, &last) != 2) return 1;

  int units = open("units", O_RDWR);
  for (char *device = strtok(getenv("HIP_VISIBLE_DEVICES"), ","); device; device = strtok(NULL, ",")) {
    struct flock range = {.l_type = F_WRLCK, .l_start = atoi(device) * UNITS + first, .l_len = last - first + 1};
    if (fcntl(units, F_SETLK, &range)) {
      close(creat("overlap", 0666));
      return 1;
    }
  }
  if (write(STDOUT_FILENO, "started\n", 8) < 0) return 1;
  return usleep(100 * 1000);
}
