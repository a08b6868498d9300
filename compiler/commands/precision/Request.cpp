#include "compiler/commands/precision/Request.h"

using namespace llvm;

namespace lapidary::precision {

Expected<Request> Request::read(const Arguments &arguments) {
  Expected<StringRef> name =
      arguments.choice(OPT_Precision, {"full", "bf16", "int8", "int4", "auto"});
  if (!name)
    return name.takeError();
  Request request{findPrecision(*name).value_or(Precision::Full),
                  *name == "auto", arguments.text(OPT_Calibrate).str()};
  if (Error error = arguments.amount(OPT_Tolerance).moveInto(request.tolerance))
    return error;
  // `verify` holds any narrow build to a tolerance.
  if (!request.isAuto && (!arguments.isFor(ForVerify) || request.isFull()))
    if (Error error = arguments.forbid({OPT_Tolerance}, "--precision auto"))
      return error;
  if (request.isFull() || request.usual == Precision::Bf16)
    if (Error error =
            arguments.forbid({OPT_Calibrate}, "--precision int8, int4 or auto"))
      return error;
  if (!request.isFull())
    if (Error error = arguments.forbid({OPT_NoOptimize}, "--precision full"))
      return error;
  if (request.samples.empty() &&
      (request.isAuto || arguments.has(OPT_Calibrate)))
    return createStringError(
        "--precision " + *name +
        " needs sample inputs; add --calibrate DIR, where DIR has folders "
        "test_data_set_N/ of input_N.pb, or an .npz file for each sample");
  return request;
}

} // namespace lapidary::precision
