#include "compiler/commands/Session.h"
#include "compiler/Backends.h"
#include "compiler/package/Ports.h"

#include "llvm/Support/FormatVariadic.h"

using namespace lapidary;
using namespace llvm;

/// The loaded library's copy of a function of the C API.
#define API(function) library.find<decltype(function)>(#function)

Session::Session(const ModelLibrary &library)
    : library(library), handle(nullptr, API(lapidary_session_destroy)),
      runFunction(API(lapidary_run)) {}

Error Session::check(int32_t status) const {
  if (status == LAPIDARY_OK)
    return Error::success();
  const char *message = API(lapidary_last_error)();
  if (status == LAPIDARY_ERROR_OPTION)
    return createStringError(Twine(message));
  return make_error<InputError>(message);
}

namespace {

/// A tensor's elements as the C API takes them, while the tensor lives.
class Elements {
public:
  explicit Elements(const HostTensor &tensor)
      : numbers(tensor.bytes.getData()) {
    for (const std::string &text : tensor.strings)
      words.push_back(reinterpret_cast<intptr_t>(text.data()));
    for (const std::string &text : tensor.strings)
      words.push_back(std::ssize(text));
    if (tensor.dtype == LAPIDARY_STRING)
      numbers = {reinterpret_cast<const char *>(words.data()),
                 words.size() * sizeof(int64_t)};
  }
  Elements(const Elements &) = delete;

  const void *data() const { return numbers.data(); }
  int64_t bytes() const { return std::ssize(numbers); }

private:
  ArrayRef<char> numbers;
  std::vector<int64_t> words;
};

} // namespace

/// A tensor from the elements that the C API gives.
static HostTensor viewTensor(int32_t dtype, ArrayRef<int64_t> shape,
                             const void *data) {
  HostTensor tensor{dtype, shape};
  int64_t count = tensor.count();
  if (dtype != LAPIDARY_STRING) {
    tensor.bytes = mlir::UnmanagedAsmResourceBlob::allocateWithAlign(
        ArrayRef(static_cast<const char *>(data),
                 findDtype(dtype)->bytesOf(count)),
        1);
    return tensor;
  }
  const auto *texts = static_cast<const char *const *>(data);
  const auto *lengths = reinterpret_cast<const int64_t *>(texts + count);
  for (int64_t i = 0; i < count; ++i)
    tensor.strings.emplace_back(texts[i], lengths[i]);
  return tensor;
}

/// The number by which the C API knows the port `index`, and whether that is
/// among the states. They have their own numbers at `place`.
static std::pair<int32_t, bool> findPort(const ModelLibrary &library,
                                         size_t State::*place, int32_t index) {
  int32_t statesBefore = 0;
  for (auto [number, state] : enumerate(library.exposed)) {
    if (std::cmp_equal(state.*place, index))
      return {static_cast<int32_t>(number), true};
    statesBefore += std::cmp_less(state.*place, index) ? 1 : 0;
  }
  return {index - statesBefore, false};
}

Error Session::setState(int32_t index, const HostTensor &tensor) {
  states[index] = &tensor;
  Elements elements(tensor);
  return check(API(lapidary_set_state)(
      handle.get(), index, tensor.dtype, tensor.shape.data(),
      static_cast<int32_t>(tensor.shape.size()), elements.data(),
      elements.bytes()));
}

Error Session::rewind() {
  for (auto [index, tensor] : states)
    if (Error error = setState(index, *tensor))
      return error;
  return Error::success();
}

Error Session::setInput(int32_t number, const PortValue &value) {
  const Port &port = library.signature.inputs[number];
  if (!value.isPresent)
    return Error::success();
  auto [index, isState] = findPort(library, &State::inputIndex, number);
  if (isState)
    return setState(index, value.tensors.front());
  ArrayRef<HostTensor> tensors = value.tensors;
  auto *give = API(lapidary_set_input);
  int32_t status = LAPIDARY_OK;
  if (hasKeys(port)) {
    const HostTensor &keys = tensors.consume_front();
    Elements elements(keys);
    status = API(lapidary_set_input_keys)(handle.get(), index, keys.dtype,
                                          keys.count(), elements.data(),
                                          elements.bytes());
  } else if (port.kind == PortKind::Sequence) {
    give = API(lapidary_append_to_sequence);
    status = API(lapidary_start_sequence)(handle.get(), index);
  }
  for (const HostTensor &tensor : tensors) {
    Elements elements(tensor);
    if (status == LAPIDARY_OK)
      status = give(handle.get(), index, tensor.dtype, tensor.shape.data(),
                    static_cast<int32_t>(tensor.shape.size()), elements.data(),
                    elements.bytes());
  }
  return check(status);
}

