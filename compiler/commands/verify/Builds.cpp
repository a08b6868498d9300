#include "compiler/commands/verify/Builds.h"

#include "compiler/Backends.h"
#include "compiler/import/Float64.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace lapidary::verify {

Build Builds::x86() const {
  Build build{"the x86 build", model.options};
  build.options.target = {.name = getHostBackend().getName().str(),
                          .cpu = "native"};
  build.options.pipeline.optimize = true;
  return build;
}

Build Builds::cuda() const {
  Build build{"the CUDA build", x86().options};
  build.options.target = {.name = "cuda"};
  return build;
}

Build Builds::plain() const {
  Build build{"the plain lowering", x86().options};
  build.options.pipeline.optimize = false;
  return build;
}

Build Builds::float64() const {
  return {"the float64 build", plain().options, true};
}

/// The outputs of one run, copied out of the session.
static Expected<std::vector<PortValue>>
runOnce(const ModelLibrary &library, const PortValues &inputs,
        const std::string &options, const PortValue *lastInput = nullptr) {
  Expected<Session> session = Session::create(library, inputs, options);
  if (!session)
    return session.takeError();
  if (auto count = static_cast<int32_t>(library.signature.inputs.size());
      lastInput)
    if (Error error = session->setInput(count - 1, *lastInput))
      return error;
  if (Error error = session->run())
    return error;
  return session->copyOutputs();
}

/// Those of a session's options that suit any build.
static std::string keepCommonOptions(StringRef options) {
  std::string kept;
  for (StringRef option : split(options, ';'))
    if (is_contained({"threads", "seed"}, option.split('=').first.trim()))
      kept += option.str() + ";";
  return kept;
}

Expected<std::vector<PortValue>> Builds::runSubject() const {
  return runOnce(*model.library, model.inputs, model.sessionOptions);
}

Expected<std::unique_ptr<ModelLibrary>> Builds::load(const Build &build,
                                                     const Probe *probe) const {
  CompileOptions options = build.options;
  options.dumpDirectory.clear();
  // The subject's states are compared with what the model gives for them.
  options.model.states.clear();
  options.edit = [&](mlir::ModuleOp module) {
    if (probe)
      probe->apply(module);
    if (build.inFloat64)
      computeInFloat64(module);
  };
  std::string diagnostics;
  raw_string_ostream os(diagnostics);
  auto library = ModelLibrary::load(options, os);
  if (!library)
    return handleErrors(library.takeError(), [&](const RejectedError &) {
      return make_error<InputError>(build.name + " does not compile: " +
                                    StringRef(diagnostics).split('\n').first);
    });
  return library;
}

std::string Builds::getSessionOptions(const Build &build) const {
  const TargetOptions &own = build.options.target,
                      &given = model.options.target;
  bool isAlike = own.name == given.name && own.cpu == given.cpu;
  return isAlike ? model.sessionOptions
                 : keepCommonOptions(model.sessionOptions);
}

Expected<std::vector<PortValue>> Builds::run(const Build &build) const {
  auto library = load(build, nullptr);
  if (!library)
    return library.takeError();
  return runOnce(**library, model.inputs, getSessionOptions(build));
}

Expected<Observations>
Builds::observe(const Build &build, const Probe &probe,
                const ModelLibrary &library,
                std::optional<int64_t> iterations) const {
  PortValue count;
  if (iterations)
    count.tensors.emplace_back(LAPIDARY_INT64).bytes =
        mlir::UnmanagedAsmResourceBlob::allocateInferAlign(
            ArrayRef(*iterations));
  Expected<std::vector<PortValue>> values =
      runOnce(library, model.inputs, getSessionOptions(build),
              iterations ? &count : nullptr);
  if (!values)
    return values.takeError();
  Observations observations;
  for (auto [id, value] : zip_equal(probe.observed, *values))
    observations[id] = std::move(value);
  return observations;
}

Expected<Observations> Builds::observe(const Build &build,
                                       const Probe &probe) const {
  auto library = load(build, &probe);
  if (!library)
    return library.takeError();
  return observe(build, probe, **library, std::nullopt);
}

} // namespace lapidary::verify
