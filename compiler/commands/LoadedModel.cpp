#include "compiler/commands/LoadedModel.h"
#include "compiler/Backends.h"
#include "compiler/commands/Compilation.h"
#include "compiler/commands/ExternLibrary.h"
#include "compiler/commands/ValueFiles.h"
#include "compiler/commands/precision/Narrowing.h"
#include "compiler/commands/seed/SizeRules.h"
#include "compiler/package/Ports.h"

#include "llvm/Support/FormatVariadic.h"

using namespace lapidary;
using namespace llvm;

Error LoadedModel::requireInputs() const {
  for (auto [index, port] : enumerate(inputPorts()))
    if (isRequired(port) && !port.isOptional && !inputs.contains(index))
      return make_error<InputError>(
          formatv("input '{0}' ({1}) was not given; add input_{2}.pb to "
                  "the folder of inputs, or pass --input {0}=FILE",
                  port.name, formatType(port), index));
  return Error::success();
}

Expected<LoadedModel> lapidary::loadModel(const Arguments &arguments,
                                          States states) {
  LoadedModel model;
  if (Error error = readCompileOptions(arguments).moveInto(model.options))
    return error;
  if (model.options.target.system != System::Linux)
    return Arguments::invalid(OPT_Os, arguments.text(OPT_Os),
                              "linux for a model that is to run here");
  if (const Backend *backend = findBackend(model.options.target.name);
      backend->getArchitecture() != getHostBackend().getArchitecture())
    return make_error<InputError>(
        "this machine cannot run code for --target " + backend->getName() +
        ": its CPU is " + getHostBackend().getName() +
        "; compile the model, and run the library on such "
        "a machine or in an emulator");
  Expected<int32_t> threads = arguments.count(OPT_Threads);
  if (!threads)
    return threads.takeError();
  Expected<ValueFiles> files = readInputFiles(arguments);
  if (!files)
    return files.takeError();
  if (Error error = loadExternLibrary(arguments, model.options.model))
    return error;

  Expected<precision::Request> request = precision::Request::read(arguments);
  if (!request)
    return request.takeError();
  if (Error error = precision::Narrowing::prepare(*request, model.options)
                        .moveInto(model.narrowing))
    return error;

  if (*threads != 0)
    model.sessionOptions = formatv("threads={0};", *threads);
  model.sessionOptions += arguments.joined(OPT_Session, ";") + ";";
  CompileOptions options = model.options;
  options.inspect = [&](ModuleOp module) {
    model.sizeRules = std::make_shared<seed::SizeRules>(module);
  };
  if (Error error = ModelLibrary::load(options, errs()).moveInto(model.library))
    return error;
  if (states == States::Exposed)
    model.library->exposeStates();
  if (Error error = files->match(model.inputPorts()).moveInto(model.inputs))
    return error;
  return model;
}
