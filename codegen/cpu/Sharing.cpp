#include "codegen/cpu/Sharing.h"

#include "codegen/cpu/Families.h"
#include "codegen/cpu/Schedules.h"
#include "dialects/exec/Estimates.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
#include "dialects/nn/Storage.h"

namespace lapidary::cpu {
namespace {

/// How a program uses one kernel.
struct Usage {
  SmallVector<exec::LaunchOp, 1> launches;
  /// In the typical run.
  double effort = 0;
};

class Sharer {
public:
  Sharer(ModuleOp module, Scheduler schedule);
  void run();

private:
  Usage &getUsage(exec::KernelOp kernel) { return usages[kernel.getSymName()]; }
  /// Whether all variants multiply by their plain row, with weights that they
  /// can read in whole vectors. The other rows need to know the columns.
  bool isPlainProduct(exec::KernelOp kernel);
  void share(const Family &family);
  /// Schedules `shared`, which follows `model` in the module, as that would be.
  /// If it cannot be, it is left with no schedules.
  bool scheduleLike(exec::KernelOp shared, exec::KernelOp model);

  ModuleOp module;
  Scheduler schedule;
  target::MachineAttr machine;
  llvm::StringMap<Usage> usages;
  double totalEffort = 0;
};

} // namespace

/// A kernel with this share of a run's effort keeps its own code. So no more
/// than 50 do.
constexpr double leastOwnShare = 0.02;
/// A shared kernel has tiles of every width, and takes as long to compile as
/// two or three others.
constexpr size_t fewestMembers = 4;
/// Where more numbers vary, the kernels are alike only by chance.
constexpr size_t mostSymbols = 8;
/// Up to here, a product's depth is unrolled whole.
constexpr int64_t longestUnrolled = 4;
/// A routine's longer rows must be left for the threads to share.
constexpr int64_t longestTask = 4096;

Sharer::Sharer(ModuleOp module, Scheduler schedule)
    : module(module), schedule(schedule), machine(target::getMachine(module)) {
  for (auto program : module.getOps<exec::ProgramOp>()) {
    nn::Sizes sizes(program);
    for (exec::LaunchOp launch : nn::collect<exec::LaunchOp>(program)) {
      auto effort =
          static_cast<double>(sizes.getTypical(exec::getEffort(launch)));
      Usage &usage = usages[launch.getKernel()];
      usage.launches.push_back(launch);
      usage.effort += effort;
      totalEffort += effort;
    }
  }
}

/// The bytes from the start of `buffer` on, if it is in a constant; else 0.
static int64_t countConstantBytes(Value buffer) {
  if (auto view = buffer.getDefiningOp<exec::ViewOp>())
    return view.getOffset().getConstant()
               ? countConstantBytes(view.getSource()) -
                     view.getOffset().getOffset()
               : 0;
  auto constant = buffer.getDefiningOp<exec::ConstantOp>();
  return constant ? constant.getValue().getNumElements() *
                        getStorageSize(nn::getElementType(buffer))
                  : 0;
}

bool Sharer::isPlainProduct(exec::KernelOp kernel) {
  return llvm::all_of(machine.getVariants(), [&](target::VariantAttr variant) {
    auto form = ProductForm::match(kernel, variant);
    if (!form || form->widensColumns() || !form->columns.getConstant())
      return false;
    const DotUse &use = form->uses.front();
    nn::LoadOp weights = form->columnOperand;
    if (!use.row.isPlain() || use.splitsPairs() || weights.getPadding() ||
        !weights.getVariables().empty())
      return false;
    int64_t lanes = variant.getLanes(form->dot.getType());
    Shape extents = nn::getLoopExtents(weights);
    extents[kernel.getExtents().size() - 1] =
        ceilDiv(form->columns, lanes) * lanes;
    auto buffer = cast<BlockArgument>(weights.getSource());
    const Expr &offset = weights.getIndices()[0];
    return isAtMost(0, offset, extents) &&
           llvm::all_of(getUsage(kernel).launches, [&](exec::LaunchOp launch) {
             return isAtMost(
                 (offset + 1) * getStorageSize(nn::getElementType(buffer)),
                 countConstantBytes(launch.getBuffers()[buffer.getArgNumber()]),
                 extents);
           });
  });
}

/// The schedules that follow `kernel`.
static SmallVector<exec::ScheduleOp> getSchedulesAfter(exec::KernelOp kernel) {
  SmallVector<exec::ScheduleOp> schedules;
  for (Operation *next = kernel->getNextNode();
       isa_and_present<exec::ScheduleOp>(next); next = next->getNextNode())
    schedules.push_back(cast<exec::ScheduleOp>(next));
  return schedules;
}

/// Whether two schedules use the same loops and instructions, in the same runs.
static bool areOfOneKind(exec::ScheduleOp lhs, exec::ScheduleOp rhs) {
  auto getKind = [](exec::StageOp stage) {
    return std::tuple(stage.getKind(), stage.getLanes(), stage.getDotAttr(),
                      stage.getLoops().size());
  };
  return lhs.getVariant() == rhs.getVariant() &&
         lhs.getGuardsAttr() == rhs.getGuardsAttr() &&
         llvm::map_to_vector(lhs.getStages(), getKind) ==
             llvm::map_to_vector(rhs.getStages(), getKind);
}

/// Gives the product of `schedule` the tiles, slices and prefetches of
/// `model`, which were chosen from known sizes.
static void adoptProduct(exec::ScheduleOp schedule, exec::ScheduleOp model,
                         size_t firstStep) {
  Shape loops(schedule.getStages().back().getLoops());
  schedule.getRegion().takeBody(model.getRegion());
  exec::StageOp stage = schedule.getStages().back();
  Shape block(stage.getBlock());
  for (size_t step : llvm::seq(firstStep, loops.size()))
    if (block[step] == stage.getLoops()[step])
      block[step] = loops[step];
  stage.setLoops(loops);
  stage.setBlock(block);
}

bool Sharer::scheduleLike(exec::KernelOp shared, exec::KernelOp model) {
  schedule(shared);
  schedule(model);
  auto schedules = getSchedulesAfter(shared), wanted = getSchedulesAfter(model);
  bool suits = std::ranges::equal(schedules, wanted, areOfOneKind);
  for (auto [own, other] : llvm::zip(schedules, wanted)) {
    exec::StageOp stage = own.getStages().back();
    if (suits && stage.getKind() == exec::StageKind::Product) {
      adoptProduct(own, other,
                   stage.getLoops().size() -
                       nn::findDot(shared).getExtents().size());
    } else if (stage.getKind() == exec::StageKind::Statements &&
               stage.getLanes() > 1 && !stage.getLoops().back().getConstant()) {
      // A row's last vector overlaps another, so one thread must have both.
      Shape block(stage.getBlock());
      block.back() = shared.getRange(shared.getExtents().back()).max;
      stage.setBlock(block);
      suits &= isAtMost(block.back(), longestTask);
    }
  }
  if (!suits)
    wanted.append(schedules);
  for (exec::ScheduleOp unused : wanted)
    unused.erase();
  return suits;
}

void Sharer::share(const Family &family) {
  ArrayRef<Member> members = family.members;
  const Member *model =
      std::ranges::max_element(members, {}, [&](const Member &member) {
        return getUsage(member.kernel).effort;
      });
  Generalization general = family.generalize(model - members.begin());
  if (general.values.front().size() > mostSymbols)
    return;
  exec::KernelOp shared = general.kernel.release();
  OpBuilder b(module.getContext());
  shared->setAttr(sharedAttrName, b.getUnitAttr());
  b.setInsertionPointAfter(model->kernel);
  b.insert(shared);
  if (!scheduleLike(shared, model->kernel))
    return shared.erase();
  for (auto [member, values] : llvm::zip_equal(members, general.values)) {
    for (exec::LaunchOp launch : getUsage(member.kernel).launches) {
      launch.setKernel(shared.getSymName());
      launch.setSizes(join({launch.getSizes(), Index(ArrayRef(values))}));
    }
    member.kernel.erase();
  }
}

void Sharer::run() {
  int64_t mostLanes = 1;
  for (target::VariantAttr variant : machine.getVariants())
    mostLanes =
        std::max(mostLanes, variant.getLanes(Builder(module).getF32Type()));
  SmallVector<exec::KernelOp> products, others;
  for (auto kernel : module.getOps<exec::KernelOp>()) {
    if (getUsage(kernel).effort >= leastOwnShare * totalEffort ||
        nn::findReduction(kernel, nn::Combiner::Attend))
      continue;
    if (llvm::none_of(machine.getVariants(), [&](target::VariantAttr variant) {
          return ProductForm::match(kernel, variant);
        }))
      others.push_back(kernel);
    else if (isPlainProduct(kernel))
      products.push_back(kernel);
  }
  for (const std::vector<Family> &families :
       {findFamilies(products, {/*isOfWidths=*/true, longestUnrolled}),
        findFamilies(others, {/*isOfWidths=*/true, mostLanes})})
    for (const Family &family : families)
      if (family.members.size() >= fewestMembers)
        share(family);
}

void shareKernels(ModuleOp module, Scheduler schedule) {
  Sharer(module, schedule).run();
}

} // namespace lapidary::cpu
