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

static int fail(lapidary_session *Session) {
  fprintf(stderr, "error: %s\n", lapidary_last_error());
  lapidary_session_destroy(Session);
  return 1;
}

int main(void) {
  lapidary_session *Session = NULL;
  if (lapidary_session_create(digits_model(), NULL, &Session) != 0)
    return fail(NULL);

  for (int Y = 0; Y < Side; ++Y)
    puts(Sheet[Y]);

  for (int Drawing = 0; Drawing < Drawings; ++Drawing) {
    float Image[Side * Side], Probabilities[Classes];
    for (int Y = 0; Y < Side; ++Y)
      for (int X = 0; X < Side; ++X)
        Image[Y * Side + X] = Sheet[Y][Drawing * (Side + 2) + X] == '#';

    if (digits_run(Session, Image, Probabilities) != 0)
      return fail(Session);

    int Best = 0;
    for (int Digit = 1; Digit < Classes; ++Digit)
      if (Probabilities[Digit] > Probabilities[Best])
        Best = Digit;
    printf("%d (%3.0f%%)%s", Best, 100 * Probabilities[Best],
           Drawing + 1 < Drawings ? "  " : "\n");
  }

  lapidary_session_destroy(Session);
  return 0;
}
