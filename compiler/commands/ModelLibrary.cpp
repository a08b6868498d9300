#include "compiler/commands/ModelLibrary.h"
#include "compiler/commands/Compilation.h"
#include "compiler/package/Package.h"

using namespace lapidary;
using namespace llvm;

Expected<sys::DynamicLibrary>
lapidary::loadBuiltLibrary(const std::string &path) {
  std::string reason;
  auto library = sys::DynamicLibrary::getLibrary(path.c_str(), &reason);
  if (!library.isValid())
    return createStringError(
        "cannot load the compiled model: " + reason +
        "; set TMPDIR to a directory that allows execution");
  return library;
}

Error ModelLibrary::link(CompiledModel compiled) {
  signature = compiled.signature;
  steps = compiled.steps;
  variants = compiled.variants;
  std::string getter = compiled.name + "_model";
  Expected<ScratchDirectory> scratch = ScratchDirectory::create();
  if (!scratch)
    return scratch.takeError();
  bool hasWeightsFile = compiled.hasExternalWeights;
  Expected<Paths> paths =
      buildLibrary(std::move(compiled), LibraryKind::Shared, *scratch);
  if (!paths)
    return paths.takeError();
  if (Error error = loadBuiltLibrary(paths->back()).moveInto(library))
    return error;
  if (hasWeightsFile)
    files.emplace(std::move(*scratch));
  handle = find<const lapidary_model *()>(getter.c_str())();
  return Error::success();
}

Expected<std::unique_ptr<ModelLibrary>>
ModelLibrary::load(const CompileOptions &options, raw_ostream &diagnostics) {
  auto model = std::make_unique<ModelLibrary>();
  if (Error error =
          compileAndPackage(options, diagnostics, [&](CompiledModel compiled) {
            return model->link(std::move(compiled));
          }))
    return error;
  return model;
}

void ModelLibrary::exposeStates() {
  signature = withStatePorts(std::move(signature));
  exposed = std::exchange(signature.states, {});
}

ModelLibrary::~ModelLibrary() {
  if (library.isValid())
    sys::DynamicLibrary::closeLibrary(library);
}
