// The three kinds of descriptor. Each is a set of attributes, whose values are
// checked only when it is used, as in the real library.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_CUBLAS_DESCRIPTORS_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_CUBLAS_DESCRIPTORS_H

#include "test/support/standin/driver/Call.h"

#include <cublasLt.h>

#include <map>

namespace standin::cublas {

class Descriptor {
public:
  struct Attribute {
    size_t size;
    int64_t value;
  };

  Descriptor(std::initializer_list<std::pair<const int, Attribute>> attributes)
      : attributes(attributes) {}

  int64_t get(int name) const { return attributes.at(name).value; }
  void set(int name, const void *value, size_t size);

private:
  std::map<int, Attribute> attributes;
};

const Descriptor &getDescriptor(cublasLtMatmulDesc_t handle);
const Descriptor &getDescriptor(cublasLtMatrixLayout_t handle);
const Descriptor &getDescriptor(cublasLtMatmulPreference_t handle);

Descriptor getDefaultPreference();

/// Serves a call of cuBLASLt.
inline cublasStatus_t enter(const Body &body,
                            OnInjection onInjection = OnInjection::Skip,
                            const char *symbol = __builtin_FUNCTION()) {
  return cublasStatus_t(serve(body, onInjection, symbol));
}

/// What a pointer argument points at.
template <typename Value> Value &require(Value *pointer) {
  if (!pointer)
    refuse(CUBLAS_STATUS_INVALID_VALUE, "a pointer argument is null");
  return *pointer;
}

} // namespace standin::cublas

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_CUBLAS_DESCRIPTORS_H
