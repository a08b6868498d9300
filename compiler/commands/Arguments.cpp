// Options are parsed with llvm::opt, not llvm::cl, whose one global namespace
// also holds every option of LLVM's own, and which LLD resets when it runs.

#include "compiler/commands/Arguments.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Option/Option.h"

using namespace lapidary;
using namespace llvm;
using namespace llvm::opt;

#define OPTTABLE_STR_TABLE_CODE
#define OPTTABLE_PREFIXES_TABLE_CODE
#include "compiler/commands/Options.inc"
#undef OPTTABLE_STR_TABLE_CODE
#undef OPTTABLE_PREFIXES_TABLE_CODE

static constexpr OptTable::Info optionInfos[] = {
#define OPTION(...) LLVM_CONSTRUCT_OPT_INFO(__VA_ARGS__),
#include "compiler/commands/Options.inc"
#undef OPTION
};

static const OptTable &optionTable() {
  static const struct Table : GenericOptTable {
    Table()
        : GenericOptTable(OptionStrTable, OptionPrefixesTable, optionInfos) {
      setDashDashParsing(true);
    }
  } table;
  return table;
}

static Error unknownOption(StringRef word, Visibility visibility) {
  std::string nearest;
  if (optionTable().findNearest(word, nearest, visibility) <= 2)
    return createStringError("unknown option '" + word + "'; did you mean '" +
                             nearest + "'?");
  return createStringError("unknown option '" + word +
                           "'; --help lists the options");
}

Expected<Arguments> Arguments::parse(ArrayRef<const char *> words,
                                     OptionAudience command) {
  Visibility visibility(command);
  unsigned missingIndex = 0, missingCount = 0;
  InputArgList list =
      optionTable().ParseArgs(words, missingIndex, missingCount, visibility);
  if (missingCount != 0)
    return createStringError(Twine(words[missingIndex]) + " needs a value");
  if (const Arg *unknown = list.getLastArg(OPT_UNKNOWN))
    return unknownOption(unknown->getValue(), visibility);
  return Arguments(std::move(list), command);
}

void Arguments::printHelp(raw_ostream &os, const char *usage,
                          const char *overview, OptionAudience command) {
  optionTable().printHelp(os, usage, overview, /*ShowHidden=*/false,
                          /*ShowAllAliases=*/false, Visibility(command));
}

Error Arguments::invalid(OptionId option, const Twine &value,
                         const Twine &expected) {
  return createStringError(optionTable().getOption(option).getPrefixedName() +
                           " is '" + value + "', but must be " + expected);
}

std::string Arguments::quote(StringRef word) {
  if (all_of(word, [](char c) {
        return isAlnum(c) || StringRef("_.=/").contains(c);
      }))
    return word.str();
  return "'" + join(split(word, '\''), "'\\''") + "'";
}

Error Arguments::forbid(ArrayRef<OptionId> options,
                        const Twine &purpose) const {
  for (OptionId option : options)
    if (has(option))
      return createStringError(
          optionTable().getOption(option).getPrefixedName() + " is only for " +
          purpose);
  return Error::success();
}

std::string Arguments::joined(OptionId option, StringRef separator) const {
  return join(list.getAllArgValues(option), separator);
}

Expected<StringRef> Arguments::modelPath() const {
  std::vector<std::string> paths = words();
  if (paths.empty())
    return createStringError("no model was given; --help shows examples");
  if (paths.size() > 1)
    return createStringError("expected one model, but got '" +
                             join(paths, "', '") + "'");
  return text(OPT_INPUT);
}

Expected<StringRef> Arguments::choice(OptionId option,
                                      ArrayRef<StringRef> choices) const {
  StringRef value = text(option, choices.front());
  if (!is_contained(choices, value))
    return invalid(option, value,
                   join(choices.drop_back(), ", ") + " or " + choices.back());
  return value;
}

Expected<int32_t> Arguments::count(OptionId option) const {
  int32_t value = 0;
  if (has(option) && (!to_integer(text(option), value, 10) || value <= 0))
    return invalid(option, text(option), "a positive number");
  return value;
}

Expected<std::optional<double>> Arguments::amount(OptionId option) const {
  if (!has(option))
    return std::nullopt;
  double value = 0;
  if (text(option).empty() || !to_float(text(option), value) ||
      !std::isfinite(value) || value < 0)
    return invalid(option, text(option),
                   "a number that is not negative, such as 1e-3");
  return value;
}

Expected<std::map<std::string, std::string>>
Arguments::assignments(OptionId option,
                       function_ref<bool(StringRef)> isValue) const {
  std::map<std::string, std::string> values;
  for (const Arg *argument : list.filtered(option)) {
    StringRef word = argument->getValue();
    size_t last = word.rfind('='), sign = word.find('=', 1);
    if (sign == StringRef::npos)
      return invalid(option, word, optionTable().getOptionMetaVar(option));
    while (sign != last && (!isValue || !isValue(word.substr(sign + 1))))
      sign = word.find('=', sign + 1);
    StringRef name = word.take_front(sign), value = word.substr(sign + 1);
    if (!values.emplace(name, value).second)
      return invalid(option, word, "given only once for '" + name + "'");
  }
  return values;
}
