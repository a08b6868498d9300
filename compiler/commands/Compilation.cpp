#include "compiler/commands/Compilation.h"
#include "compiler/Backends.h"
#include "compiler/Diagnostics.h"
#include "compiler/commands/ProgressLine.h"
#include "compiler/package/bindings/Names.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <set>

using namespace lapidary;
using namespace llvm;

static bool parseSize(StringRef text, int64_t &size) {
  return to_integer(text, size, 10) && size >= 0;
}

static Error readDims(const Arguments &arguments, ImportOptions &options) {
  auto dims = arguments.assignments(OPT_Dim);
  if (!dims)
    return dims.takeError();
  for (const auto &[name, text] : *dims) {
    auto invalid = [&](StringRef expected) {
      return Arguments::invalid(OPT_Dim, Twine(name) + "=" + text, expected);
    };
    auto [least, most] = StringRef(text).split("..");
    bool isRange = least.size() < text.size();
    DimensionRange range;
    if (!parseSize(least, range.min) ||
        (isRange && !parseSize(most, range.max)))
      return invalid("a name and a size or a range, as in batch=1 or "
                     "length=1..512");
    if (range.min > range.max)
      return invalid("a range with its least size first, as in length=1..512");
    if (isRange)
      options.ranges[name] = range;
    else
      options.dims[name] = range.min;
  }
  return Error::success();
}

static Error readTypicalSizes(const Arguments &arguments,
                              ImportOptions &options) {
  auto sizes = arguments.assignments(OPT_Typical);
  if (!sizes)
    return sizes.takeError();
  for (const auto &[name, text] : *sizes)
    if (!parseSize(text, options.typicalSizes[name]))
      return Arguments::invalid(OPT_Typical, Twine(name) + "=" + text,
                                "a name and a size, as in length=128");
  return Error::success();
}

static Error readShapes(const Arguments &arguments, ImportOptions &options) {
  auto shapes = arguments.assignments(OPT_Shape);
  if (!shapes)
    return shapes.takeError();
  for (const auto &[name, text] : *shapes) {
    std::vector<int64_t> &shape = options.shapes[name];
    if (text.empty()) // A scalar.
      continue;
    for (StringRef size : split(text, 'x'))
      if (!parseSize(size, shape.emplace_back()))
        return Arguments::invalid(
            OPT_Shape, Twine(name) + "=" + text,
            "an input and its sizes, as in x=1x3x224x224");
  }
  return Error::success();
}

static bool isIdentifier(StringRef text) {
  return !text.empty() && !isDigit(text.front()) &&
         all_of(text, [](char c) { return isAlnum(c) || c == '_'; });
}

static Error readExternOps(const Arguments &arguments,
                           CompileOptions &options) {
  auto &bindings = options.model.externOps;
  if (Error error = arguments.assignments(OPT_ExternOp).moveInto(bindings))
    return error;
  for (const auto &[op, symbol] : bindings) {
    StringRef rest = symbol;
    bool isModels =
        rest.consume_front(options.name) &&
        (rest == "_model" || rest == "_run" || rest.starts_with("_lapidary_"));
    if (!isIdentifier(symbol) || isModels || symbol.starts_with("lapidary_"))
      return Arguments::invalid(
          OPT_ExternOp, Twine(op) + "=" + symbol,
          "an operator and a C identifier that the library does not use, as in "
          "acme.FastNms=fast_nms");
  }
  return Error::success();
}

static Expected<std::string> readName(const Arguments &arguments,
                                      StringRef modelPath) {
  if (!arguments.has(OPT_Name))
    return toLibraryName(sys::path::stem(modelPath));
  StringRef name = arguments.text(OPT_Name);
  if (!isLibraryName(name))
    return Arguments::invalid(
        OPT_Name, name,
        "a C identifier that no common header has, such as '" +
            toLibraryName(name) + "'");
  return name.str();
}

static Expected<std::vector<int>> readGpus(const Arguments &arguments) {
  std::set<int> gpus;
  std::string text = arguments.joined(OPT_Gpu, ",");
  SmallVector<StringRef> names;
  if (arguments.has(OPT_Gpu))
    StringRef(text).split(names, ',');
  for (StringRef name : names) {
    int architecture = 0;
    if (!name.consume_front("sm_") || !to_integer(name, architecture, 10))
      return Arguments::invalid(OPT_Gpu, text,
                                "a list of GPUs, as in sm_80,sm_90");
    gpus.insert(architecture);
  }
  return std::vector(gpus.begin(), gpus.end());
}

