#ifndef LAPIDARY_COMPILER_COMMANDS_ARGUMENTS_H
#define LAPIDARY_COMPILER_COMMANDS_ARGUMENTS_H

#include "llvm/Option/ArgList.h"
#include "llvm/Option/OptTable.h"
#include "llvm/Support/Error.h"

#include <map>
#include <string>

namespace lapidary {

enum OptionId : uint8_t {
  OPT_INVALID,
#define OPTION(...) LLVM_MAKE_OPT_ID(__VA_ARGS__),
#include "compiler/commands/Options.inc"
#undef OPTION
};

/// Which commands take an option. The lowest bit is LLVM's own.
enum OptionAudience : uint8_t {
  ForCompile = 1 << 1,
  ForCheck = 1 << 2,
  ForRun = 1 << 3,
  ForBench = 1 << 4,
  ForOps = 1 << 5,
  ForVerify = 1 << 6,
};

/// The words that follow a command's name. Whatever is wrong with them is an
/// error that tells the user what would be right.
class Arguments {
public:
  static llvm::Expected<Arguments> parse(llvm::ArrayRef<const char *> words,
                                         OptionAudience command);

  static void printHelp(llvm::raw_ostream &os, const char *usage,
                        const char *overview, OptionAudience command);

  bool isFor(OptionAudience other) const { return command == other; }
  bool has(OptionId option) const { return list.hasArg(option); }

  /// The value that the option was given last.
  llvm::StringRef text(OptionId option, llvm::StringRef otherwise = "") const {
    return list.getLastArgValue(option, otherwise);
  }

  /// The values of an option that is a list, and may be given more than once.
  std::string joined(OptionId option, llvm::StringRef separator) const;

  /// The words that are not options.
  std::vector<std::string> words() const {
    return list.getAllArgValues(OPT_INPUT);
  }

  /// The one such word.
  llvm::Expected<llvm::StringRef> modelPath() const;

  /// A value from `choices`, of which the first is the default.
  llvm::Expected<llvm::StringRef>
  choice(OptionId option, llvm::ArrayRef<llvm::StringRef> choices) const;

  /// A positive number, or 0 if the option is absent.
  llvm::Expected<int32_t> count(OptionId option) const;

  /// A finite number that is not negative, if the option is given.
  llvm::Expected<std::optional<double>> amount(OptionId option) const;

  /// The values of an option that is given as NAME=VALUE, once for each name.
  /// A name may hold a `=`. The value follows the first for which it is one
  /// that `isValue` accepts, or else the last.
  llvm::Expected<std::map<std::string, std::string>>
  assignments(OptionId option,
              llvm::function_ref<bool(llvm::StringRef)> isValue = {}) const;

  /// Fails if any of `options` is given, since it is only for `purpose`.
  llvm::Error forbid(llvm::ArrayRef<OptionId> options,
                     const llvm::Twine &purpose) const;

  /// The error for a `value` of `option` that is not what is `expected`.
  static llvm::Error invalid(OptionId option, const llvm::Twine &value,
                             const llvm::Twine &expected);

  /// A word as a shell takes it, for advice that can be pasted.
  static std::string quote(llvm::StringRef word);

private:
  Arguments(llvm::opt::InputArgList list, OptionAudience command)
      : list(std::move(list)), command(command) {}

  llvm::opt::InputArgList list;
  OptionAudience command;
};

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_ARGUMENTS_H
