#include "codegen_cuda/Backend.h"

#include "codegen_cuda/Kernels.h"
#include "codegen_cuda/Ptx.h"
#include "codegen_cuda/Schedules.h"
#include "dialects/onnx/ElementTypes.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/TargetSelect.h"

namespace lapidary::cuda {
namespace {

/// All kernels for one variant, on their way to PTX.
struct Unit {
  target::VariantAttr variant;
  SmallVector<KernelPlan, 0> plans;
  /// For each plan, the number of its first entry among all.
  SmallVector<int64_t> firstEntries;
  std::unique_ptr<llvm::LLVMContext> context =
      std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> code;
  std::string listing, ptx;
};

} // namespace

constexpr char machineText[] = {
#embed "Machine.mlir"
    , 0};

void Backend::addDialects(DialectRegistry &registry) const {
  addDeviceDialects(registry);
}

llvm::Expected<target::MachineAttr>
Backend::describe(MLIRContext &context, const TargetOptions &options) const {
  MachineChoice choice(readMachine(context, machineText));
  for (int gpu : options.gpus) {
    if (gpu < baselineArchitecture)
      return llvm::createStringError(
          "--gpu takes GPUs from sm_%d on, but not sm_%d", baselineArchitecture,
          gpu);
    if (llvm::Error error =
            checkAssembler(gpu, choice.variants.front(), options.assembler))
      return error;
  }
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  if (options.system == System::Windows)
    choice.triple = "x86_64-w64-windows-gnu";
  choice.library = options.library;
  // TF32 is the only row that rounds its factors.
  auto isAllowed = [&](target::DotAttr dot) {
    return options.tf32 || dot.getName() != "mma.tf32";
  };
  for (target::VariantAttr &variant : choice.variants)
    variant =
        variant.withDots(llvm::filter_to_vector(variant.getDots(), isAllowed));
  return choice.get();
}

LogicalResult Backend::schedule(ModuleOp module) const {
  if (failed(checkKernels(module)))
    return failure();
  target::MachineAttr machine = target::getMachine(module);
  for (auto kernel : llvm::to_vector(module.getOps<exec::KernelOp>())) {
    ImplicitLocOpBuilder b(kernel.getLoc(), module.getContext());
    b.setInsertionPointAfter(kernel);
    for (target::VariantAttr variant : machine.getVariants())
      chooseSchedules(b, kernel, {machine, variant});
  }
  return success();
}

static int64_t countCublasSteps(ModuleOp module) {
  llvm::StringSet<> products;
  for (auto schedule : module.getOps<exec::ScheduleOp>())
    if (schedule.usesLibrary())
      products.insert(schedule.getKernel());
  return llvm::count_if(exec::getLaunches(module), [&](exec::LaunchOp launch) {
    return products.contains(launch.getKernel());
  });
}

Requirements Backend::getRequirements(ModuleOp module) const {
  target::MachineAttr machine = target::getMachine(module);
  bool isLinux = llvm::Triple(machine.getTriple()).isOSLinux();
  Requirements::Device device{"11.8",
                              machine.getVariants().front().getName().str(),
                              {{{isLinux ? "libcuda.so.1" : "nvcuda.dll"}}},
                              countCublasSteps(module)};
  if (device.librarySteps > 0)
    device.libraries.push_back(
        {{isLinux ? "libcublasLt.so.13" : "cublasLt64_13.dll",
          isLinux ? "libcublasLt.so.12" : "cublasLt64_12.dll"},
         machine.getLibrary() == "required"});
  return {"x86-64", device};
}

OwningOpRef<Operation *> Backend::emit(ModuleOp module,
                                       target::VariantAttr variant) const {
  return emitKernels(module, variant).code;
}

/// 1 if no guard is negative, else 0.
static Expr holdsAll(ArrayRef<Expr> guards) {
  Expr least = 0;
  for (const Expr &guard : guards)
    least = min(least, guard);
  return isLess(-1, least);
}

/// What follows the buffers of a launch, as runtime/cuda/program.h has it.
static Index listParameters(ArrayRef<Unit> units, size_t kernel) {
  const KernelPlan &plan = units.front().plans[kernel];
  Index words = plan.symbols;
  for (const Unit &unit : units) {
    ArrayRef<Entry> entries = unit.plans[kernel].entries;
    // The last version that holds runs, and else the first.
    Expr version = 0, blocks = entries.front().blocks;
    for (auto [number, entry] : llvm::drop_begin(llvm::enumerate(entries)))
      version =
          max(version, holdsAll(entry.guards) * static_cast<int64_t>(number));
    for (auto [number, entry] : llvm::drop_begin(llvm::enumerate(entries)))
      blocks += isEqual(version, static_cast<int64_t>(number)) *
                (entry.blocks - entries.front().blocks);
    words.append({unit.firstEntries[kernel] + version, blocks});
  }
  if (!plan.product)
    return words;
  const LibraryProduct &product = *plan.product;
  words.append({onnx::getTypeCode(product.element),
                product.batches * holdsAll(plan.productGuards), product.rows,
                product.columns, product.depth});
  for (const auto &matrix :
       {product.lhs, product.rhs, product.result, product.bias})
    words.append({matrix.buffer, matrix.offset, matrix.batchStride,
                  matrix.rowStride, matrix.columnStride});
  words.push_back(plan.epilogue ? plan.epilogue->blocks : 0);
  assert((words.size() - plan.symbols.size() - 2 * units.size()) *
             sizeof(int64_t) ==
         sizeof(lapidary_product));
  return words;
}

/// The epilogues come first, and so have the same numbers in all variants.
static DeviceCode::Variant describeVariant(Unit &unit) {
  DeviceCode::Variant variant{unit.variant.getLevel(), isExact(unit.variant),
                              getOldestDriver(unit.variant),
                              unit.variant.getOverlaps()};
  auto add = [&](const Entry &entry) {
    variant.kernels.push_back(
        {entry.name, entry.threads, entry.sharedBytes, entry.cluster});
  };
  for (const KernelPlan &plan : unit.plans)
    if (plan.epilogue)
      add(*plan.epilogue);
  for (const KernelPlan &plan : unit.plans) {
    unit.firstEntries.push_back(std::ssize(variant.kernels));
    llvm::for_each(plan.entries, add);
  }
  return variant;
}

static void describeSteps(ModuleOp module, ArrayRef<KernelPlan> plans,
                          DeviceCode &device) {
  SmallVector<int64_t> epilogues;
  int64_t next = 0;
  for (const KernelPlan &plan : plans)
    epilogues.push_back(plan.epilogue ? next++ : -1);
  llvm::StringMap<size_t> numbers;
  for (auto kernel : module.getOps<exec::KernelOp>())
    numbers.try_emplace(kernel.getSymName(), numbers.size());
  for (exec::LaunchOp launch : exec::getLaunches(module)) {
    size_t kernel = numbers[launch.getKernel()];
    const KernelPlan &plan = plans[kernel];
    device.steps.push_back({std::ssize(launch.getBuffers()),
                            std::ssize(plan.symbols), plan.product ? 1 : 0,
                            epilogues[kernel]});
  }
}

/// Makes the PTX, and a cubin for each GPU that is asked for.
static llvm::Error generateImages(const CodeJob &job,
                                  MutableArrayRef<Unit> units,
                                  std::vector<DeviceCode::Image> &images) {
  if (llvm::Error error = llvm::parallelForEachError(units, [&](Unit &unit) {
        llvm::raw_string_ostream listing(unit.listing);
        return emitPtx(*unit.code, unit.variant,
                       job.dump.isEnabled() ? &listing : nullptr)
            .moveInto(unit.ptx);
      }))
    return error;
  for (auto [number, unit] : llvm::enumerate(units)) {
    job.dump.add("5-" + unit.variant.getName() + ".ll", unit.listing);
    job.dump.add("6-" + unit.variant.getName() + ".ptx", unit.ptx);
    images.push_back({unit.variant.getLevel(), /*isPtx=*/true, unit.ptx,
                      static_cast<int64_t>(number)});
  }

  for (int architecture : job.options.gpus) {
    auto suits = [&](const Unit &unit) {
      return isExact(unit.variant) ? unit.variant.getLevel() == architecture
                                   : unit.variant.getLevel() <= architecture;
    };
    auto best = llvm::find_if(llvm::reverse(units), suits);
    images.push_back(
        {architecture, /*isPtx=*/false, "", &*best - units.data()});
  }
  return llvm::parallelForEachError(
      MutableArrayRef(images).drop_front(units.size()),
      [&](DeviceCode::Image &cubin) {
        const Unit &source = units[cubin.variant];
        return assemble(source.ptx,
                        "sm_" + Twine(cubin.architecture) +
                            (isExact(source.variant) ? "a" : ""),
                        job.options.assembler)
            .moveInto(cubin.bytes);
      });
}

/// Whether `variant` is worth an image. One that starts kernels early is also
/// made for a model whose products have no tiles.
static bool gains(ModuleOp module, target::VariantAttr variant) {
  return !variant.getExtends() ||
         !exec::getSchedules(module, variant.getName()).empty() ||
         (variant.getOverlaps() &&
          llvm::any_of(module.getOps<exec::KernelOp>(),
                       [](exec::KernelOp kernel) {
                         return ProductForm::match(kernel).has_value();
                       }));
}

llvm::Expected<KernelCode> Backend::generate(const CodeJob &job) const {
  MachineCode code;
  code.device = {.requiresCublas = job.options.library == "required",
                 .allowsTf32 = job.options.tf32};
  job.report(0, 0);
  SmallVector<Unit, 3> units;
  for (target::VariantAttr variant :
       target::getMachine(job.module).getVariants()) {
    if (!gains(job.module, variant))
      continue;
    DeviceModule device = emitKernels(job.module, variant);
    assert(device.code && "a schedule that was chosen suits its kernel");
    Unit &unit = units.emplace_back(variant, std::move(device.plans));
    job.dump.add("4-" + variant.getName() + ".mlir", *device.code);
    if (llvm::Error error = translateDeviceCode(*device.code, *unit.context)
                                .moveInto(unit.code))
      return error;
    code.device->variants.push_back(describeVariant(unit));
  }
  ArrayRef<KernelPlan> plans = units.front().plans;
  if (!plans.empty())
    if (llvm::Error error = generateImages(job, units, code.device->images))
      return error;

  describeSteps(job.module, plans, *code.device);
  return KernelCode{
      std::move(code),
      llvm::map_to_vector<0>(llvm::seq(plans.size()), [&](size_t kernel) {
        return listParameters(units, kernel);
      })};
}

} // namespace lapidary::cuda
