// What the runtime and the commands know of each launch: its name above all.

#include "compiler/Steps.h"

#include "dialects/exec/Estimates.h"
#include "dialects/nn/Factor.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Labels.h"
#include "dialects/onnx/Locations.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

namespace lapidary {
namespace {

/// What tells a launch from the others.
struct Identity {
  /// The node that does most of its work.
  StringRef node;
  bool isGeneral = false;
  StringRef role;
  /// Its place among the launches that have all that in common.
  int64_t ordinal = 0;

  auto getNode() const { return std::tuple(node, isGeneral); }
  auto getRole() const { return std::tuple(getNode(), role); }
};

template <auto Getter>
using CountBy =
    std::map<std::invoke_result_t<decltype(Getter), Identity>, int64_t>;

} // namespace

std::string describeNodes(Location location) {
  if (auto value = dyn_cast<NameLoc>(location))
    if (auto role = dyn_cast<NameLoc>(value.getChildLoc());
        role && isRole(role.getName()))
      return role.getName().str() + " '" + value.getName().str() + "'";
  return "node '" + llvm::join(getNodeNames(location), ", ") + "'";
}

static StringRef getRole(exec::LaunchOp launch, exec::KernelOp kernel) {
  if (auto role = launch->getAttrOfType<StringAttr>(nn::roleAttrName))
    return role;
  if (kernel.isRoutine())
    return "routine";
  if (nn::findReduction(kernel, nn::Combiner::Attend))
    return "attention";
  if (nn::findDot(kernel))
    return "product";
  if (!kernel.getOps<nn::ReduceOp>().empty())
    return "reduction";
  return kernel.getStore().getValue().getDefiningOp<nn::LoadOp>()
             ? "copy"
             : "elementwise";
}

static bool isInGeneralVersion(exec::LaunchOp launch) {
  for (Region *region = launch->getParentRegion(); region;
       region = region->getParentRegion())
    if (region->getParentOp()->hasAttr(nn::versionsAttrName))
      return region->getRegionNumber() == 1;
  return false;
}

static Arithmetic getArithmetic(exec::KernelOp kernel) {
  nn::ReduceOp dot = nn::findDot(kernel);
  if (dot && nn::findDot(dot))
    return Arithmetic::Int8;
  if (auto factors = nn::getStoredFactors(dot)) {
    Type lhs = factors->first.type, rhs = factors->second.type;
    if (lhs.isBF16() && rhs.isBF16())
      return Arithmetic::BFloat16;
    if (lhs.isInteger(8) && rhs.isInteger(8) && dot.getType().isInteger(32))
      return Arithmetic::Int8;
    if (lhs.isInteger(16) && rhs.isInteger(16) && dot.getType().isInteger(32))
      return Arithmetic::Int16;
  }
  if (!dot)
    return !kernel.isRoutine() && kernel.getStore().getValue().getType().isF64()
               ? Arithmetic::Float64
               : Arithmetic::Float32;
  if (dot.getType().isInteger())
    return Arithmetic::Int32;
  return dot.getType().isF64() ? Arithmetic::Float64 : Arithmetic::Float32;
}

static int64_t countWeightBytes(exec::LaunchOp launch) {
  auto reads = launch->getAttrOfType<DenseI64ArrayAttr>(exec::readsAttrName);
  int64_t sum = 0;
  for (auto [buffer, bytes] :
       llvm::zip(launch.getBuffers(), reads.asArrayRef()))
    if (exec::getRoot(buffer).getDefiningOp<exec::ConstantOp>())
      sum += bytes;
  return sum;
}

/// Fills in all that does not depend on the other launches.
static Identity describe(exec::LaunchOp launch, exec::KernelOp kernel,
                         Step &step) {
  Identity identity{"", isInGeneralVersion(launch), getRole(launch, kernel)};
  llvm::SetVector<StringRef> names;
  auto chief = launch->getAttrOfType<LocationAttr>(exec::chiefAttrName);
  if (auto node = (chief ? chief : LocationAttr(launch.getLoc()))
                      .findInstanceOf<NameLoc>()) {
    names.insert(identity.node = node.getName());
    if (auto detail = dyn_cast<NameLoc>(node.getChildLoc()))
      step.op = NodeDetail(detail.getName()).op;
  }
  names.set_union(getNodeNames(launch.getLoc()));
  step.nodes.assign(names.begin(), names.end());
  if (LocationAttr checks = launch.getChecksAttr())
    step.failure = describeNodes(checks) + ": an index is out of range";
  step.arithmetic = getArithmetic(kernel);
  step.weightBytes = countWeightBytes(launch);
  return identity;
}

static void nameApart(ArrayRef<Identity> identities,
                      const CountBy<&Identity::getRole> &alike,
                      MutableArrayRef<Step> steps) {
  CountBy<&Identity::getNode> kernelCounts;
  for (const Identity &identity : identities)
    ++kernelCounts[identity.getNode()];

  for (auto [identity, step] : llvm::zip_equal(identities, steps)) {
    SmallVector<std::string> words;
    if (alike.at(identity.getRole()) > 1)
      words.push_back(
          llvm::formatv("{0} {1}", identity.role, identity.ordinal + 1));
    else if (kernelCounts[identity.getNode()] > 1)
      words.push_back(identity.role.str());
    if (identity.isGeneral)
      words.emplace_back("general version");
    step.part = llvm::join(words, ", ");
    step.name = llvm::join(step.nodes, ", ");
    if (!words.empty())
      step.name += " [" + step.part + "]";
  }
}

std::vector<Step> describeSteps(ModuleOp module) {
  auto kernels = llvm::to_vector(module.getOps<exec::KernelOp>());
  llvm::StringMap<int64_t> numbers;
  for (exec::KernelOp kernel : kernels)
    numbers.try_emplace(kernel.getSymName(), numbers.size());
  std::vector<Step> steps;
  std::vector<Identity> identities;
  CountBy<&Identity::getRole> alike;
  for (exec::LaunchOp launch : exec::getLaunches(module)) {
    Step &step = steps.emplace_back(numbers[launch.getKernel()]);
    Identity &identity =
        identities.emplace_back(describe(launch, kernels[step.kernel], step));
    identity.ordinal = alike[identity.getRole()]++;
  }
  nameApart(identities, alike, steps);
  return steps;
}

} // namespace lapidary
