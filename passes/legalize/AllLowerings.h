#ifndef LAPIDARY_PASSES_LEGALIZE_ALLLOWERINGS_H
#define LAPIDARY_PASSES_LEGALIZE_ALLLOWERINGS_H

#include "passes/legalize/core/Registry.h"

namespace lapidary {

/// The registry with the ops of every family.
const Registry &getAllLowerings();

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_ALLLOWERINGS_H
