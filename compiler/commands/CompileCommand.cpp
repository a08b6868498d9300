#include "compiler/commands/Commands.h"
#include "compiler/commands/Compilation.h"
#include "compiler/commands/ExternLibrary.h"
#include "compiler/commands/precision/Narrowing.h"
#include "compiler/package/Depfile.h"
#include "compiler/package/Package.h"
#include "compiler/package/bindings/TakenNames.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace lapidary;
using namespace llvm;

static Expected<std::vector<Binding>> readBindings(const Arguments &arguments,
                                                   StringRef name) {
  std::string text = arguments.joined(OPT_Bindings, ",");
  SmallVector<StringRef> unknown, known;
  if (arguments.has(OPT_Bindings))
    StringRef(text).split(unknown, ',');
  if (is_contained(unknown, "python") &&
      (isTakenInPython(name) ||
       (!arguments.has(OPT_Name) && isPythonModule(name))))
    return createStringError(
        "'" + name + "' is a keyword or a module of Python's, so " + name +
        ".py would clash with it; choose another name with --name");
  std::vector<Binding> bindings;
  for (const Binding &binding : allBindings()) {
    if (is_contained(unknown, binding.language))
      bindings.push_back(binding);
    erase(unknown, known.emplace_back(binding.language));
  }
  if (!unknown.empty())
    return Arguments::invalid(OPT_Bindings, text,
                              "one or more of " + join(known, ","));
  return bindings;
}

static Expected<LibraryKind> readKind(const Arguments &arguments,
                                      const CompileOptions &options,
                                      ArrayRef<Binding> bindings) {
  Expected<StringRef> emit = arguments.choice(OPT_Emit, {"static", "shared"});
  if (!emit)
    return emit.takeError();
  bool isShared = *emit == "shared";
  for (const Binding &binding : bindings) {
    if (binding.needsSharedLibrary && !isShared && arguments.has(OPT_Emit))
      return Arguments::invalid(OPT_Emit, *emit,
                                "shared for --bindings " + binding.language);
    isShared |= binding.needsSharedLibrary;
  }
  if (isShared && options.target.system == System::Windows &&
      !options.model.externOps.empty())
    return createStringError(
        "a DLL cannot leave the functions of --extern-op to the program; use "
        "--emit static, and link them and that into a DLL of your own");
  return isShared ? LibraryKind::Shared : LibraryKind::Static;
}

/// With --events, the Python API learns of each stage, each file of external
/// data or of a sample, the library and the report. A record ends in a zero
/// byte, as no path has one.
static void announce(const Arguments &arguments, StringRef kind,
                     const Twine &text) {
  if (!arguments.has(OPT_Events))
    return;
  outs() << kind << ' ' << text << '\0';
  outs().flush();
}

static void report(const Arguments &arguments,
                   const precision::Narrowing &narrowing) {
  if (narrowing.request.usual != Precision::Full &&
      all_of(narrowing.layers, [](const auto &layer) {
        return layer.precision == Precision::Full;
      }))
    errs() << "warning: --precision " << narrowing.request.getName()
           << " changes nothing, since the model has no product of floats that "
              "can take it\n";
  std::string text;
  raw_string_ostream os(text);
  if (arguments.has(OPT_Json))
    os << formatv("{0:2}\n", narrowing.toJson());
  else if (narrowing.request.isAuto)
    narrowing.print(os);
  if (!arguments.has(OPT_Events))
    outs() << text;
  else if (!text.empty())
    announce(arguments, "report", text);
}

static Error compile(const Arguments &arguments) {
  Expected<CompileOptions> options = readCompileOptions(arguments);
  if (!options)
    return options.takeError();
  Expected<precision::Request> request = precision::Request::read(arguments);
  if (!request)
    return request.takeError();
  Expected<std::vector<Binding>> bindings =
      readBindings(arguments, options->name);
  if (!bindings)
    return bindings.takeError();
  Expected<LibraryKind> kind = readKind(arguments, *options, *bindings);
  if (!kind)
    return kind.takeError();
  StringRef directory = arguments.text(OPT_Output);
  if (directory.empty())
    return createStringError("no output directory was given; add -o DIR");

  Paths sources = {sys::fs::getMainExecutable("lapidary", nullptr),
                   options->model.path};
  options->model.noteDataFile = [&](StringRef path) {
    if (is_contained(sources, path))
      return;
    sources.emplace_back(path);
    announce(arguments, "data", path);
  };
  if (arguments.has(OPT_Events))
    options->progress = [&](StringRef stage, int64_t done, int64_t total) {
      announce(arguments, "stage",
               total > 1 ? stage + " " + Twine(done) + "/" + Twine(total)
                         : Twine(stage));
    };
  if (Error error = request->samples.empty()
                        ? arguments.forbid({OPT_ExternLibrary}, "--calibrate")
                        : loadExternLibrary(arguments, options->model))
    return error;
  auto narrowing = precision::Narrowing::prepare(*request, *options);
  if (!narrowing)
    return narrowing.takeError();
  llvm::for_each((*narrowing)->files, options->model.noteDataFile);
  // A folder changes when a sample is added to it.
  llvm::append_range(sources, (*narrowing)->folders);

  bool hasDepfile = arguments.has(OPT_Depfile);
  // A library must never stand beside the list of an earlier one's sources.
  auto writeRule = [&](StringRef library) {
    announce(arguments, "library", library);
    return hasDepfile
               ? writeDepfile(arguments.text(OPT_Depfile), library, sources)
               : Error::success();
  };
  Error failure =
      compileAndPackage(std::move(*options), errs(), [&](CompiledModel model) {
        if (hasDepfile)
          if (Error error = joinErrors(checkDepfilePaths(sources),
                                       checkDepfilePaths(directory.str())))
            return error;
        return packageModel(std::move(model), *kind, *bindings, directory,
                            writeRule);
      });
  if (!failure)
    report(arguments, **narrowing);
  return failure;
}

const Command lapidary::compileCommand = {
    .name = "compile",
    .options = ForCompile,
    .usage = "lapidary compile MODEL -o DIR [options]",
    .summary = "Write a library, NAME.h and lapidary.h into DIR",
    .examples = R"(  lapidary compile resnet50.onnx -o out
  cc app.c -Iout out/libresnet50.a -lm -lpthread -ldl

  lapidary compile model.onnx -o out --name minilm --emit shared --dim batch=1
  lapidary compile model.onnx -o out --precision auto --calibrate samples
  lapidary compile model.onnx -o out --target cuda --gpu sm_80,sm_90
  lapidary compile yolo.onnx -o out --os windows --bindings csharp,pascal
)",
    .run = compile,
};
