#include "compiler/commands/ProtoFile.h"
#include "compiler/import/model/TensorData.h"
#include "compiler/package/Ports.h"
#include "dialects/onnx/PackedElements.h"

#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/Path.h"

#include <onnx/onnx_pb.h>
// The generated header needs the macros of the one above.
#include <onnx/onnx-data.pb.h>

using namespace lapidary;
using namespace llvm;
using onnx::MapProto;
using onnx::OptionalProto;
using onnx::SequenceProto;
using onnx::TensorProto;

namespace {

/// Turns the messages of one file into the value of a port. An error's message
/// continues one that has named the file.
class Reader {
public:
  Reader(const Port &port, StringRef directory)
      : port(port), directory(directory) {}

  template <typename Proto> Expected<PortValue> parse(StringRef bytes);

private:
  Error read(TensorProto &proto);
  Error read(SequenceProto &proto);
  Error read(MapProto &proto);
  Error read(OptionalProto &proto);
  Error readMaps(MutableArrayRef<MapProto *> maps);
  Error mismatch() const {
    return createStringError("it does not hold a " + formatType(port));
  }

  const Port &port;
  StringRef directory;
  PortValue value;
};

} // namespace

static Error copyStrings(const TensorProto &proto, HostTensor &tensor) {
  Expected<SmallVector<StringRef>> strings = getStrings(proto);
  if (!strings)
    return strings.takeError();
  for (StringRef text : *strings)
    tensor.strings.push_back(text.str());
  return Error::success();
}

static Expected<HostTensor> takeTensor(TensorProto &proto,
                                       StringRef directory) {
  HostTensor tensor{proto.data_type(),
                    {proto.dims().begin(), proto.dims().end()}};
  if (Error error = tensor.dtype == LAPIDARY_STRING
                        ? copyStrings(proto, tensor)
                        : takeTensorBytes(proto, {std::string(directory)})
                              .moveInto(tensor.bytes))
    return error;
  if (const Dtype *dtype = findDtype(tensor.dtype); dtype && dtype->isPacked())
    tensor.bytes = packElements(tensor.bytes.getData(), dtype->bits);
  return tensor;
}

Error Reader::read(TensorProto &proto) {
  if (!proto.has_data_type())
    return createStringError(
        "it is neither an ONNX TensorProto nor a .npy file");
  return takeTensor(proto, directory).moveInto(value.tensors.emplace_back());
}

Error Reader::read(SequenceProto &proto) {
  bool ofMaps = port.kind == PortKind::MapSequence;
  int others = proto.sparse_tensor_values_size() +
               proto.sequence_values_size() + proto.optional_values_size() +
               (ofMaps ? proto.tensor_values_size() : proto.map_values_size());
  if (others != 0)
    return mismatch();
  if (ofMaps) {
    auto maps = to_vector(make_pointer_range(*proto.mutable_map_values()));
    return readMaps(maps);
  }
  for (TensorProto &tensor : *proto.mutable_tensor_values())
    if (Error error = read(tensor))
      return error;
  return Error::success();
}

Error Reader::read(MapProto &proto) {
  MapProto *map = &proto;
  if (Error error = readMaps(map))
    return error;
  std::vector<int64_t> &shape = value.tensors.back().shape;
  shape.erase(shape.begin());
  return Error::success();
}

static HostTensor makeTensor(int32_t dtype, std::vector<int64_t> shape,
                             StringRef bytes,
                             std::vector<std::string> strings) {
  return {dtype, std::move(shape),
          mlir::HeapAsmResourceBlob::allocateAndCopyWithAlign(
              {bytes.data(), bytes.size()}, alignof(int64_t)),
          std::move(strings)};
}

static HostTensor takeKeys(const MapProto &map, int32_t dtype) {
  std::string bytes;
  for (const int64_t &key : map.keys())
    bytes.append(reinterpret_cast<const char *>(&key), sizeof key);
  return makeTensor(dtype, {map.keys_size() + map.string_keys_size()}, bytes,
                    {map.string_keys().begin(), map.string_keys().end()});
}