Expected<Session> Session::create(const ModelLibrary &library,
                                  const PortValues &inputs,
                                  const std::string &options) {
  Session session(library);
  lapidary_session *handle = nullptr;
  if (Error error = session.check(API(lapidary_session_create)(
          library.handle, options.c_str(), &handle)))
    return error;
  session.handle.reset(handle);

  for (const auto &[index, value] : inputs)
    if (Error error = session.setInput(static_cast<int32_t>(index), value))
      return error;
  return session;
}

std::string Session::describe() const {
  const char *device = nullptr;
  if (API(lapidary_describe_device)(handle.get(), &device) == LAPIDARY_OK)
    return formatv("device {0}: {1}\n",
                   API(lapidary_session_device)(handle.get()), device);
  return formatv("code: {0}\nthreads: {1}\n",
                 getHostBackend().getLevelName(cpuLevel()), threads());
}

int Session::cpuLevel() const {
  return API(lapidary_session_cpu_level)(handle.get());
}

int32_t Session::threads() const {
  return API(lapidary_session_threads)(handle.get());
}

Error Session::run() { return check(runFunction(handle.get())); }

PortValue Session::output(int32_t number) const {
  auto [index, isState] = findPort(library, &State::outputIndex, number);
  auto ask = [&](auto *function, auto... arguments) {
    cantFail(check(function(handle.get(), index, arguments...)));
  };
  int32_t isPresent = 1;
  if (!isState)
    ask(API(lapidary_output_present), &isPresent);
  PortValue value{isPresent != 0};
  if (!value.isPresent)
    return value;

  const Port &port = library.signature.outputs[number];
  const int64_t *shape = nullptr;
  int32_t rank = 0;
  int64_t count = 0;
  const void *data = nullptr;
  if (port.kind == PortKind::Sequence) {
    ask(API(lapidary_get_sequence_length), &count);
    for (int64_t i = 0; i < count; ++i) {
      ask(API(lapidary_get_sequence_tensor), i, &shape, &rank, &data);
      value.tensors.push_back(
          viewTensor(port.dtype, ArrayRef(shape, rank), data));
    }
    return value;
  }
  if (hasKeys(port)) {
    ask(API(lapidary_get_output_keys), &count, &data);
    value.tensors.push_back(viewTensor(port.keyDtype, count, data));
  }
  ask(isState ? API(lapidary_get_state) : API(lapidary_get_output), &shape,
      &rank, &data);
  value.tensors.push_back(viewTensor(port.dtype, ArrayRef(shape, rank), data));
  return value;
}

std::vector<PortValue> Session::copyOutputs() const {
  std::vector<PortValue> outputs;
  for (int32_t i = 0; i < std::ssize(library.signature.outputs); ++i)
    for (HostTensor &tensor : outputs.emplace_back(output(i)).tensors)
      tensor.bytes = mlir::HeapAsmResourceBlob::allocateAndCopyWithAlign(
          tensor.bytes.getData(), alignof(double));
  return outputs;
}

std::vector<StepProfile> Session::profile() const {
  std::vector<StepProfile> steps(API(lapidary_step_count)(library.handle));
  auto *getStepProfile = API(lapidary_get_step_profile);
  for (auto [index, step] : enumerate(steps))
    cantFail(
        check(getStepProfile(handle.get(), static_cast<int32_t>(index), nullptr,
                             &step.nanoseconds, &step.flops, &step.bytes)));
  return steps;
}

std::vector<Launch> Session::launches() const {
  int64_t count = 0;
  const int64_t *rows = nullptr;
  cantFail(check(API(lapidary_get_launches)(handle.get(), &count, &rows)));
  std::vector<Launch> launches;
  for (const int64_t *row = rows; count > 0; --count, row += 3)
    launches.push_back({row[0], row[1], row[2]});
  return launches;
}
