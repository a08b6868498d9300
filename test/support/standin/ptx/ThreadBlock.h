// Runs the blocks of one launch, one after another.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_PTX_THREADBLOCK_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_PTX_THREADBLOCK_H

#include "test/support/standin/ptx/Warp.h"

namespace standin::ptx {

class ThreadBlock {
public:
  ThreadBlock(const Program &program, const Launch &launch,
              const GlobalMemory &memory);
  ThreadBlock(const ThreadBlock &) = delete;
  ThreadBlock &operator=(const ThreadBlock &) = delete;

  void run(std::array<uint32_t, 3> blockId);

  const Program &getProgram() const { return program; }
  const Launch &getLaunch() const { return launch; }
  std::array<uint32_t, 3> getId() const { return id; }
  SharedMemory &getShared() { return shared; }
  uint32_t getDynamicSharedAddress() const { return dynamicSharedAddress; }

  /// The allocation that holds `address`, which is empty if there is none.
  Region findAllocation(uint64_t address);

private:
  Segment layOutShared();

  const Program &program;
  const Launch &launch;
  const GlobalMemory &memory;
  std::vector<Region> knownAllocations;
  std::array<uint32_t, 3> id{};
  uint32_t dynamicSharedAddress = 0;
  SharedMemory shared;
  std::vector<Warp> warps;
};

} // namespace standin::ptx

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_PTX_THREADBLOCK_H
