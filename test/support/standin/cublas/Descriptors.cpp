#include "test/support/standin/cublas/Descriptors.h"
#include "test/support/standin/driver/Handles.h"

#include <cstring>

using namespace standin;
using namespace standin::cublas;

namespace {

template <typename Handle> auto &makeHandles(const char *kind) {
  return *new Handles<Handle, Descriptor>(kind, Counter::CublasDescriptors,
                                          CUBLAS_STATUS_INVALID_VALUE);
}

auto &operations = makeHandles<cublasLtMatmulDesc_t>("matmul descriptor");
auto &layouts = makeHandles<cublasLtMatrixLayout_t>("layout");
auto &preferences = makeHandles<cublasLtMatmulPreference_t>("preference");

template <typename Handle>
void create(Handles<Handle, Descriptor> &handles, Handle *handle,
            const Descriptor &descriptor) {
  Handle &result = require(handle);
  result = handles.add(descriptor);
}

/// The real library lets a null descriptor be destroyed.
template <typename Handle>
void destroy(Handles<Handle, Descriptor> &handles, Handle handle) {
  if (handle)
    handles.remove(handle);
}

template <typename Value> int64_t read(const void *source) {
  Value value;
  std::memcpy(&value, &require(static_cast<const char *>(source)),
              sizeof value);
  return value;
}

} // namespace

void Descriptor::set(int name, const void *value, size_t size) {
  auto found = attributes.find(name);
  if (found == attributes.end())
    refuse(CUBLAS_STATUS_NOT_SUPPORTED, "the stand-in lacks attribute %d",
           name);
  Attribute &attribute = found->second;
  if (size != attribute.size)
    refuse(CUBLAS_STATUS_INVALID_VALUE, "attribute %d has %zu bytes, not %zu",
           name, attribute.size, size);
  attribute.value = size == 4 ? read<int32_t>(value) : read<int64_t>(value);
}

const Descriptor &cublas::getDescriptor(cublasLtMatmulDesc_t handle) {
  return operations.get(handle);
}

const Descriptor &cublas::getDescriptor(cublasLtMatrixLayout_t handle) {
  return layouts.get(handle);
}

const Descriptor &cublas::getDescriptor(cublasLtMatmulPreference_t handle) {
  return preferences.get(handle);
}

Descriptor cublas::getDefaultPreference() {
  return {{CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, {8, 0}},
          {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           {4, CUBLASLT_REDUCTION_SCHEME_MASK}},
          {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, {4, 256}},
          {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, {4, 256}},
          {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, {4, 256}},
          {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, {4, 256}}};
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *handle,
                                        cublasComputeType_t computeType,
                                        cudaDataType_t scaleType) {
  return enter([&] {
    create(operations, handle,
           {{CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, {4, computeType}},
            {CUBLASLT_MATMUL_DESC_SCALE_TYPE, {4, scaleType}},
            {CUBLASLT_MATMUL_DESC_TRANSA, {4, CUBLAS_OP_N}},
            {CUBLASLT_MATMUL_DESC_TRANSB, {4, CUBLAS_OP_N}},
            {CUBLASLT_MATMUL_DESC_EPILOGUE, {4, CUBLASLT_EPILOGUE_DEFAULT}},
            {CUBLASLT_MATMUL_DESC_BIAS_POINTER, {8, 0}},
            {CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, {8, 0}},
            {CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, {4, -1}}});
  });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *handle,
                                          cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  return enter([&] {
    create(layouts, handle,
           {{CUBLASLT_MATRIX_LAYOUT_TYPE, {4, type}},
            {CUBLASLT_MATRIX_LAYOUT_ORDER, {4, CUBLASLT_ORDER_COL}},
            {CUBLASLT_MATRIX_LAYOUT_ROWS, {8, int64_t(rows)}},
            {CUBLASLT_MATRIX_LAYOUT_COLS, {8, int64_t(columns)}},
            {CUBLASLT_MATRIX_LAYOUT_LD, {8, leading}},
            {CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, {4, 1}},
            {CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, {8, 0}}});
  });
}

cublasStatus_t
cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *handle) {
  return enter([&] { create(preferences, handle, getDefaultPreference()); });
}

cublasStatus_t
cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                               cublasLtMatmulDescAttributes_t name,
                               const void *value, size_t size) {
  return enter([&] { operations.get(handle).set(name, value, size); });
}

cublasStatus_t
cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                 cublasLtMatrixLayoutAttribute_t name,
                                 const void *value, size_t size) {
  return enter([&] { layouts.get(handle).set(name, value, size); });
}

cublasStatus_t
cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                     cublasLtMatmulPreferenceAttributes_t name,
                                     const void *value, size_t size) {
  return enter([&] { preferences.get(handle).set(name, value, size); });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) {
  return enter([&] { destroy(operations, handle); }, OnInjection::RunAnyway);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t handle) {
  return enter([&] { destroy(layouts, handle); }, OnInjection::RunAnyway);
}

cublasStatus_t
cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) {
  return enter([&] { destroy(preferences, handle); }, OnInjection::RunAnyway);
}
