#include "compiler/package/Package.h"
#include "compiler/package/Descriptor.h"
#include "compiler/package/Linker.h"
#include "compiler/package/ModelHeader.h"
#include "compiler/package/RuntimeFiles.h"
#include "compiler/package/WeightsObject.h"

#include "llvm/Support/FormatVariadic.h"

using namespace lapidary;
using namespace llvm;

using Paths = std::vector<std::string>;

/// Writes every object of the library, and uses up the model's weights.
static Expected<Paths> writeObjects(CompiledModel &model,
                                    ScratchDirectory &scratch) {
  // With its dot, the name can clash with no C identifier.
  std::string weightsSymbol = model.name + ".weights";
  Expected<std::unique_ptr<MemoryBuffer>> descriptor =
      emitDescriptor(model, weightsSymbol);
  if (!descriptor)
    return descriptor.takeError();
  model.objects.insert(model.objects.begin(), std::move(*descriptor));

  Paths paths;
  for (auto [index, object] : enumerate(model.objects)) {
    std::string fileName = formatv("{0}.{1}.o", model.name, index);
    if (Error error = scratch.write({object->getBuffer(), fileName})
                          .moveInto(paths.emplace_back()))
      return error;
  }
  for (MemoryBufferRef object : runtime::libraryFor(model).objects)
    if (Error error = scratch.write(object).moveInto(paths.emplace_back()))
      return error;

  auto writeWeights = [&](raw_ostream &os) {
    writeWeightsObject(os, weightsSymbol, std::move(model.weights),
                       model.signature.weightBytes);
  };
  if (Error error = scratch.write(weightsSymbol + ".o", writeWeights)
                        .moveInto(paths.emplace_back()))
    return error;
  return paths;
}

Expected<std::string> lapidary::buildLibrary(CompiledModel model,
                                             LibraryKind kind,
                                             ScratchDirectory &scratch) {
  Expected<Paths> objects = writeObjects(model, scratch);
  if (!objects)
    return objects.takeError();
  return kind == LibraryKind::Static
             ? writeStaticLibrary(scratch, model.name, *objects)
             : linkSharedLibrary(scratch, model.name, *objects);
}

Error lapidary::packageModel(CompiledModel model, LibraryKind kind,
                             StringRef directory) {
  return publishFiles(
      directory, [&](ScratchDirectory &scratch) -> Expected<Paths> {
        auto writeHeader = [&](raw_ostream &os) {
          writeModelHeader(os, model.name, model.signature);
        };
        std::string apiHeader, header, library;
        if (Error error = scratch.write(runtime::header()).moveInto(apiHeader))
          return error;
        if (Error error =
                scratch.write(model.name + ".h", writeHeader).moveInto(header))
          return error;
        if (Error error =
                buildLibrary(std::move(model), kind, scratch).moveInto(library))
          return error;
        // A build that waits for the library finds the headers there already.
        return Paths{apiHeader, header, library};
      });
}
