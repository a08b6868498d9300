#include "compiler/commands/Inputs.h"
#include "compiler/commands/NpyFile.h"
#include "compiler/commands/TensorProtoFile.h"
#include "compiler/package/Ports.h"
#include "runtime/include/lapidary.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <random>

using namespace lapidary;
using namespace llvm;

static Expected<Tensor> readTensor(StringRef path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    return createFileError(path, file.getError());
  return isNpy(**file) ? parseNpy(**file) : parseTensorProto(**file);
}

/// Returns the path of each input_N.pb, by its N.
static Expected<std::map<size_t, std::string>>
listInputFiles(StringRef directory) {
  std::map<size_t, std::string> paths;
  std::error_code code;
  for (sys::fs::directory_iterator entry(directory, code), end;
       !code && entry != end; entry.increment(code)) {
    StringRef name = sys::path::filename(entry->path());
    size_t position = 0;
    if (name.consume_front("input_") && name.consume_back(".pb") &&
        to_integer(name, position, 10))
      paths[position] = entry->path();
  }
  if (code)
    return createFileError(directory, code);
  return paths;
}

Expected<std::vector<GivenInput>>
lapidary::readInputs(const Arguments &arguments) {
  std::vector<GivenInput> given;
  if (arguments.has(OPT_Inputs)) {
    auto paths = listInputFiles(arguments.text(OPT_Inputs));
    if (!paths)
      return paths.takeError();
    for (const auto &[position, path] : *paths) {
      Expected<Tensor> tensor = readTensor(path);
      if (!tensor)
        return tensor.takeError();
      given.push_back({path, std::move(*tensor), position});
    }
  }

  auto named = arguments.assignments(OPT_Input);
  if (!named)
    return named.takeError();
  for (const auto &[name, path] : *named) {
    Expected<Tensor> tensor = readTensor(path);
    if (!tensor)
      return tensor.takeError();
    tensor->name = name;
    given.push_back({path, std::move(*tensor), std::nullopt});
  }
  return given;
}

static Expected<size_t> findInput(const GivenInput &input,
                                  ArrayRef<Port> ports) {
  for (auto [index, port] : enumerate(ports))
    if (port.name == input.tensor.name)
      return index;
  if (input.position && *input.position < ports.size())
    return *input.position;

  std::vector<std::string> names;
  for (const Port &port : ports)
    names.push_back("'" + port.name + "'");
  return make_error<InputError>(
      "'" + input.path + "' is for input " +
      (input.position ? utostr(*input.position)
                      : "'" + input.tensor.name + "'") +
      ", but the model takes " +
      (names.empty() ? "none" : "only " + join(names, ", ")));
}

Expected<InputValues> lapidary::matchInputs(std::vector<GivenInput> given,
                                            ArrayRef<Port> ports) {
  InputValues values;
  for (GivenInput &input : given) {
    Expected<size_t> index = findInput(input, ports);
    if (!index)
      return index.takeError();
    if (input.position && values.contains(*index))
      return make_error<InputError>(
          "'" + input.path + "' is the second file for input '" +
          ports[*index].name + "'; name each tensor after its input");
    values.erase(*index);
    values.emplace(*index, std::move(input.tensor));
  }
  return values;
}

static int64_t sizeOf(const Dimension &dimension, ArrayRef<Port> ports,
                      const InputValues &known) {
  if (dimension.size >= 0)
    return dimension.size;
  for (const auto &[index, tensor] : known)
    for (auto [other, size] : zip(ports[index].shape, tensor.shape))
      if (other.slot == dimension.slot)
        return size;
  return 1;
}

/// Returns null for an integer type.
static const fltSemantics *floatSemantics(int32_t dtype) {
  switch (dtype) {
  case LAPIDARY_FLOAT16:
    return &APFloat::IEEEhalf();
  case LAPIDARY_BFLOAT16:
    return &APFloat::BFloat();
  case LAPIDARY_FLOAT32:
    return &APFloat::IEEEsingle();
  case LAPIDARY_FLOAT64:
    return &APFloat::IEEEdouble();
  default:
    return nullptr;
  }
}

static uint64_t drawBits(std::mt19937 &random, const fltSemantics *semantics) {
  if (!semantics)
    return random() % 2;
  APFloat value(std::ldexp(static_cast<double>(random()), -31) - 1);
  bool losesInfo = false;
  value.convert(*semantics, RoundingMode::TowardZero, &losesInfo);
  return value.bitcastToAPInt().getZExtValue();
}

Tensor lapidary::makeSeededInput(size_t index, ArrayRef<Port> ports,
                                 const InputValues &known) {
  const Port &port = ports[index];
  Tensor tensor{port.name, port.dtype};
  size_t width = dtypeOf(port).bytes, bytes = width;
  for (const Dimension &dimension : port.shape)
    bytes *= tensor.shape.emplace_back(sizeOf(dimension, ports, known));
  tensor.bytes = mlir::HeapAsmResourceBlob::allocate(bytes, width);

  std::mt19937 random(index);
  for (size_t offset = 0; offset < bytes; offset += width) {
    uint64_t bits = drawBits(random, floatSemantics(port.dtype));
    std::memcpy(&tensor.bytes.getMutableData()[offset], &bits, width);
  }
  return tensor;
}
