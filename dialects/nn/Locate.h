#ifndef LAPIDARY_DIALECTS_NN_LOCATE_H
#define LAPIDARY_DIALECTS_NN_LOCATE_H

#include "dialects/nn/Expr.h"

namespace lapidary {

/// `exprs` with `index` for their loops.
inline Index locate(ArrayRef<Expr> exprs, ArrayRef<Expr> index) {
  return Index(
      llvm::map_range(exprs, [&](const Expr &e) { return e.at(index); }));
}

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_NN_LOCATE_H
