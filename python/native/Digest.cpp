#include "python/native/Digest.h"
#include "python/native/Interpreter.h"

#include "llvm-c/blake3.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <unistd.h>
#include <vector>

namespace lapidary::python {

template <typename Feed> static nb::bytes digest(Feed feed) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  unlocked([&] { feed(&hasher); });
  std::array<uint8_t, LLVM_BLAKE3_OUT_LEN> result{};
  llvm_blake3_hasher_finalize(&hasher, result.data(), result.size());
  return nb::bytes(result.data(), result.size());
}

static nb::bytes digestBytes(const nb::bytes &data, size_t offset,
                             size_t count) {
  std::string_view range =
      std::string_view(data.c_str(), data.size()).substr(offset, count);
  return digest([&](llvm_blake3_hasher *hasher) {
    llvm_blake3_hasher_update(hasher, range.data(), range.size());
  });
}

/// The file is read and not mapped, since it may be cut short meanwhile.
static nb::bytes digestFile(int descriptor, off_t offset, size_t count) {
  constexpr size_t fitsInCache = 1 << 17;
  std::vector<char> buffer(std::min(count, fitsInCache));
  int error = 0;
  nb::bytes result = digest([&](llvm_blake3_hasher *hasher) {
    while (count > 0) {
      ssize_t got = TEMP_FAILURE_RETRY(pread(
          descriptor, buffer.data(), std::min(count, buffer.size()), offset));
      if (got <= 0) {
        error = got < 0 ? errno : 0;
        return;
      }
      llvm_blake3_hasher_update(hasher, buffer.data(), got);
      offset += got;
      count -= got;
    }
  });
  if (error == 0)
    return result;
  errno = error;
  PyErr_SetFromErrno(PyExc_OSError);
  throw nb::python_error();
}

void defineDigests(nb::module_ &module) {
  module.def("digest_bytes", digestBytes).def("digest_file", digestFile);
}

} // namespace lapidary::python
