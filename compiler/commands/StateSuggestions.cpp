#include "compiler/commands/StateSuggestions.h"

#include "compiler/package/Ports.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Regex.h"

using namespace lapidary;
using namespace llvm;

namespace {

/// The names of an input and of an output, each with one `*` for what they
/// share: their stem.
struct Pattern {
  std::string input, output;

  std::optional<StringRef> findStem(StringRef name) const {
    auto [prefix, suffix] = StringRef(input).split('*');
    if (!name.consume_front(prefix) || !name.consume_back(suffix))
      return std::nullopt;
    return name;
  }

  /// With `stem` in the place of each `*`.
  Pattern fill(const std::string &stem) const {
    auto replace = [&](std::string name) {
      return name.replace(name.find('*'), 1, stem);
    };
    return {replace(input), replace(output)};
  }

  std::string str() const { return input + "=" + output; }
};

/// How exporters name state.
struct Convention {
  const char *input, *output;
  /// Whether other tensors have such names too, so that the stem must tell.
  bool needsTellingStem = true;
};

} // namespace

static constexpr Convention conventions[] = {
    {"past_key_values.*", "present.*", false},
    {"past_*", "present_*", false},
    {"past*", "present*", false},
    {"*", "*N"},
    {"*", "*n"},
    {"*", "*_n"},
    {"*0", "*n"},
    {"*", "new_*"},
    {"*", "next_*"},
    {"*", "out_*"},
    {"*", "*_new"},
    {"*", "*_next"},
    {"*", "*_out"},
    {"*_in", "*_out"},
    {"in_*", "out_*"},
    {"*_input", "*_output"},
    {"input_*", "output_*"},
};

static bool isState(const Convention &convention, StringRef stem) {
  static const Regex telling("state|cache|memory|hidden|cell|^[hc]_?[0-9]*$",
                             Regex::IgnoreCase);
  // A transformer's hidden states are only its activations.
  if (convention.needsTellingStem)
    return telling.match(stem) && !stem.contains("hidden_states");
  // A decoder computes its encoder's keys and values in the first step, and in
  // the later ones a merged decoder returns them empty.
  return !stem.contains("encoder") && !stem.contains("cross");
}

static bool isPlainTensor(const Port &port) {
  return port.kind == PortKind::Tensor && !port.isOptional && port.hasRank &&
         port.dtype != LAPIDARY_STRING && !dtypeOf(port).isPacked() &&
         port.name.find_first_of("*=") == std::string::npos;
}

static bool canFeed(const Port &output, const Port &input) {
  return isPlainTensor(output) && isPlainTensor(input) && isRequired(input) &&
         output.dtype == input.dtype &&
         std::ranges::equal(output.shape, input.shape,
                            [](const Dimension &from, const Dimension &to) {
                              return to.size < 0 || from.size < 0 ||
                                     from.size == to.size;
                            });
}

/// `stem` with a `*` for its first number, which is that of a layer.
static std::string generalize(StringRef stem) {
  static const Regex number("[0-9]+");
  return number.sub("*", stem);
}

/// Adds few values that pair the inputs of `stems`, and match no other.
static void cover(const Pattern &pattern, ArrayRef<std::string> stems,
                  ArrayRef<Port> inputs, std::vector<std::string> &values) {
  auto serves = [&](const Pattern &wide, size_t count) {
    return count > 1 && llvm::count_if(inputs, [&](const Port &input) {
                          return wide.findStem(input.name).has_value();
                        }) == static_cast<int64_t>(count);
  };
  if (pattern.input != "*" && serves(pattern, stems.size()))
    return values.push_back(pattern.str());

  MapVector<std::string, std::vector<std::string>, StringMap<unsigned>> layers;
  for (const std::string &stem : stems)
    layers[generalize(stem)].push_back(stem);
  for (const auto &[shared, members] : layers) {
    if (serves(pattern.fill(shared), members.size()))
      values.push_back(pattern.fill(shared).str());
    else
      for (const std::string &stem : members)
        values.push_back(pattern.fill(stem).str());
  }
}

std::vector<std::string> lapidary::suggestState(const Signature &signature) {
  StringMap<const Port *> outputs;
  for (const Port &output : signature.outputs)
    outputs[output.name] = &output;
  std::set<StringRef> paired;
  std::vector<std::string> values;
  for (const Convention &convention : conventions) {
    Pattern pattern{convention.input, convention.output};
    std::vector<std::string> stems;
    for (const Port &input : signature.inputs) {
      std::optional<StringRef> stem = pattern.findStem(input.name);
      if (!stem || !isState(convention, *stem) || paired.contains(input.name))
        continue;
      auto output = outputs.find(pattern.fill(stem->str()).output);
      if (output == outputs.end() || !canFeed(*output->second, input))
        continue;
      outputs.erase(output);
      paired.insert(input.name);
      stems.push_back(stem->str());
    }
    cover(pattern, stems, signature.inputs, values);
  }
  return values;
}
