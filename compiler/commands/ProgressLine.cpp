#include "compiler/commands/ProgressLine.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

using namespace lapidary;
using namespace llvm;

static constexpr std::chrono::milliseconds quietPeriod(500);
static constexpr StringLiteral eraseLine = "\r\x1b[K";

ProgressLine::ProgressLine()
    : onTerminal(errs().is_displayed() &&
                 sys::Process::GetEnv("TERM") != "dumb") {}

ProgressLine::~ProgressLine() {
  if (visible)
    errs() << eraseLine;
}

void ProgressLine::update(StringRef stage, int64_t done, int64_t total) {
  std::chrono::duration<double> elapsed = Clock::now() - start;
  if (!onTerminal || elapsed < quietPeriod)
    return;
  // One write, so that the line does not flicker.
  std::string line =
      formatv("{0}[{1:f1} s] {2}", eraseLine, elapsed.count(), stage);
  if (total > 1)
    line += formatv(" {0}/{1}", done, total);
  errs() << line;
  visible = true;
}
