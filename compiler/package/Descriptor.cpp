#include "compiler/package/Descriptor.h"
#include "codegen/Objects.h"
#include "compiler/package/RuntimeFiles.h"
#include "runtime/descriptor.h"

#include "llvm/ADT/StringExtras.h"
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

  Constant *describe(const CompiledModel &model, const WeightsPlace &weights);

  /// Defines the exported function `name`, which returns a pointer to `value`.
  void defineGetter(const Twine &name, Constant *value);

private:
  Constant *describePart(const std::string &name, const Part &part,
                         bool hasRank = true);
  /// The count of all parts of `ports`, and a pointer to them.
  std::pair<int64_t, Constant *> describeParts(ArrayRef<Port> ports);
  /// Leaves out the ports that `states` have at `place`.
  Constant *describePorts(ArrayRef<Port> ports, ArrayRef<State> states,
                          size_t State::*place);
  Constant *describeState(const State &state, const Signature &whole);
  Constant *describeStrings(ArrayRef<std::string> texts);
  Constant *describeExtern(const std::string &symbol);
  Constant *describeMetadata(const ModelMetadata &metadata);

  Constant *describeFile(const WeightsPlace &file) {
    auto [low, high] = *file.digest;
    return pointerTo(record<lapidary_weights_file>(
                         symbol(runtime::symbol("weightsLoader")), file.name,
                         static_cast<int64_t>(low), static_cast<int64_t>(high)),
                     Align(8));
  }

  Constant *null() {
    return ConstantPointerNull::get(PointerType::getUnqual(context));
  }

  Constant *describe(const Step &step) {
    return record<lapidary_step>(step.kernel, step.name, step.failure);
  }

  Constant *describe(const Variant &variant) {
    return record<lapidary_variant>(variant.level, variant.extensions,
                                    symbol(variant.tableSymbol));
  }

  Constant *describe(const DeviceCode &code) {
    return record<lapidary_cuda_code>(
        std::ssize(code.images), array(code.images), std::ssize(code.variants),
        array(code.variants), array(code.steps), int64_t{code.requiresCublas},
        int64_t{code.allowsTf32});
  }

  /// The driver reads the headers of a cubin in place, so it must be aligned.
  Constant *describe(const DeviceCode::Image &image) {
    return record<lapidary_cuda_image>(
        image.architecture, int64_t{image.isPtx},
        pointerTo(ConstantDataArray::getString(context, image.bytes),
                  Align(16)),
        image.variant);
  }

  Constant *describe(const DeviceCode::Variant &variant) {
    return record<lapidary_cuda_variant>(
        variant.architecture, int64_t{variant.isExact}, variant.oldestDriver,
        int64_t{variant.overlaps}, std::ssize(variant.kernels),
        array(variant.kernels));
  }

  Constant *describe(const DeviceCode::Kernel &kernel) {
    return record<lapidary_cuda_kernel>(kernel.name, kernel.threads,
                                        kernel.sharedBytes, kernel.cluster);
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

Constant *DescriptorBuilder::describePart(const std::string &name,
                                          const Part &part, bool hasRank) {
  return record<lapidary_part>(
      name, part.dtype, hasRank ? std::ssize(part.shape) : -1,
      array(part.shape, &Dimension::size), array(part.shape, &Dimension::slot),
      array(part.shape, &Dimension::name), part.defaultOffset.value_or(-1),
      array(part.defaultShape));
}

std::pair<int64_t, Constant *>
DescriptorBuilder::describeParts(ArrayRef<Port> ports) {
  SmallVector<Constant *> parts;
  for (const Port &port : ports)
    for (const Part &part : port.parts)
      parts.push_back(describePart(port.name, part));
  return {std::ssize(parts), array(parts)};
}

static int64_t countParts(ArrayRef<Port> ports) {
  int64_t count = 0;
  for (const Port &port : ports)
    count += std::ssize(port.parts);
  return count;
}

Constant *DescriptorBuilder::describePorts(ArrayRef<Port> ports,
                                           ArrayRef<State> states,
                                           size_t State::*place) {
  SmallVector<Constant *> records;
  int64_t next = 0;
  for (auto [index, port] : enumerate(ports)) {
    int64_t first = std::exchange(next, next + std::ssize(port.parts));
    if (std::ranges::count(states, index, place) != 0)
      continue;
    Part type = port.parts.back();
    type.dtype = port.dtype;
    type.shape = port.shape;
    int64_t isOptional = port.isOptional ? 1 : 0;
    records.push_back(record<lapidary_port>(
        static_cast<int64_t>(port.kind), isOptional, first + isOptional,
        pointerTo(describePart(port.name, type, port.hasRank), Align(8))));
  }
  return array(records);
}

Constant *DescriptorBuilder::describeState(const State &state,
                                           const Signature &whole) {
  return record<lapidary_state>(
      countParts(ArrayRef(whole.inputs).take_front(state.inputIndex)),
      countParts(ArrayRef(whole.outputs).take_front(state.outputIndex)),
      state.outerAxis, int64_t{state.grows}, array(state.sources));
}

/// A vocabulary may be large, so it takes no pointers, which need relocations.
Constant *DescriptorBuilder::describeStrings(ArrayRef<std::string> texts) {
  return describe(join(texts, StringRef("\0", 1)));
}

Constant *DescriptorBuilder::describeExtern(const std::string &symbol) {
  return record<lapidary_extern>(
      symbol,
      cast<Constant>(module
                         .getOrInsertFunction(symbol, Type::getInt32Ty(context),
                                              PointerType::getUnqual(context))
                         .getCallee()));
}

Constant *DescriptorBuilder::describeMetadata(const ModelMetadata &metadata) {
  // In the order of the fields' codes in lapidary.h.
  std::vector<std::string> texts = {
      metadata.producerName, metadata.producerVersion,
      metadata.graphName,    metadata.domain,
      metadata.description,  metadata.graphDescription};
  assert(texts.size() == ModelTextCount);
  for (const auto &[key, value] : metadata.properties)
    append_values(texts, key, value);
  std::vector<int64_t> starts = {0};
  for (const std::string &text : texts)
    starts.push_back(starts.back() + std::ssize(text) + 1);
  return record<lapidary_metadata>(
      metadata.version.value_or(LAPIDARY_NO_VERSION),
      std::ssize(metadata.properties), array(starts), describeStrings(texts));
}

Constant *DescriptorBuilder::describe(const CompiledModel &model,
                                      const WeightsPlace &weights) {
  const Signature &signature = model.signature;
  Signature whole = withStatePorts(signature);
  auto [inputCount, inputs] = describeParts(whole.inputs);
  auto [outputCount, outputs] = describeParts(whole.outputs);
  return record<lapidary_model>(
      symbol(runtime::symbol(model.device ? "cudaTarget" : "cpuTarget")),
      symbol(model.programSymbol),
      weights.digest ? null() : symbol(weights.name),
      weights.digest ? describeFile(weights) : null(), signature.weightBytes,
      model.sizeCount, model.arenaCount, inputCount, inputs, outputCount,
      outputs, std::ssize(signature.inputs),
      describePorts(whole.inputs, whole.states, &State::inputIndex),
      std::ssize(signature.outputs),
      describePorts(whole.outputs, whole.states, &State::outputIndex),
      std::ssize(whole.states),
      array(whole.states,
            [&](const State &state) { return describeState(state, whole); }),
      std::ssize(model.strings),
      array(model.strings,
            [](const std::string &text) { return std::ssize(text); }),
      describeStrings(model.strings),
      array(model.externs,
            [&](const std::string &name) { return describeExtern(name); }),
      std::ssize(model.steps), array(model.steps), std::ssize(model.variants),
      array(model.variants),
      model.device ? pointerTo(describe(*model.device), Align(8)) : null(),
      pointerTo(describeMetadata(signature.metadata), Align(8)));
}

void DescriptorBuilder::defineGetter(const Twine &name, Constant *value) {
  Constant *pointer = pointerTo(value, Align(8));
  Function *getter = Function::Create(
      FunctionType::get(pointer->getType(), /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, name, module);
  getter->setDoesNotThrow();
  ReturnInst::Create(context, pointer, BasicBlock::Create(context, "", getter));
}

std::unique_ptr<MemoryBuffer>
lapidary::emitDescriptor(const CompiledModel &model,
                         const WeightsPlace &weights) {
  LLVMContext context;
  Module module(model.name, context);
  DescriptorBuilder builder(module);
  builder.defineGetter(model.name + "_model", builder.describe(model, weights));
  return emitBaselineObject(module, model.signature.triple);
}
