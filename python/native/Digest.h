#ifndef LAPIDARY_PYTHON_NATIVE_DIGEST_H
#define LAPIDARY_PYTHON_NATIVE_DIGEST_H

#include <nanobind/nanobind.h>

namespace lapidary::python {

/// Defines `digest_bytes` and `digest_file`, which hash a range with BLAKE3,
/// and let other threads run. No hash of Python's own is as fast, and hashing
/// is most of what a session from the cache costs.
void defineDigests(nanobind::module_ &module);

} // namespace lapidary::python

#endif // LAPIDARY_PYTHON_NATIVE_DIGEST_H
