#include "compiler/commands/precision/TrialBuild.h"

#include "compiler/Backends.h"
#include "compiler/commands/Session.h"
#include "compiler/package/Ports.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace lapidary::precision {

Expected<TrialBuild> TrialBuild::load(const CompileOptions &given,
                                      PrecisionOptions precision,
                                      StringRef cpu) {
  StringRef host = getHostBackend().getName();
  if (cpu.empty())
    cpu =
        given.target.cpu == "portable" ? StringRef("native") : given.target.cpu;
  if (given.target.name != host)
    cpu = "native";
  CompileOptions options{.model = given.model,
                         .name = "trial",
                         .target = {.name = host.str(),
                                    .cpu = cpu.str(),
                                    .emulateCpu = cpu != "portable"},
                         .pipeline = given.pipeline,
                         .progress = [](StringRef, int64_t, int64_t) {}};
  options.pipeline.precision = std::move(precision);
  // The real compile gives the warnings.
  std::string diagnostics;
  raw_string_ostream os(diagnostics);
  TrialBuild build;
  if (Error error = ModelLibrary::load(options, os).moveInto(build.library)) {
    errs() << diagnostics;
    return error;
  }
  build.library->exposeStates();
  return build;
}

static std::string getOptions(StringRef variant) {
  return variant.empty() ? "seed=0" : "seed=0;cpu=" + variant.str();
}

Expected<Outputs> TrialBuild::runUnnamed(const Sample &sample,
                                         StringRef variant) const {
  Expected<ValueFiles> files = sample.open();
  if (!files)
    return files.takeError();
  Expected<PortValues> inputs = files->match(library->signature.inputs);
  if (!inputs)
    return inputs.takeError();
  for (auto [index, port] : enumerate(library->signature.inputs))
    if (isRequired(port) && !port.isOptional && !inputs->contains(index) &&
        !is_contained(
            map_range(library->exposed, std::mem_fn(&State::inputIndex)),
            index))
      return make_error<InputError>(
          formatv("it lacks input '{0}' ({1})", port.name, formatType(port)));
  if (sample.states)
    for (const auto &[index, state] : *sample.states)
      if (const HostTensor &kept = state.tensors.front();
          !inputs->contains(index))
        (*inputs)[index].tensors.emplace_back(
            kept.dtype, kept.shape,
            mlir::UnmanagedAsmResourceBlob::allocateWithAlign(
                kept.bytes.getData(), 1));
  Expected<Session> session =
      Session::create(*library, *inputs, getOptions(variant));
  if (!session)
    return session.takeError();
  if (Error error = session->run())
    return error;
  return session->copyOutputs();
}

Expected<Outputs> TrialBuild::run(const Sample &sample,
                                  StringRef variant) const {
  Expected<Outputs> outputs = runUnnamed(sample, variant);
  if (outputs)
    return outputs;
  return handleErrors(outputs.takeError(), [&](const InputError &error) {
    const std::string &message = error.getMessage();
    return make_error<InputError>(StringRef(message).contains(sample.path)
                                      ? message
                                      : "sample '" + sample.path +
                                            "': " + message);
  });
}

Error TrialBuild::chainStates(MutableArrayRef<Sample> samples) const {
  // A cache that grew through all the samples could fill the memory.
  constexpr size_t longestChain = 8;
  bool grows = any_of(library->exposed, std::mem_fn(&State::grows));
  std::shared_ptr<PortValues> states;
  for (auto [place, sample] : enumerate(samples)) {
    sample.states = grows && place % longestChain == 0 ? nullptr : states;
    Expected<Outputs> outputs = run(sample);
    // It may start a sequence of its own, as a mask of its own length shows.
    if (!outputs && sample.states) {
      consumeError(outputs.takeError());
      sample.states = nullptr;
      outputs = run(sample);
    }
    if (!outputs)
      return outputs.takeError();
    states = std::make_shared<PortValues>();
    for (const State &state : library->exposed)
      (*states)[state.inputIndex] = std::move((*outputs)[state.outputIndex]);
  }
  return Error::success();
}

std::vector<std::string> TrialBuild::listVariants() const {
  std::vector<std::string> names;
  for (const Variant &variant : library->variants)
    if (getHostBackend().runsHere(variant))
      names.push_back(variant.name);
  return names;
}

std::vector<std::string> TrialBuild::listMissingLevels() const {
  std::vector<std::string> names;
  for (const Variant &variant : library->variants)
    if (variant.extensions == 0 && !getHostBackend().runsHere(variant))
      names.push_back(variant.levelName);
  return names;
}

} // namespace lapidary::precision