Error Reader::readMaps(MutableArrayRef<MapProto *> maps) {
  const MapProto &first =
      maps.empty() ? MapProto::default_instance() : *maps.front();
  if (port.keyDtype == LAPIDARY_STRING ? !first.keys().empty()
                                       : !first.string_keys().empty())
    return mismatch();
  int64_t count =
      value.tensors.emplace_back(takeKeys(first, port.keyDtype)).shape[0];
  std::string bytes;
  std::vector<std::string> strings;
  for (MapProto *map : maps) {
    if (!equal(map->keys(), first.keys()) ||
        !equal(map->string_keys(), first.string_keys()))
      return createStringError(
          "its maps must all have the same keys, in the same order");
    if (map->values().tensor_values_size() != count)
      return createStringError("a map must have one tensor for each key");
    for (TensorProto &proto : *map->mutable_values()->mutable_tensor_values()) {
      Expected<HostTensor> one = takeTensor(proto, directory);
      if (!one)
        return one.takeError();
      if (one->dtype != port.dtype || one->count() != 1)
        return mismatch();
      append_range(bytes, one->bytes.getData());
      append_range(strings, one->strings);
    }
  }
  value.tensors.push_back(makeTensor(port.dtype, {std::ssize(maps), count},
                                     bytes, std::move(strings)));
  return Error::success();
}

Error Reader::read(OptionalProto &proto) {
  if (proto.has_tensor_value() && port.kind == PortKind::Tensor)
    return read(*proto.mutable_tensor_value());
  if (proto.has_map_value() && port.kind == PortKind::Map)
    return read(*proto.mutable_map_value());
  if (proto.has_sequence_value() && isSequence(port))
    return read(*proto.mutable_sequence_value());
  if (proto.has_tensor_value() || proto.has_map_value() ||
      proto.has_sequence_value() || proto.has_sparse_tensor_value() ||
      proto.has_optional_value())
    return mismatch();
  value.isPresent = false;
  return Error::success();
}

template <typename Proto> Expected<PortValue> Reader::parse(StringRef bytes) {
  Proto proto;
  // Almost any message parses as any other, with its fields unknown.
  bool isTensor = std::is_same_v<Proto, TensorProto>;
  if (!proto.ParseFromString(bytes) ||
      (!isTensor && !proto.unknown_fields().empty())) {
    if (!isTensor)
      return mismatch();
    proto.Clear();
  }
  if (Error error = read(proto))
    return error;
  return std::move(value);
}

static Expected<PortValue> parse(Reader reader, StringRef bytes,
                                 const Port &port) {
  if (port.isOptional)
    return reader.parse<OptionalProto>(bytes);
  if (isSequence(port))
    return reader.parse<SequenceProto>(bytes);
  return port.kind == PortKind::Map ? reader.parse<MapProto>(bytes)
                                    : reader.parse<TensorProto>(bytes);
}

Expected<PortValue> lapidary::parseProto(MemoryBufferRef file,
                                         const Port &port) {
  StringRef path = file.getBufferIdentifier();
  Expected<PortValue> value =
      parse({port, sys::path::parent_path(path)}, file.getBuffer(), port);
  if (!value)
    return make_error<InputError>("'" + path +
                                  "': " + toString(value.takeError()));
  return value;
}

StringRef lapidary::peekProtoName(MemoryBufferRef file, const Port &port) {
  enum WireType : uint8_t { Varint, Fixed64, Bytes, Fixed32 = 5 };
  uint64_t field = port.kind == PortKind::Tensor && !port.isOptional
                       ? +TensorProto::kNameFieldNumber
                       : +SequenceProto::kNameFieldNumber;
  DataExtractor data(file.getBuffer(), /*IsLittleEndian=*/true,
                     /*AddressSize=*/8);
  DataExtractor::Cursor cursor(0);
  StringRef name;
  while (cursor && !data.eof(cursor)) {
    uint64_t tag = data.getULEB128(cursor), type = tag % 8;
    if (type == Varint) {
      data.getULEB128(cursor);
    } else if (type == Bytes) {
      StringRef bytes = data.getBytes(cursor, data.getULEB128(cursor));
      name = tag / 8 == field ? bytes : name;
    } else {
      data.skip(cursor, type == Fixed64 ? 8 : 4);
    }
  }
  consumeError(cursor.takeError());
  return name;
}
