#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_NARROWING_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_NARROWING_H

#include "compiler/commands/precision/Request.h"
#include "compiler/commands/precision/Search.h"
#include "passes/precision/Grid.h"

#include "llvm/Support/JSON.h"

namespace lapidary::precision {

/// What a request has come to.
struct Narrowing {
  struct Entry {
    LayerName name;
    Precision precision;
    /// That of its input. It has no channels unless the samples gave it.
    Grid grid;
  };

  /// Runs the samples, if there are any, and has `options` compile with what
  /// they show. Each compile with those then fills in `layers`.
  static llvm::Expected<std::shared_ptr<Narrowing>>
  prepare(const Request &request, CompileOptions &options);

  /// The layers and, for `auto`, what they do to the outputs.
  void print(llvm::raw_ostream &os) const;
  llvm::json::Value toJson() const;

  Request request;
  /// The files and folders that the samples came from.
  std::vector<std::string> files, folders;
  Choice choice;
  std::vector<Entry> layers;
};

/// The precision of `layer` in a word or a few: "int8, scaled in each run".
std::string describe(const Narrowing::Entry &layer);

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_NARROWING_H
