// Reads six drawn digits with a network that is compiled into this program.

#include "digits.h"

#include <stdio.h>

enum { Side = 8, Drawings = 6, Classes = 10 };

static const char *const Sheet[Side] = {
    "..####..  ..####..  ....##..  .######.  .#####..  ..####..",
    ".##..##.  .##..##.  ...###..  .....##.  .#......  .#....#.",
    ".....##.  .##..##.  ..#.##..  .....#..  .#......  .#....#.",
    "....##..  .##..##.  .#..##..  ....##..  .#####..  ..####..",
    "...##...  .##..##.  .######.  ....#...  .....##.  .##..##.",
    "..##....  .##..##.  ....##..  ...##...  ......#.  .#....#.",
    ".##.....  .##..##.  ....##..  ...#....  .#...##.  .#....#.",
    ".######.  ..####..  ....##..  ...#....  ..####..  ..####..",
};

static int fail(lapidary_session *session) {
  fprintf(stderr, "error: %s\n", lapidary_last_error());
  lapidary_session_destroy(session);
  return 1;
}

int main(void) {
  lapidary_session *session = NULL;
  if (lapidary_session_create(digits_model(), NULL, &session) != 0)
    return fail(NULL);

  for (int y = 0; y < Side; ++y)
    puts(Sheet[y]);

  for (int drawing = 0; drawing < Drawings; ++drawing) {
    float image[Side * Side], probabilities[Classes];
    for (int y = 0; y < Side; ++y)
      for (int x = 0; x < Side; ++x)
        image[y * Side + x] = Sheet[y][drawing * (Side + 2) + x] == '#';

    if (digits_run(session, image, probabilities) != 0)
      return fail(session);

    int best = 0;
    for (int digit = 1; digit < Classes; ++digit)
      if (probabilities[digit] > probabilities[best])
        best = digit;
    printf("%d (%3.0f%%)%s", best, 100 * probabilities[best],
           drawing + 1 < Drawings ? "  " : "\n");
  }

  lapidary_session_destroy(session);
  return 0;
}
