#include "compiler/commands/LoadedModel.h"
#include "compiler/commands/Compilation.h"
#include "compiler/package/Package.h"
#include "compiler/package/Ports.h"

#include "llvm/Support/FormatVariadic.h"

using namespace lapidary;
using namespace llvm;

template <typename Function>
static Function *lookUp(sys::DynamicLibrary library, const char *name) {
  return reinterpret_cast<Function *>(library.getAddressOfSymbol(name));
}

/// The loaded library's copy of a function of the C API.
#define API(function) lookUp<decltype(function)>(model.library, #function)

static Error linkAndLoad(CompiledModel compiled, LoadedModel &model) {
  model.signature = compiled.signature;
  std::string getter = compiled.name + "_model";
  Expected<ScratchDirectory> scratch = ScratchDirectory::create();
  if (!scratch)
    return scratch.takeError();
  Expected<std::string> path =
      buildLibrary(std::move(compiled), LibraryKind::Shared, *scratch);
  if (!path)
    return path.takeError();

  std::string reason;
  model.library =
      sys::DynamicLibrary::getPermanentLibrary(path->c_str(), &reason);
  if (!model.library.isValid())
    return createStringError(
        "cannot load the compiled model: " + reason +
        "; set TMPDIR to a directory that allows execution");
  model.handle =
      lookUp<const lapidary_model *()>(model.library, getter.c_str())();
  return Error::success();
}

Expected<LoadedModel> lapidary::loadModel(const Arguments &arguments) {
  Expected<CompileOptions> options = readCompileOptions(arguments);
  if (!options)
    return options.takeError();
  Expected<int32_t> threads = arguments.count(OPT_Threads);
  if (!threads)
    return threads.takeError();
  Expected<std::vector<GivenInput>> given = readInputs(arguments);
  if (!given)
    return given.takeError();

  LoadedModel model;
  if (*threads != 0)
    model.sessionOptions = formatv("threads={0};", *threads);
  model.sessionOptions += arguments.joined(OPT_Session, ";") + ";";
  auto load = [&](CompiledModel compiled) {
    return linkAndLoad(std::move(compiled), model);
  };
  if (Error error = compileAndPackage(std::move(*options), load))
    return error;
  if (Error error = matchInputs(std::move(*given), model.signature.inputs)
                        .moveInto(model.inputs))
    return error;
  return model;
}

Session::Session(const LoadedModel &model)
    : model(model), handle(nullptr, API(lapidary_session_destroy)),
      runFunction(API(lapidary_run)) {}

Error Session::check(int32_t status) const {
  if (status == LAPIDARY_OK)
    return Error::success();
  const char *message = API(lapidary_last_error)();
  if (status == LAPIDARY_ERROR_OPTION)
    return createStringError(Twine(message));
  return make_error<InputError>(message);
}

Expected<Session> Session::create(const LoadedModel &model, bool profile) {
  Session session(model);
  std::string options = model.sessionOptions + (profile ? "profile=1" : "");
  lapidary_session *handle = nullptr;
  if (Error error = session.check(
          API(lapidary_session_create)(model.handle, options.c_str(), &handle)))
    return error;
  session.handle.reset(handle);

  for (const auto &[index, tensor] : model.inputs) {
    ArrayRef<char> bytes = tensor.bytes.getData();
    int32_t status = API(lapidary_set_input)(
        handle, static_cast<int32_t>(index), tensor.dtype, tensor.shape.data(),
        static_cast<int32_t>(tensor.shape.size()), bytes.data(),
        std::ssize(bytes));
    if (Error error = session.check(status))
      return error;
  }
  return session;
}

std::string Session::describe() const {
  const char *device = nullptr;
  if (API(lapidary_describe_device)(handle.get(), &device) == LAPIDARY_OK)
    return formatv("device {0}: {1}\n",
                   API(lapidary_session_device)(handle.get()), device);
  return formatv("code: x86-64-v{0}\nthreads: {1}\n",
                 API(lapidary_session_cpu_level)(handle.get()),
                 API(lapidary_session_threads)(handle.get()));
}

Error Session::run() { return check(runFunction(handle.get())); }

Tensor Session::output(int32_t index) const {
  const int64_t *shape = nullptr;
  int32_t rank = 0;
  const void *data = nullptr;
  cantFail(check(
      API(lapidary_get_output)(handle.get(), index, &shape, &rank, &data)));

  const Port &port = model.signature.outputs[index];
  Tensor tensor{port.name, port.dtype, {shape, shape + rank}};
  size_t bytes = dtypeOf(port).bytes;
  for (int64_t size : tensor.shape)
    bytes *= size;
  tensor.bytes = mlir::UnmanagedAsmResourceBlob::allocateWithAlign(
      {static_cast<const char *>(data), bytes}, dtypeOf(port).bytes);
  return tensor;
}

std::vector<StepProfile> Session::profile() const {
  std::vector<StepProfile> steps(API(lapidary_step_count)(model.handle));
  auto *getStepProfile = API(lapidary_get_step_profile);
  for (auto [index, step] : enumerate(steps))
    cantFail(check(getStepProfile(handle.get(), static_cast<int32_t>(index),
                                  &step.nodes, &step.nanoseconds, &step.flops,
                                  &step.bytes)));
  return steps;
}
