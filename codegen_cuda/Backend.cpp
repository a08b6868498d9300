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

/// All kernels for one architecture, on their way to PTX.
struct Unit {
  int architecture;
  StringRef name;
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
  for (int gpu : options.gpus) {
    if (gpu < baselineArchitecture)
      return llvm::createStringError(
          "--gpu takes GPUs from sm_%d on, but not sm_%d", baselineArchitecture,
          gpu);
    if (llvm::Error error = checkAssembler(gpu, options.assembler))
      return error;
  }
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  MachineChoice choice(readMachine(context, machineText));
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

/// What follows the buffers of a launch, as runtime/cuda/program.h has it.
static Index listParameters(const KernelPlan &plan) {
  Index words = plan.symbols;
  words.push_back(plan.entry.blocks);
  if (!plan.product)
    return words;
  const LibraryProduct &product = *plan.product;
  words.append({onnx::getTypeCode(product.element), product.batches,
                product.rows, product.columns, product.depth});
  for (const auto &matrix :
       {product.lhs, product.rhs, product.result, product.bias})
    words.append({matrix.buffer, matrix.offset, matrix.batchStride,
                  matrix.rowStride, matrix.columnStride});
  words.push_back(plan.epilogue ? plan.epilogue->blocks : 0);
  assert((words.size() - plan.symbols.size() - 1) * sizeof(int64_t) ==
         sizeof(lapidary_product));
  return words;
}

/// The epilogues follow the other kernels, which so keep their numbers.
static void describeKernels(ModuleOp module, ArrayRef<KernelPlan> plans,
                            DeviceCode &device) {
  for (const KernelPlan &plan : plans)
    device.kernels.push_back({plan.entry.name, plan.entry.threads});
  SmallVector<int64_t> epilogues;
  for (const KernelPlan &plan : plans) {
    epilogues.push_back(plan.epilogue ? std::ssize(device.kernels) : -1);
    if (plan.epilogue)
      device.kernels.push_back({plan.epilogue->name, plan.epilogue->threads});
  }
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
        return emitPtx(*unit.code, unit.architecture,
                       job.dump.isEnabled() ? &listing : nullptr)
            .moveInto(unit.ptx);
      }))
    return error;
  for (const Unit &unit : units) {
    job.dump.add("5-" + unit.name + ".ll", unit.listing);
    job.dump.add("6-" + unit.name + ".ptx", unit.ptx);
    images.push_back({unit.architecture, /*isPtx=*/true, unit.ptx});
  }

  for (int architecture : job.options.gpus)
    images.push_back({architecture, /*isPtx=*/false});
  return llvm::parallelForEachError(
      MutableArrayRef(images).drop_front(units.size()),
      [&](DeviceCode::Image &cubin) {
        const Unit &source = units.back().architecture <= cubin.architecture
                                 ? units.back()
                                 : units.front();
        return assemble(source.ptx, static_cast<int>(cubin.architecture),
                        job.options.assembler)
            .moveInto(cubin.bytes);
      });
}

llvm::Expected<KernelCode> Backend::generate(const CodeJob &job) const {
  MachineCode code;
  code.device = {.requiresCublas = job.options.library == "required",
                 .allowsTf32 = job.options.tf32};
  job.report(0, 0);
  SmallVector<Unit, 2> units;
  SmallVector<KernelPlan, 0> plans;
  for (target::VariantAttr variant :
       target::getMachine(job.module).getVariants()) {
    if (variant.getExtends() &&
        exec::getSchedules(job.module, variant.getName()).empty())
      continue;
    Unit &unit = units.emplace_back(variant.getLevel(), variant.getName());
    DeviceModule device = emitKernels(job.module, variant);
    assert(device.code && "a schedule that was chosen suits its kernel");
    job.dump.add("4-" + unit.name + ".mlir", *device.code);
    if (llvm::Error error = translateDeviceCode(*device.code, *unit.context)
                                .moveInto(unit.code))
      return error;
    assert(llvm::all_of(llvm::zip(plans, device.plans),
                        [](auto pair) {
                          return std::get<0>(pair).entry ==
                                 std::get<1>(pair).entry;
                        }) &&
           "one host program launches every image");
    plans = std::move(device.plans);
  }
  if (!plans.empty())
    if (llvm::Error error = generateImages(job, units, code.device->images))
      return error;

  describeKernels(job.module, plans, *code.device);
  return KernelCode{std::move(code),
                    llvm::map_to_vector<0>(plans, listParameters)};
}

} // namespace lapidary::cuda
