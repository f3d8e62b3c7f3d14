// Reads hex masks, one a line, the first of which is the probe. Prints three lines: the milliseconds that it takes
// to count each of the others and test it against the probe; the counts; and the overlaps.
#include <hwloc.h>
#include <stdio.h>
#include <time.h>

enum { MOST_MASKS = 10001, SAMPLE_MS = 10 };

static hwloc_bitmap_t masks[MOST_MASKS];
static int counts[MOST_MASKS], overlaps[MOST_MASKS];

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static double sample(int length) {
  double start = now_ms();
  int repeats = 0;
  do {
    for (int at = 1; at < length; at++) {
      counts[at] = hwloc_bitmap_weight(masks[at]);
      overlaps[at] = hwloc_bitmap_intersects(masks[at], masks[0]);
    }
    repeats++;
  } while (now_ms() < start + SAMPLE_MS);
  return (now_ms() - start) / repeats;
}

static void print_row(const int *values, int length) {
  for (int at = 1; at < length; at++) printf("%d ", values[at]);
  printf("\n");
}

int main(void) {
  char text[1100];
  int length = 0;
  for (; length < MOST_MASKS && scanf("%1099s", text) == 1; length++) {
    masks[length] = hwloc_bitmap_alloc();
    if (hwloc_bitmap_taskset_sscanf(masks[length], text) != 0) {
      fprintf(stderr, "Line %d is not a mask.\n", length + 1);
      return 1;
    }
  }
  sample(length);  // Warms the caches.
  printf("%f\n", sample(length));
  print_row(counts, length);
  print_row(overlaps, length);
  return 0;
}
