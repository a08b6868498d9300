#include "compiler/commands/ValueFiles.h"
#include "compiler/commands/NpyFile.h"
#include "compiler/commands/NpzFile.h"
#include "compiler/commands/ProtoFile.h"
#include "compiler/package/Ports.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace lapidary;
using namespace llvm;

Error ValueFiles::add(StringRef path, std::optional<size_t> position,
                      StringRef name) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    return createFileError(path, file.getError());
  files.push_back({std::move(*file), position, name.str()});
  paths.push_back(path.str());
  return Error::success();
}

Error ValueFiles::addArchive(StringRef path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    return createFileError(path, file.getError());
  Expected<std::vector<NpzMember>> members = parseNpz(**file);
  if (!members)
    return members.takeError();
  for (auto &[name, bytes] : *members) {
    StringRef number = name;
    size_t position = 0;
    bool hasPlace =
        number.consume_front("arr_") && to_integer(number, position, 10);
    files.push_back({std::move(bytes),
                     hasPlace ? std::optional(position) : std::nullopt, name});
  }
  paths.push_back(path.str());
  return Error::success();
}

Error ValueFiles::addFolder(StringRef directory) {
  std::map<size_t, std::string> found;
  std::error_code code;
  for (sys::fs::directory_iterator entry(directory, code), end;
       !code && entry != end; entry.increment(code)) {
    StringRef name = sys::path::filename(entry->path());
    size_t position = 0;
    if (name.consume_front(noun) && name.consume_front("_") &&
        name.consume_back(".pb") && to_integer(name, position, 10))
      found[position] = entry->path();
  }
  if (code)
    return createFileError(directory, code);
  for (const auto &[position, path] : found)
    if (Error error = add(path, position, ""))
      return error;
  return Error::success();
}

Expected<ValueFiles> lapidary::readInputFiles(const Arguments &arguments) {
  ValueFiles files("input");
  for (OptionId folder : {OPT_Inputs, OPT_Data})
    if (arguments.has(folder))
      if (Error error = files.addFolder(arguments.text(folder)))
        return error;

  auto named = arguments.assignments(
      OPT_Input, [](StringRef path) { return sys::fs::exists(path); });
  if (!named)
    return named.takeError();
  for (const auto &[name, path] : *named)
    if (Error error = files.addNamed(name, path))
      return error;
  return files;
}

Expected<size_t> ValueFiles::findPort(const File &file,
                                      ArrayRef<Port> ports) const {
  auto isNamed = [&](const Port &port) {
    return port.name == (file.name.empty() ? peekProtoName(*file.bytes, port)
                                           : StringRef(file.name));
  };
  // A model may list an output twice, so the position goes first.
  bool hasPlace = file.position && *file.position < ports.size();
  if (hasPlace && isNamed(ports[*file.position]))
    return *file.position;
  if (const Port *port = find_if(ports, isNamed); port != ports.end())
    return port - ports.begin();
  if (hasPlace)
    return *file.position;

  std::vector<std::string> names;
  for (const Port &port : ports)
    names.push_back("'" + port.name + "'");
  return make_error<InputError>(
      formatv("'{0}' is for {1} {2}, but the model {3} {4}",
              file.bytes->getBufferIdentifier(), noun,
              file.position ? utostr(*file.position) : "'" + file.name + "'",
              noun == "input" ? "takes" : "gives",
              names.empty() ? "none" : "only " + join(names, ", ")));
}

static Expected<PortValue> parseValue(MemoryBufferRef file, const Port &port,
                                      StringRef noun) {
  if (!isNpy(file))
    return parseProto(file, port);
  if (port.kind != PortKind::Tensor)
    return make_error<InputError>("'" + file.getBufferIdentifier() +
                                  "' holds a tensor, but " + noun + " '" +
                                  port.name + "' is a " + formatType(port) +
                                  "; give it a .pb file");
  PortValue value;
  if (Error error = parseNpy(file).moveInto(value.tensors.emplace_back()))
    return error;
  return value;
}

Expected<PortValues> ValueFiles::match(ArrayRef<Port> ports) const {
  PortValues values;
  for (const File &file : files) {
    Expected<size_t> index = findPort(file, ports);
    if (!index)
      return index.takeError();
    if (file.position && values.contains(*index))
      return make_error<InputError>(
          formatv("'{0}' is the second file for {1} '{2}'; name each tensor "
                  "after its {1}",
                  file.bytes->getBufferIdentifier(), noun, ports[*index].name));
    if (Error error = parseValue(*file.bytes, ports[*index], noun)
                          .moveInto(values[*index]))
      return error;
  }
  return values;
}
