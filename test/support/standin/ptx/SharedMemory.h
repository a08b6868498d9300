// A block's shared memory, which knows who touched each byte and when.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_PTX_SHAREDMEMORY_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_PTX_SHAREDMEMORY_H

#include "test/support/standin/ptx/Program.h"

namespace standin::ptx {

/// One instruction's accesses, each aligned to its size of 16 bytes at most.
struct SharedAccess {
  /// In a `WarpRead`, a lane gives an address whose data other lanes receive.
  enum Kind : uint8_t { Read, WarpRead, Write };

  /// An idle lane repeats the address of an active one.
  alignas(32) Lanes<uint32_t> addresses;
  LaneMask lanes;
  uint8_t warp, size;
  Kind kind;
};

/// Finds races whatever order the warps run in: two threads that touch a byte,
/// one of them writing, need a barrier between them.
///
/// Most accesses touch bytes that nothing has conflicted with since the last
/// barrier. Bit masks prove that, and the access is only logged. Otherwise the
/// log is replayed into a history for each byte, which decides.
class SharedMemory {
public:
  SharedMemory(Segment variables, unsigned numWarps);

  std::byte *getBytes() { return bytes.data(); }

  void beginBlock();
  void synchronizeBlock();
  void synchronizeWarp(unsigned warp, LaneMask lanes);

  /// These throw a `Violation`.
  void checkBounds(uint32_t address, unsigned size, unsigned lane) const;
  void perform(const SharedAccess &access);
  /// Nobody may touch the bytes from the start of a `cp.async` to its end.
  void beginCopy(const SharedAccess &access);
  void endCopy(const SharedAccess &access);

private:
  /// One bit for each byte of an aligned group of 16.
  using ByteMask = uint16_t;
  /// Counts barriers of both kinds, and does not restart with a block.
  using Time = uint32_t;

  struct Event {
    SharedAccess access;
    Time time;
    /// When all lanes of the warp last synchronized.
    Time warpSynchronized;
  };
  struct History {
    Time written = 0, read = 0;
    LaneMask readerLanes = 0;
    uint16_t writer = 0;
    /// The two differ once a second warp has read.
    uint8_t readerWarp = 0, otherReaderWarp = 0;
  };

  bool markRangeRead(uint32_t first, uint32_t last);
  bool markRead(const SharedAccess &access);
  bool markWritten(const SharedAccess &access);
  Event stamp(const SharedAccess &access) const;
  void log(const SharedAccess &access);
  void replayLog();
  void record(const Event &event, unsigned lane);
  void checkExactly(const SharedAccess &access, unsigned lane) const;
  bool isOrdered(unsigned earlier, Time time, unsigned later) const;
  std::optional<unsigned> findRacingReader(const History &history,
                                           unsigned writer) const;

  Segment variables;
  std::vector<std::byte> bytes;

  std::vector<ByteMask> outside, undefined, copying;
  /// Supersets of the bytes that it is an error to read, or to write.
  std::vector<ByteMask> suspectToRead, suspectToWrite;

  std::vector<Event> events;
  std::vector<History> histories;
  Time now = 0, lastBarrier = 0;
  std::vector<Time> lastWholeWarpBarrier;
  /// A thread sees what a lane of its warp did before this time.
  std::vector<Lanes<Time>> clocks;
};

} // namespace standin::ptx

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_PTX_SHAREDMEMORY_H
