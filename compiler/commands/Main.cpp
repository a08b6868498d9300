#include "compiler/Diagnostics.h"
#include "compiler/commands/Commands.h"
#include "compiler/commands/Values.h"
#include "compiler/import/Importer.h"
#include "compiler/import/nodes/Schemas.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/WithColor.h"

#include <csignal>

using namespace lapidary;
using namespace llvm;

namespace {
enum ExitStatus : uint8_t { Done = 0, Rejected = 1, UsageOrFileError = 2 };
} // namespace

static const Command *const commands[] = {&compileCommand, &checkCommand,
                                          &runCommand,     &verifyCommand,
                                          &benchCommand,   &opsCommand};

static void printOverview(raw_ostream &os) {
  os << "OVERVIEW: Lapidary compiles an ONNX model into a native library.\n\n"
        "USAGE: lapidary COMMAND MODEL [options]\n"
        "       lapidary ops [OPERATOR] [options]\n"
        "       lapidary COMMAND --help\n"
        "       lapidary --version\n"
        "       lapidary --cmake-dir\n\n"
        "COMMANDS:\n";
  for (const Command *command : commands)
    os << formatv("  {0,-9}{1}\n", command->name, command->summary);
  os << "\nEXAMPLES:\n"
        "  lapidary compile resnet50.onnx -o out\n"
        "  cc app.c -Iout out/libresnet50.a -lm -lpthread -ldl\n\n"
        "EXIT STATUS:\n"
        "  0  done\n"
        "  1  the model or its input was rejected, this machine cannot run "
        "it,\n     or results differ\n"
        "  2  wrong usage, or a file error\n";
}

static Error invoke(const Command &command, ArrayRef<const char *> words) {
  Expected<Arguments> arguments = Arguments::parse(words, command.options);
  if (!arguments)
    return arguments.takeError();
  if (!arguments->has(OPT_Help))
    return command.run(*arguments);
  Arguments::printHelp(outs(), command.usage, command.summary, command.options);
  outs() << "\nEXAMPLES:\n" << command.examples;
  return Error::success();
}

/// The value for CMake's Lapidary_DIR.
static Error printCMakeFolder() {
  std::string self = sys::fs::getMainExecutable("lapidary", nullptr);
  SmallString<128> folder(sys::path::parent_path(sys::path::parent_path(self)));
  sys::path::append(folder, "lib", "cmake", "Lapidary");
  if (!sys::fs::is_directory(folder))
    return createStringError("this installation lacks its CMake package, '" +
                             folder + "'");
  outs() << folder << '\n';
  return Error::success();
}

static Error dispatch(StringRef word, ArrayRef<const char *> rest) {
  for (const Command *command : commands)
    if (word == command->name)
      return invoke(*command, rest);
  if (word == "--cmake-dir")
    return printCMakeFolder();
  if (word == "--help" || word == "-h")
    printOverview(outs());
  else if (word == "--version")
    outs() << "lapidary " LAPIDARY_VERSION " (LLVM " LLVM_VERSION_STRING
              ", ONNX " LAPIDARY_ONNX_VERSION ", opsets up to "
           << importer::getNewestOpset("").value_or(0) << ")\n";
  else
    return createStringError("unknown command '" + word +
                             "'; --help lists the commands");
  return Error::success();
}

/// Left to itself, the stream aborts when it is destroyed after a failure.
static Error flushStandardOutput() {
  outs().flush();
  std::error_code code = outs().error();
  outs().clear_error();
  return code ? createFileError("standard output", code) : Error::success();
}

static ExitStatus report(Error error) {
  ExitStatus status = Done;
  handleAllErrors(
      std::move(error), [&](const RejectedError &) { status = Rejected; },
      [&](const ErrorInfoBase &info) {
        WithColor::error(errs(), "lapidary");
        // It may hold a model's names, and the lines of a tool's output.
        std::string message = info.message();
        for (StringRef line : split(message, '\n'))
          errs() << printable(line) << '\n';
        status = info.isA<InputError>() ? Rejected : UsageOrFileError;
      });
  return status;
}

int main(int argc, const char **argv) {
  InitLLVM init(argc, argv);
  setBugReportMsg("This is a bug in Lapidary. Please report it, with the model "
                  "and this dump.\n");
  // A limit on file sizes is then a failed write, like a full disk, and no
  // crash.
  std::signal(SIGXFSZ, SIG_IGN);
  if (argc < 2) {
    printOverview(errs());
    return UsageOrFileError;
  }
  Error error = dispatch(argv[1], ArrayRef(argv + 2, argv + argc));
  return report(joinErrors(std::move(error), flushStandardOutput()));
}
