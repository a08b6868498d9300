#include "compiler/commands/Commands.h"
#include "compiler/commands/LoadedModel.h"
#include "compiler/commands/ProtoFile.h"
#include "compiler/package/Ports.h"
#include "support/OutputFiles.h"

#include "llvm/Support/FormatVariadic.h"

using namespace lapidary;
using namespace llvm;

static Expected<std::vector<std::string>>
writeOutputs(const Session &session, ArrayRef<Port> ports,
             ScratchDirectory &scratch) {
  std::vector<std::string> paths;
  for (auto [index, port] : enumerate(ports)) {
    Expected<std::string> bytes =
        serializeProto(session.output(static_cast<int32_t>(index)), port);
    if (!bytes)
      return bytes.takeError();
    std::string name = formatv("output_{0}.pb", index);
    if (Error error =
            scratch.write({*bytes, name}).moveInto(paths.emplace_back()))
      return error;
  }
  return paths;
}

static Error run(const Arguments &arguments) {
  StringRef directory = arguments.text(OPT_Outputs);
  if (directory.empty())
    return createStringError(
        "no output directory was given; add --outputs DIR");
  Expected<LoadedModel> model = loadModel(arguments, States::Hidden);
  if (!model)
    return model.takeError();
  if (Error error = model->requireInputs())
    return error;
  Expected<Session> session = model->createSession();
  if (!session)
    return session.takeError();
  if (Error error = session->run())
    return error;
  return publishFiles(directory, [&](ScratchDirectory &scratch) {
    return writeOutputs(*session, model->outputPorts(), scratch);
  });
}

const Command lapidary::runCommand = {
    .name = "run",
    .options = ForRun,
    .usage = "lapidary run MODEL --inputs DIR --outputs DIR [options]",
    .summary = "Compile a model, load that very code, and run it once",
    .examples =
        R"(  lapidary run model.onnx --inputs test_data_set_0 --outputs results
  lapidary run resnet50.onnx --input image=cat.npy --outputs results
)",
    .run = run,
};
