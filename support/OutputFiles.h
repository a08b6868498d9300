// Writes a command's results, so that they are whole wherever it is killed.

#ifndef LAPIDARY_SUPPORT_OUTPUTFILES_H
#define LAPIDARY_SUPPORT_OUTPUTFILES_H

#include "support/ScratchDirectory.h"

namespace lapidary {

/// Gives the file at `path` the contents `text` in one step. A device, a link,
/// and "-" for standard output are written to instead.
llvm::Error replaceFile(llvm::StringRef path, llvm::StringRef text);

/// Has `fill` write files, and then moves those whose paths it returns into
/// `directory`, which is created if need be. If `fill` fails, nothing is left
/// behind and earlier files stay as they were.
///
/// The moves are not one step. But the last file is there only with the others
/// of its set, and until all are there, each new one is dated 1970, so that a
/// build takes it to be out of date.
llvm::Error publishFiles(
    llvm::StringRef directory,
    llvm::function_ref<llvm::Expected<Paths>(ScratchDirectory &)> fill);

} // namespace lapidary

#endif // LAPIDARY_SUPPORT_OUTPUTFILES_H