static Error readCudaOptions(const Arguments &arguments,
                             TargetOptions &options) {
  Expected<StringRef> cublas =
      arguments.choice(OPT_Cublas, {"auto", "off", "required"});
  if (!cublas)
    return cublas.takeError();
  options.library = *cublas;
  options.assembler = arguments.text(OPT_Ptxas);
  options.tf32 = arguments.has(OPT_Tf32);
  return readGpus(arguments).moveInto(options.gpus);
}

static Error readTarget(const Arguments &arguments, TargetOptions &options) {
  SmallVector<StringRef> names = listTargets();
  names.insert(names.begin() + 1, "x86");
  StringRef target, system;
  if (Error error = arguments.choice(OPT_Target, names).moveInto(target))
    return error;
  if (Error error =
          arguments.choice(OPT_Os, {"linux", "windows"}).moveInto(system))
    return error;
  options.name = target == "x86" ? "x86-64" : target;
  options.system = system == "linux" ? System::Linux : System::Windows;
  if (target == "cuda") {
    if (Error error = arguments.forbid({OPT_Cpu, OPT_EmulateCpu},
                                       "--target x86-64 or aarch64"))
      return error;
    return readCudaOptions(arguments, options);
  }
  options.cpu = arguments.text(OPT_Cpu, "portable");
  options.emulateCpu = arguments.has(OPT_EmulateCpu);
  return arguments.forbid({OPT_Gpu, OPT_Ptxas, OPT_Cublas, OPT_Tf32},
                          "--target cuda");
}

Expected<CompileOptions>
lapidary::readCompileOptions(const Arguments &arguments) {
  CompileOptions options;
  StringRef path, rounding, weights;
  if (Error error = arguments.modelPath().moveInto(path))
    return error;
  if (Error error = readTarget(arguments, options.target))
    return error;
  if (Error error =
          arguments.choice(OPT_Rounding, {"strict", "wide"}).moveInto(rounding))
    return error;
  if (Error error = arguments.choice(OPT_Weights, {"embedded", "external"})
                        .moveInto(weights))
    return error;
  if (Error error = readName(arguments, path).moveInto(options.name))
    return error;
  if (Error error = readDims(arguments, options.model))
    return error;
  if (Error error = readTypicalSizes(arguments, options.model))
    return error;
  if (Error error = readShapes(arguments, options.model))
    return error;
  if (Error error =
          arguments.assignments(OPT_State).moveInto(options.model.states))
    return error;
  if (Error error = readExternOps(arguments, options))
    return error;
  options.externalWeights = weights == "external";
  options.model.path = path;
  options.model.freezeInitializers = arguments.has(OPT_FreezeInitializers);
  options.model.allowUnusedDims = arguments.has(OPT_AllowUnusedDims);
  options.model.allowNewerOpset = arguments.has(OPT_AllowNewerOpset);
  options.pipeline.wideRounding = rounding == "wide";
  options.pipeline.winograd = !arguments.has(OPT_NoWinograd);
  options.pipeline.optimize = !arguments.has(OPT_NoOptimize);
  options.pipeline.separateBuffers = arguments.has(OPT_SeparateBuffers);
  options.dumpDirectory = arguments.text(OPT_DumpDir);
  return options;
}

/// The context ends here, so that packaging has its memory.
static Expected<CompiledModel> compile(const CompileOptions &options,
                                       raw_ostream &diagnostics) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  DiagnosticReport report(context, options.model.path);
  Expected<CompiledModel> model = compileModel(context, options);
  report.print(diagnostics);
  return model;
}

Error lapidary::compileAndPackage(
    CompileOptions options, raw_ostream &diagnostics,
    llvm::function_ref<Error(CompiledModel)> package) {
  // Diagnostics wait until the progress line has been erased.
  std::string report;
  auto printReport = make_scope_exit([&] { diagnostics << report; });
  ProgressLine progress;
  if (!options.progress)
    options.progress = std::bind_front(&ProgressLine::update, &progress);

  raw_string_ostream os(report);
  Expected<CompiledModel> model = compile(options, os);
  if (!model)
    return model.takeError();
  options.progress("packaging", 0, 0);
  return package(std::move(*model));
}
