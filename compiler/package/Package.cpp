#include "compiler/package/Package.h"
#include "compiler/package/Descriptor.h"
#include "compiler/package/Linker.h"
#include "compiler/package/RuntimeFiles.h"
#include "compiler/package/bindings/ModelHeader.h"
#include "support/OutputFiles.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Host.h"

using namespace lapidary;
using namespace llvm;

/// Writes the model's code, and as much of the runtime as that needs.
static Error writeCode(StringRef name, ArrayRef<MemoryBufferRef> code,
                       const Triple &triple, ScratchDirectory &scratch,
                       Paths &objects) {
  for (auto [index, object] : enumerate(code)) {
    std::string fileName = formatv("{0}.{1}.o", name, index);
    if (Error error = scratch.write({object.getBuffer(), fileName})
                          .moveInto(objects.emplace_back()))
      return error;
  }
  for (MemoryBufferRef object : runtime::objectsFor(code, triple))
    if (Error error = scratch.write(object).moveInto(objects.emplace_back()))
      return error;
  return Error::success();
}

Expected<Paths> lapidary::buildLibrary(CompiledModel model, LibraryKind kind,
                                       ScratchDirectory &scratch) {
  WeightsPlace place{getWeightsName(model.name), std::nullopt};
  auto writeWeights = [&](raw_pwrite_stream &os) {
    if (model.hasExternalWeights)
      place.digest = writeWeightsFile(os, model);
    else
      writeWeightsObject(os, place.name, model);
  };
  Expected<std::string> weights = scratch.write(
      place.name + (model.hasExternalWeights ? "" : ".o"), writeWeights);
  if (!weights)
    return weights.takeError();

  std::unique_ptr<MemoryBuffer> descriptor = emitDescriptor(model, place);
  std::vector<MemoryBufferRef> code = {*descriptor};
  append_range(code, make_pointee_range(model.objects));
  Paths objects, files;
  if (Error error =
          writeCode(model.name, code, model.signature.triple, scratch, objects))
    return error;
  (model.hasExternalWeights ? files : objects).push_back(*weights);

  LinkJob job{scratch, model.signature.triple, model.name, objects,
              /*hasImports=*/!model.externs.empty()};
  Expected<Paths> linked = kind == LibraryKind::Static ? writeStaticLibrary(job)
                                                       : linkSharedLibrary(job);
  if (!linked)
    return linked.takeError();
  append_range(files, *linked);
  return files;
}

Expected<std::string> lapidary::buildApiLibrary(ScratchDirectory &scratch) {
  Triple host(sys::getProcessTriple());
  Paths objects, files;
  if (Error error = writeCode("", {}, host, scratch, objects))
    return error;
  if (Error error = linkSharedLibrary({scratch, host, "lapidary", objects})
                        .moveInto(files))
    return error;
  return files.back();
}

static Expected<Paths> writeSources(const CompiledModel &model,
                                    ArrayRef<Binding> bindings,
                                    ScratchDirectory &scratch) {
  Paths files(2);
  if (Error error = scratch.write(runtime::header()).moveInto(files[0]))
    return error;
  auto writeHeader = [&](raw_ostream &os) { writeModelHeader(os, model); };
  if (Error error =
          scratch.write(model.name + ".h", writeHeader).moveInto(files[1]))
    return error;
  for (const Binding &binding : bindings) {
    SourceFile file = binding.generate(model);
    if (Error error = scratch.write({file.text, file.name})
                          .moveInto(files.emplace_back()))
      return error;
  }
  return files;
}

Error lapidary::packageModel(CompiledModel model, LibraryKind kind,
                             ArrayRef<Binding> bindings, StringRef directory,
                             function_ref<Error(StringRef)> prepare) {
  return publishFiles(
      directory, [&](ScratchDirectory &scratch) -> Expected<Paths> {
        Paths files, built;
        if (Error error =
                writeSources(model, bindings, scratch).moveInto(files))
          return error;
        if (Error error =
                buildLibrary(std::move(model), kind, scratch).moveInto(built))
          return error;
        append_range(files, built);
        SmallString<128> library(directory);
        sys::path::append(library, sys::path::filename(files.back()));
        if (Error error = prepare(library))
          return error;
        return files;
      });
}
