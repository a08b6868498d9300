// The name of a dimension is a hint: sizes that share one are likely to be
// equal, but a run may give them any values that the operators take. Good code
// needs to know which sizes are equal, so a graph may be compiled twice. The
// *fast version* takes the hints as true, and whatever its lowerings ask of
// `Node::assume`. The *general version* takes nothing, and the host picks it
// for a run that breaks any of that.

#ifndef LAPIDARY_PASSES_LEGALIZE_FLOW_VERSIONS_H
#define LAPIDARY_PASSES_LEGALIZE_FLOW_VERSIONS_H

#include "passes/legalize/core/Datum.h"

namespace lapidary {

/// A dynamic dimension of an input, which the model gives a name.
struct NamedSize {
  StringRef name;
  /// Its own symbol.
  Expr symbol;
  size_t input, axis;
};

/// Converts a whole graph, given its inputs.
using GraphConverter = function_ref<Data(ArrayRef<Datum> inputs)>;

/// The results of `convert`, in as many versions as are of use.
Data buildVersions(Node &n, ArrayRef<Datum> inputs, ArrayRef<NamedSize> names,
                   GraphConverter convert);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_FLOW_VERSIONS_H
