#include "runtime/cuda/products.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

#include <string.h>

/// Room for the problems of other shapes than those of the run in progress.
enum { SparePlans = 256 };

typedef struct {
  LtOperation operation;
  LtAlgorithm algorithm;
} Call;

struct Plan {
  Problem problem;
  int64_t lastUse;
  bool isUsable;
  LtLayout a, b, d;
  /// For the first part of the depth, which adds the bias, and for the others.
  Call first, later;
};

struct Products {
  LtHandle handle;
  Precisions precisions;
  Buffer workspace;
  int64_t clock;
  int64_t planCount, capacity;
  Plan plans[];
};

Products *createProducts(LtHandle handle, int64_t stepCount,
                         Precisions precisions, Buffer workspace) {
  int64_t capacity = stepCount + SparePlans;
  Products *products = osAllocate(sizeof *products + capacity * sizeof(Plan));
  if (products)
    *products = (Products){.handle = handle,
                           .precisions = precisions,
                           .workspace = workspace,
                           .capacity = capacity};
  return products;
}

static void destroyPlan(const Plan *plan) {
  const LtOperation operations[] = {plan->first.operation,
                                    plan->later.operation};
  for (int i = 0; i < 2; ++i)
    if (operations[i])
      cublas.cublasLtMatmulDescDestroy(operations[i]);
  const LtLayout layouts[] = {plan->a, plan->b, plan->d};
  for (int i = 0; i < 3; ++i)
    if (layouts[i])
      cublas.cublasLtMatrixLayoutDestroy(layouts[i]);
}

void destroyProducts(Products *products) {
  for (int64_t i = 0; i < products->planCount; ++i)
    destroyPlan(&products->plans[i]);
  osFree(products);
}

static bool setOperation(LtOperation operation, unsigned attribute,
                         uint32_t value) {
  return cublas.cublasLtMatmulDescSetAttribute(operation, attribute, &value,
                                               sizeof value) == LtSuccess;
}

static LtStatus setBias(LtOperation operation, const void *bias) {
  return cublas.cublasLtMatmulDescSetAttribute(operation, LtBiasPointer, &bias,
                                               sizeof bias);
}

/// cublasLt.h says that the heuristic takes an alignment from this pointer, and
/// does not dereference it. So it is shown an address that is aligned no better
/// than any that will follow.
static bool addBias(const Problem *problem, LtOperation operation) {
  return setOperation(operation, LtEpilogue, LtEpilogueBias) &&
         setBias(operation, toPointer(problem->biasAlignment)) == LtSuccess;
}

static bool createOperation(const Problem *problem, LtOperation *operation) {
  return cublas.cublasLtMatmulDescCreate(operation, problem->computeType,
                                         problem->scaleType) == LtSuccess &&
         setOperation(*operation, LtTransposeA,
                      problem->a.isTransposed ? LtTransposed : LtPlain) &&
         setOperation(*operation, LtTransposeB,
                      problem->b.isTransposed ? LtTransposed : LtPlain);
}

static bool createLayout(const Problem *problem, const Operand *operand,
                         LtLayout *layout) {
  if (cublas.cublasLtMatrixLayoutCreate(layout, problem->type, operand->rows,
                                        operand->columns,
                                        operand->leading) != LtSuccess)
    return false;
  int32_t batches = (int32_t)problem->batches;
  return batches == 1 ||
         (cublas.cublasLtMatrixLayoutSetAttribute(
              *layout, LtBatchCount, &batches, sizeof batches) == LtSuccess &&
          cublas.cublasLtMatrixLayoutSetAttribute(
              *layout, LtBatchStride, &operand->batchStride,
              sizeof operand->batchStride) == LtSuccess);
}

static bool prefer(LtPreference preference, unsigned attribute,
                   uint32_t value) {
  return cublas.cublasLtMatmulPreferenceSetAttribute(
             preference, attribute, &value, sizeof value) == LtSuccess;
}

static bool setPreferences(LtPreference preference, const Problem *problem,
                           uint64_t workspaceBytes) {
  // The other reduction schemes round partial sums to the type of the result.
  return cublas.cublasLtMatmulPreferenceSetAttribute(
             preference, LtMaxWorkspace, &workspaceBytes,
             sizeof workspaceBytes) == LtSuccess &&
         prefer(preference, LtReductionMask, LtReduceInComputeType) &&
         prefer(preference, LtAlignmentA, problem->a.alignment) &&
         prefer(preference, LtAlignmentB, problem->b.alignment) &&
         prefer(preference, LtAlignmentC, problem->d.alignment) &&
         prefer(preference, LtAlignmentD, problem->d.alignment);
}

