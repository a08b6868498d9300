#pragma once

struct link_map {
  unsigned long l_addr;
  char *l_name;
};
