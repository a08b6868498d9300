#include "compiler/package/Descriptor.h"
#include "codegen_x86/ObjectEmitter.h"
#include "compiler/package/RuntimeFiles.h"
#include "runtime/descriptor.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace lapidary;
using namespace llvm;

namespace {

/// Builds the descriptor's records as constants of an LLVM module.
class DescriptorBuilder {
public:
  explicit DescriptorBuilder(Module &module)
      : module(module), context(module.getContext()) {}

  Constant *describe(const CompiledModel &model, StringRef weightsSymbol);

  /// Defines the exported function `name`, which returns a pointer to `value`.
  void defineGetter(const Twine &name, Constant *value);

private:
  Constant *describe(const Port &port);

  Constant *describe(const Step &step) {
    return record<lapidary_step>(step.kernel, step.nodes, step.failure);
  }

  Constant *describe(const Variant &variant) {
    return record<lapidary_variant>(variant.level, symbol(variant.tableSymbol));
  }

  Constant *describe(const DeviceCode &code) {
    return record<lapidary_cuda_code>(
        std::ssize(code.images), array(code.images), std::ssize(code.kernels),
        array(code.kernels), array(code.steps), int64_t{code.requiresCublas},
        int64_t{code.allowsTf32});
  }

  /// The driver reads the headers of a cubin in place, so it must be aligned.
  Constant *describe(const DeviceCode::Image &image) {
    return record<lapidary_cuda_image>(
        image.architecture, int64_t{image.isPtx},
        pointerTo(ConstantDataArray::getString(context, image.bytes),
                  Align(16)));
  }

  Constant *describe(const DeviceCode::Kernel &kernel) {
    return record<lapidary_cuda_kernel>(kernel.name, kernel.threads);
  }

  Constant *describe(const lapidary_cuda_step &step) {
    return record<lapidary_cuda_step>(step.bufferCount, step.sizeCount,
                                      step.hasProduct, step.epilogue);
  }

  Constant *describe(int64_t number) {
    return ConstantInt::getSigned(Type::getInt64Ty(context), number);
  }

  Constant *describe(const std::string &text) {
    Constant *&pointer = strings[text];
    if (!pointer)
      pointer =
          pointerTo(ConstantDataArray::getString(context, text), Align(1));
    return pointer;
  }

  static Constant *describe(Constant *pointer) { return pointer; }

  /// Lays out the C struct `Record`, whose fields are all pointer-sized.
  template <typename Record, typename... Fields>
  Constant *record(const Fields &...fields) {
    static_assert(sizeof(Record) == sizeof...(fields) * sizeof(void *));
    return ConstantStruct::getAnon({describe(fields)...});
  }

  /// Returns a pointer to the descriptions of a field of each element.
  template <typename Range, typename Field = std::identity>
  Constant *array(const Range &range, Field field = {}) {
    SmallVector<Constant *> elements;
    for (const auto &element : range)
      elements.push_back(describe(std::invoke(field, element)));
    return pointerTo(ConstantStruct::getAnon(context, elements), Align(8));
  }

  Constant *pointerTo(Constant *value, Align alignment);

  /// Refers to something in another object of the library.
  Constant *symbol(StringRef name);

  Module &module;
  LLVMContext &context;
  StringMap<Constant *> strings;
};

} // namespace

Constant *DescriptorBuilder::pointerTo(Constant *value, Align alignment) {
  auto *global =
      new GlobalVariable(module, value->getType(), /*isConstant=*/true,
                         GlobalValue::PrivateLinkage, value);
  global->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  global->setAlignment(alignment);
  return global;
}

Constant *DescriptorBuilder::symbol(StringRef name) {
  GlobalVariable *global =
      module.getOrInsertGlobal(name, Type::getInt8Ty(context));
  global->setVisibility(GlobalValue::HiddenVisibility);
  return global;
}

Constant *DescriptorBuilder::describe(const Port &port) {
  return record<lapidary_port>(
      port.name, port.dtype, std::ssize(port.shape),
      array(port.shape, &Dimension::size), array(port.shape, &Dimension::slot),
      array(port.shape, &Dimension::name), port.defaultOffset.value_or(-1),
      array(port.defaultShape));
}

Constant *DescriptorBuilder::describe(const CompiledModel &model,
                                      StringRef weightsSymbol) {
  const Signature &signature = model.signature;
  return record<lapidary_model>(
      symbol(runtime::libraryFor(model).dispatchSymbol),
      symbol(model.programSymbol), symbol(weightsSymbol), signature.weightBytes,
      model.sizeCount, model.arenaCount, std::ssize(signature.inputs),
      array(signature.inputs), std::ssize(signature.outputs),
      array(signature.outputs), std::ssize(model.steps), array(model.steps),
      std::ssize(model.variants), array(model.variants),
      model.device ? pointerTo(describe(*model.device), Align(8))
                   : ConstantPointerNull::get(PointerType::getUnqual(context)));
}

void DescriptorBuilder::defineGetter(const Twine &name, Constant *value) {
  Constant *pointer = pointerTo(value, Align(8));
  Function *getter = Function::Create(
      FunctionType::get(pointer->getType(), /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, name, module);
  getter->setDoesNotThrow();
  ReturnInst::Create(context, pointer, BasicBlock::Create(context, "", getter));
}

Expected<std::unique_ptr<MemoryBuffer>>
lapidary::emitDescriptor(const CompiledModel &model, StringRef weightsSymbol) {
  LLVMContext context;
  Module module(model.name, context);
  DescriptorBuilder builder(module);
  builder.defineGetter(model.name + "_model",
                       builder.describe(model, weightsSymbol));
  return x86::emitBaselineObject(module);
}
