// An operator that uses the system's C++ library, in a compiler with its own.

#include "lapidary.h"

#include <iostream>
#include <sstream>
#include <stdexcept>

extern "C" int32_t complain(lapidary_call *) {
  try {
    std::ostringstream text;
    text << "half is " << 0.5;
    throw std::runtime_error(text.str());
  } catch (const std::exception &error) {
    std::cout << error.what() << '\n';
    return 42;
  }
}
