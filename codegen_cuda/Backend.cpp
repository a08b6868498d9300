#include "codegen_cuda/Kernels.h"
#include "codegen_cuda/Ptx.h"
#include "compiler/MachineCode.h"
#include "dialects/onnx/ElementTypes.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Parallel.h"

namespace lapidary {
namespace {

/// All kernels for one architecture, on their way to PTX.
struct Unit {
  cuda::Gpu gpu;
  std::unique_ptr<llvm::LLVMContext> context =
      std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> code;
  std::string listing, ptx;
};

} // namespace

static bool usesCublas(const cuda::LibraryProduct &product, CublasUse use) {
  return use == CublasUse::Required ||
         (use == CublasUse::Auto && product.isWorthwhile());
}

int64_t countCublasSteps(ModuleOp module, const CudaOptions &options) {
  llvm::StringSet<> products;
  for (auto kernel : module.getOps<exec::KernelOp>())
    if (auto product = cuda::LibraryProduct::match(kernel);
        product && usesCublas(*product, options.cublas))
      products.insert(kernel.getSymName());
  return llvm::count_if(exec::getLaunches(module), [&](exec::LaunchOp launch) {
    return products.contains(launch.getKernel());
  });
}

/// What follows the buffers of a launch, as runtime/cuda/program.h has it.
static Index listParameters(const cuda::KernelPlan &plan) {
  Index words = plan.symbols;
  words.push_back(plan.entry.blocks);
  if (!plan.product)
    return words;
  const cuda::LibraryProduct &product = *plan.product;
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
static void describeKernels(CodeJob job, ArrayRef<cuda::KernelPlan> plans) {
  DeviceCode &device = *job.model.device;
  for (const cuda::KernelPlan &plan : plans)
    device.kernels.push_back({plan.entry.name, plan.entry.threads});
  SmallVector<int64_t> epilogues;
  for (const cuda::KernelPlan &plan : plans) {
    epilogues.push_back(plan.epilogue ? std::ssize(device.kernels) : -1);
    if (plan.epilogue)
      device.kernels.push_back({plan.epilogue->name, plan.epilogue->threads});
  }
  for (auto [step, launch] :
       llvm::zip_equal(job.model.steps, exec::getLaunches(job.module))) {
    const cuda::KernelPlan &plan = plans[step.kernel];
    device.steps.push_back({std::ssize(launch.getBuffers()),
                            std::ssize(plan.symbols), plan.product ? 1 : 0,
                            epilogues[step.kernel]});
  }
}

static std::string getName(const cuda::Gpu &gpu) {
  return "sm_" + std::to_string(gpu.architecture);
}

/// Gives the model its PTX, and a cubin for each GPU that is asked for.
static llvm::Error generateImages(CodeJob job, MutableArrayRef<Unit> units) {
  if (llvm::Error error = llvm::parallelForEachError(units, [&](Unit &unit) {
        llvm::raw_string_ostream listing(unit.listing);
        return cuda::emitPtx(*unit.code, unit.gpu,
                             job.dump.isEnabled() ? &listing : nullptr)
            .moveInto(unit.ptx);
      }))
    return error;
  std::vector<DeviceCode::Image> &images = job.model.device->images;
  for (const Unit &unit : units) {
    job.dump.add("5-" + getName(unit.gpu) + ".ll", unit.listing);
    job.dump.add("6-" + getName(unit.gpu) + ".ptx", unit.ptx);
    images.push_back({unit.gpu.architecture, /*isPtx=*/true, unit.ptx});
  }

  const CudaOptions &options = *job.options.cuda;
  for (int architecture : options.gpus)
    images.push_back({architecture, /*isPtx=*/false});
  return llvm::parallelForEachError(
      MutableArrayRef(images).drop_front(units.size()),
      [&](DeviceCode::Image &cubin) {
        const Unit &source = units.back().gpu.architecture <= cubin.architecture
                                 ? units.back()
                                 : units.front();
        return cuda::assemble(source.ptx, static_cast<int>(cubin.architecture),
                              options.ptxas)
            .moveInto(cubin.bytes);
      });
}

llvm::Error generateGpuCode(CodeJob job) {
  const CudaOptions &options = *job.options.cuda;
  job.model.device = {.requiresCublas = options.cublas == CublasUse::Required,
                      .allowsTf32 = options.tf32};
  job.report(0, 0);
  SmallVector<Unit, 2> units;
  SmallVector<cuda::KernelPlan, 0> plans;
  for (int architecture : {cuda::baselineArchitecture, cuda::ampere}) {
    Unit &unit = units.emplace_back(cuda::Gpu{architecture, options.tf32});
    cuda::DeviceModule device = cuda::emitKernels(
        job.module, unit.gpu, [&](const cuda::LibraryProduct &product) {
          return usesCublas(product, options.cublas);
        });
    job.dump.add("4-" + getName(unit.gpu) + ".mlir", *device.code);
    if (llvm::Error error =
            cuda::translateDeviceCode(*device.code, *unit.context)
                .moveInto(unit.code))
      return error;
    assert(llvm::all_of(llvm::zip(plans, device.plans),
                        [](auto pair) {
                          return std::get<0>(pair).entry ==
                                 std::get<1>(pair).entry;
                        }) &&
           "one host program launches every image");
    plans = std::move(device.plans);
    if (!device.gainsFromAmpere)
      break;
  }
  if (!plans.empty())
    if (llvm::Error error = generateImages(job, units))
      return error;

  describeSteps(job);
  describeKernels(job, plans);
  OwningOpRef<ModuleOp> host = ModuleOp::create(job.module.getLoc());
  return generateHost(job, *host, [&](int64_t step) {
    return listParameters(plans[job.model.steps[step].kernel]);
  });
}

} // namespace lapidary
