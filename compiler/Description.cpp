#include "compiler/Description.h"

#include "compiler/PortParts.h"
#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
#include "dialects/nn/Storage.h"
#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/Locations.h"

namespace lapidary {

static bool hasStrings(const Port &port) {
  return port.dtype == LAPIDARY_STRING || port.keyDtype == LAPIDARY_STRING;
}

void describeFunction(func::FuncOp main, CompiledModel &model) {
  model.sizeCount = std::ssize(
      main->getAttrOfType<ArrayAttr>(nn::NNDialect::symbolsAttrName));
  describePorts(main, model.signature);

  if (nn::collect<nn::CallOp>(main).empty() &&
      llvm::none_of(model.signature.inputs, hasStrings) &&
      llvm::none_of(model.signature.outputs, hasStrings))
    return;
  model.strings = {""};
  if (auto texts =
          main->getAttrOfType<ArrayAttr>(nn::NNDialect::stringsAttrName))
    for (StringRef text : llvm::drop_begin(texts.getAsValueRange<StringAttr>()))
      model.strings.push_back(text.str());
}

/// `value` holds the elements as they are stored, so perhaps packed.
static void setDefault(Part &part, int64_t offset, ElementsAttr value) {
  part.defaultOffset = offset;
  if (findDtype(part.dtype)->isPacked())
    for (const Dimension &dimension : part.shape)
      part.defaultShape.push_back(dimension.size);
  else
    part.defaultShape = value.getShapedType().getShape();
}

/// Each arena counts with the most that is asked of it.
static std::optional<int64_t> sumArenas(exec::ProgramOp program) {
  DenseMap<int64_t, int64_t> sizes;
  for (exec::ArenaOp arena : nn::collect<exec::ArenaOp>(program)) {
    std::optional<int64_t> index = arena.getIndex().getConstant(),
                           bytes = arena.getBytes().getConstant();
    if (!index || !bytes)
      return std::nullopt;
    sizes[*index] = std::max(sizes[*index], *bytes);
  }
  int64_t sum = 0;
  for (auto [index, bytes] : sizes)
    sum += bytes;
  return sum;
}

WeightOffsets layOutMemory(ModuleOp module, CompiledModel &model) {
  WeightOffsets weightOffsets;
  Signature &signature = model.signature;
  auto place = [&](ElementsAttr value) {
    auto [entry, isNew] = weightOffsets.try_emplace(
        value, llvm::alignTo(signature.weightBytes, exec::bufferAlignment));
    if (isNew)
      signature.weightBytes =
          entry->second +
          value.getNumElements() * getStorageSize(value.getElementType());
    return entry->second;
  };
  SmallVector<Part *> parts;
  for (Port &port : signature.inputs)
    llvm::append_range(parts, llvm::make_pointer_range(port.parts));
  exec::ProgramOp program = exec::getProgram(module);
  model.arenaCount = static_cast<int64_t>(program.getArenaCount());
  // Bands and shared kernels have added symbols to the legalized function's.
  model.sizeCount =
      std::max<int64_t>(model.sizeCount, nn::countSymbols(module));
  for (Operation *op : nn::collect<Operation *>(program)) {
    if (auto constant = dyn_cast<exec::ConstantOp>(op)) {
      place(constant.getValue());
    } else if (auto input = dyn_cast<exec::InputOp>(op);
               input && input.getFallback()) {
      setDefault(*parts[input.getIndex()], place(input.getFallbackAttr()),
                 input.getFallbackAttr());
    }
  }
  signature.arenaBytes = sumArenas(program);
  return weightOffsets;
}

void describeHostNodes(ModuleOp module, LocationAttr sizeSources,
                       Signature &signature) {
  llvm::SetVector<StringRef> sizeNodes;
  if (sizeSources)
    sizeNodes = getNodeNames(sizeSources);
  exec::ProgramOp program = exec::getProgram(module);
  for (exec::LaunchOp launch : exec::getLaunches(module))
    sizeNodes.set_subtract(getNodeNames(launch.getLoc()));
  llvm::SetVector<StringRef> waiting;
  for (nn::ReadSizeOp read : nn::collect<nn::ReadSizeOp>(program)) {
    sizeNodes.set_union(getNodeNames(read.getLoc()));
    if (!isa<exec::InputOp, exec::ConstantOp>(
            exec::getRoot(read.getSource()).getDefiningOp()))
      waiting.set_union(getNodeNames(read.getLoc()));
  }
  for (exec::CallOp call : nn::collect<exec::CallOp>(program)) {
    sizeNodes.set_union(getNodeNames(call.getLoc()));
    waiting.set_union(getNodeNames(call.getLoc()));
  }
  for (StringRef name : sizeNodes)
    signature.hostNodes.push_back({name.str(), waiting.contains(name)});
}

} // namespace lapidary