static bool chooseAlgorithm(const Products *products, const Plan *plan,
                            Call *call) {
  LtPreference preference;
  if (cublas.cublasLtMatmulPreferenceCreate(&preference) != LtSuccess)
    return false;
  LtHeuristic best = {0};
  int found = 0;
  bool isChosen =
      setPreferences(preference, &plan->problem,
                     products->workspace.capacity) &&
      cublas.cublasLtMatmulAlgoGetHeuristic(
          products->handle, call->operation, plan->a, plan->b, plan->d, plan->d,
          preference, 1, &best, &found) == LtSuccess &&
      found > 0 && best.state == LtSuccess;
  cublas.cublasLtMatmulPreferenceDestroy(preference);
  call->algorithm = best.algorithm;
  return isChosen;
}

static void makePlan(const Products *products, const Problem *problem,
                     Plan *plan) {
  *plan = (Plan){.problem = *problem};
  plan->isUsable =
      createLayout(problem, &problem->a, &plan->a) &&
      createLayout(problem, &problem->b, &plan->b) &&
      createLayout(problem, &problem->d, &plan->d) &&
      createOperation(problem, &plan->first.operation) &&
      (!problem->biasAlignment || addBias(problem, plan->first.operation)) &&
      chooseAlgorithm(products, plan, &plan->first) &&
      (problem->parts == 1 ||
       (createOperation(problem, &plan->later.operation) &&
        chooseAlgorithm(products, plan, &plan->later)));
}

static Plan *findOrMakePlan(Products *products, const Problem *problem) {
  Plan *oldest = products->plans, *end = oldest + products->planCount;
  for (Plan *plan = products->plans; plan != end; ++plan) {
    if (memcmp(&plan->problem, problem, sizeof *problem) == 0)
      return plan;
    if (plan->lastUse < oldest->lastUse)
      oldest = plan;
  }
  Plan *plan = oldest;
  if (products->planCount < products->capacity)
    plan = &products->plans[products->planCount++];
  else
    destroyPlan(oldest);
  makePlan(products, problem, plan);
  return plan;
}

Plan *findPlan(Products *products, const lapidary_product *product,
               void *const *buffers) {
  Problem problem;
  if (!describeProblem(product, buffers, products->precisions, &problem))
    return NULL;
  Plan *plan = findOrMakePlan(products, &problem);
  plan->lastUse = ++products->clock;
  return plan->isUsable ? plan : NULL;
}

static LtStatus callMatmul(const Products *products, const Plan *plan,
                           const lapidary_product *product,
                           void *const *buffers, Stream stream) {
  if (plan->problem.biasAlignment) {
    LtStatus status = setBias(plan->first.operation,
                              matrixAddress(product, &product->bias, buffers));
    if (status != LtSuccess)
      return status;
  }
  static const float floats[] = {1, 0};
  static const double doubles[] = {1, 0};
  bool isDouble = plan->problem.scaleType == LtFloat64;
  const void *one = isDouble ? (const void *)&doubles[0] : &floats[0];
  const void *zero = isDouble ? (const void *)&doubles[1] : &floats[1];
  void *result = matrixAddress(product, &product->result, buffers);
  LtStatus status = LtSuccess;
  for (int64_t i = 0; i < plan->problem.parts && status == LtSuccess; ++i) {
    const Call *call = i == 0 ? &plan->first : &plan->later;
    lapidary_product part = takePart(product, i, plan->problem.parts);
    status = cublas.cublasLtMatmul(
        products->handle, call->operation, one,
        matrixAddress(&part, &part.rhs, buffers), plan->a,
        matrixAddress(&part, &part.lhs, buffers), plan->b, i == 0 ? zero : one,
        result, plan->d, result, plan->d, &call->algorithm,
        products->workspace.data, products->workspace.capacity, stream);
  }
  return status;
}

int32_t multiply(const Products *products, Plan *plan,
                 const lapidary_product *product, void *const *buffers,
                 Stream stream, Error *error) {
  LtStatus status = callMatmul(products, plan, product, buffers, stream);
  if (status == LtSuccess)
    return LAPIDARY_OK;
  if (status == LtNotSupported || status == LtInvalidValue ||
      status == LtArchMismatch) {
    plan->isUsable = false;
    return LAPIDARY_ERROR_UNSUPPORTED;
  }
  return fail(error, LAPIDARY_ERROR_DEVICE,
              "cuBLASLt gave status %u; the option cublas=0 does without it",
              status);
}
