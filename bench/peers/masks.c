// Reads hex masks, one a line, the first of which is the probe. Prints three lines: the milliseconds that it takes
// to count each of the others and test it against the probe; the counts; and the overlaps.
// With -DHWLOC it uses hwloc's bitmaps. Otherwise the masks lie in one array, with a length of `words` 64-bit words
// each. That is the program's argument, unless -DWORDS fixes it when the program is compiled.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_MASKS = 10001, MOST_WORDS = 64, SAMPLE_MS = 10 };

static uint16_t counts[MOST_MASKS];
static uint8_t overlaps[MOST_MASKS];

#ifdef HWLOC
#include <hwloc.h>
static hwloc_bitmap_t masks[MOST_MASKS];

static void store(int at, const char *hex, int words) {
  masks[at] = hwloc_bitmap_alloc();
  hwloc_bitmap_taskset_sscanf(masks[at], hex);
}

__attribute__((noipa)) static void work(int length, int words) {
  for (int at = 1; at < length; at++) {
    counts[at] = hwloc_bitmap_weight(masks[at]);
    overlaps[at] = hwloc_bitmap_intersects(masks[at], masks[0]);
  }
}
#else
#ifndef WORDS
#define WORDS words
#endif
static uint64_t masks[MOST_MASKS * MOST_WORDS];

static void store(int at, const char *hex, int words) {
  const char *digit = hex + strlen(hex);
  for (int bit = 0; *--digit != 'x'; bit += 4)
    masks[at * WORDS + bit / 64] |= (uint64_t)(*digit - (*digit > '9' ? 'a' - 10 : '0')) << bit % 64;
}

__attribute__((noipa)) static void work(int length, int words) {
  for (int at = 1; at < length; at++) {
    const uint64_t *mask = masks + at * WORDS;
    uint64_t count = 0, shared = 0;
    for (int word = 0; word < WORDS; word++) {
      count += __builtin_popcountll(mask[word]);
      shared |= mask[word] & masks[word];
    }
    counts[at] = count;
    overlaps[at] = shared != 0;
  }
}
#endif

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static double sample(int length, int words) {
  double start = now_ms();
  int repeats = 0;
  // Reading this clock is a system call, so it is done only now and then.
  for (; repeats % 16 != 0 || now_ms() < start + SAMPLE_MS; repeats++) work(length, words);
  return (now_ms() - start) / repeats;
}

int main(int argc, char **argv) {
  char text[1100];
  int length = 0, words = atoi(argv[1]);
  for (; length < MOST_MASKS && scanf("%1099s", text) == 1; length++) store(length, text, words);
  sample(length, words);  // Warms the caches.
  printf("%f\n", sample(length, words));
  for (int at = 1; at < length; at++) printf("%d ", counts[at]);
  printf("\n");
  for (int at = 1; at < length; at++) printf("%d ", overlaps[at]);
  printf("\n");
  return 0;
}
