#include "compiler/commands/Commands.h"
#include "compiler/commands/Compilation.h"
#include "compiler/package/Package.h"

using namespace lapidary;
using namespace llvm;

static Error compile(const Arguments &arguments) {
  Expected<CompileOptions> options = readCompileOptions(arguments);
  if (!options)
    return options.takeError();
  Expected<StringRef> emit = arguments.choice(OPT_Emit, {"static", "shared"});
  if (!emit)
    return emit.takeError();
  StringRef directory = arguments.text(OPT_Output);
  if (directory.empty())
    return createStringError("no output directory was given; add -o DIR");

  LibraryKind kind =
      *emit == "static" ? LibraryKind::Static : LibraryKind::Shared;
  return compileAndPackage(std::move(*options), [&](CompiledModel model) {
    return packageModel(std::move(model), kind, directory);
  });
}

const Command lapidary::compileCommand = {
    .name = "compile",
    .options = ForCompile,
    .usage = "lapidary compile MODEL -o DIR [options]",
    .summary = "Write DIR/libNAME.a or .so, DIR/NAME.h and DIR/lapidary.h",
    .examples = R"(  lapidary compile resnet50.onnx -o out
  cc app.c -Iout out/libresnet50.a -lm -lpthread -ldl

  lapidary compile model.onnx -o out --name minilm --emit shared --dim batch=1
  lapidary compile model.onnx -o out --target cuda --gpu sm_80,sm_90
)",
    .run = compile,
};
