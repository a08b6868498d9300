// The opaque handles that the APIs give out.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_HANDLES_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_HANDLES_H

#include "test/support/standin/driver/Call.h"

#include <bit>
#include <map>

namespace standin {

/// The live objects of one kind.
template <typename Handle, typename Object> class Handles {
public:
  /// `status` is what a call returns for an unknown handle.
  Handles(const char *kind, Counter counter, int status)
      : kind(kind), counter(counter), status(status) {}

  Handle add(Object object) {
    auto handle = std::bit_cast<Handle>(makeHandle());
    objects.emplace(handle, std::move(object));
    count(counter);
    return handle;
  }

  Object &get(Handle handle) {
    auto found = objects.find(handle);
    if (found == objects.end())
      refuse(status, "%p is no live %s", static_cast<void *>(handle), kind);
    return found->second;
  }

  Object remove(Handle handle) {
    Object object = std::move(get(handle));
    objects.erase(handle);
    count(counter, -1);
    return object;
  }

private:
  const char *kind;
  Counter counter;
  int status;
  std::map<Handle, Object> objects;
};

} // namespace standin

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_DRIVER_HANDLES_H
