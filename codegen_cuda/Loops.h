// Turns the stages of an `exec.schedule` into the code of one thread. Every
// size of a block or a tile, and all shared memory, is the schedule's. Each
// function returns false, and emits nothing, if the stages do not suit the
// kernel.

#ifndef LAPIDARY_CODEGEN_CUDA_LOOPS_H
#define LAPIDARY_CODEGEN_CUDA_LOOPS_H

#include "codegen_cuda/Emitter.h"
#include "codegen_cuda/Forms.h"

namespace lapidary::cuda {

bool emitStatements(Emitter &e, exec::StageOp stage);
/// If `stored` is given, the results hold that value of the formula already,
/// and are finished in place.
bool emitElements(Emitter &e, exec::StageOp stage, Value stored = {});
bool emitTranspose(Emitter &e, exec::StageOp stage);
bool emitTeamRows(Emitter &e, exec::StageOp stage);
/// For `team_results` and `team_terms`.
bool emitTeamResults(Emitter &e, exec::StageOp stage);
bool emitProduct(Emitter &e, exec::StageOp stage, exec::StageOp finish);
/// `first` is the stage `scores`.
bool emitAttention(Emitter &e, exec::StageOp first, exec::StageOp stage,
                   exec::StageOp finish);

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_LOOPS_H
