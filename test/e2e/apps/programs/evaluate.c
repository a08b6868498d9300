// evaluate OPTIONS INPUT OUTPUT: runs the model `net`, whose first input has a
// fixed shape, from one file of floats to another. Prints the CPU level.
// If it cannot set up a session, it prints the error and still exits with 0.

#include "lapidary.h"

#include <stdio.h>

const lapidary_model *net_model(void);

static size_t countOf(const int64_t *shape, int32_t rank) {
  size_t count = 1;
  while (rank-- > 0)
    count *= shape[rank];
  return count;
}

int main(int argc, char **argv) {
  lapidary_session *session;
  const int64_t *shape;
  int32_t rank;
  void *input;
  const void *output;
  if (argc != 4 || lapidary_session_create(net_model(), argv[1], &session) ||
      lapidary_input_info(net_model(), 0, NULL, NULL, &shape, &rank) ||
      lapidary_input_buffer(session, 0, LAPIDARY_FLOAT32, shape, rank,
                            &input)) {
    printf("%s\n", lapidary_last_error());
    return 0;
  }
  FILE *file = fopen(argv[2], "rb");
  if (!file)
    return 1;
  size_t count = fread(input, sizeof(float), countOf(shape, rank), file);
  fclose(file);
  if (count != countOf(shape, rank) || lapidary_run(session) ||
      lapidary_get_output(session, 0, &shape, &rank, &output))
    return 1;
  file = fopen(argv[3], "wb");
  if (!file)
    return 1;
  fwrite(output, sizeof(float), countOf(shape, rank), file);
  fclose(file);
  printf("level %d\n", lapidary_session_cpu_level(session));
  lapidary_session_destroy(session);
  return 0;
}
