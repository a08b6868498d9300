// An .npz file is a ZIP archive of .npy files. Its directory, at the end, has
// the sizes: numpy leaves them out of the members' own headers.

#include "compiler/commands/NpzFile.h"
#include "compiler/commands/Values.h"

#include "llvm/Support/DataExtractor.h"

#include <zlib.h>

using namespace lapidary;
using namespace llvm;

namespace {

/// A record of the directory.
struct Entry {
  uint16_t method = 0;
  uint32_t checksum = 0, storedSize = 0, size = 0, header = 0;
  StringRef name;
};

} // namespace

static Entry readEntry(DataExtractor &data, DataExtractor::Cursor &at) {
  Entry entry;
  data.skip(at, 10);
  entry.method = data.getU16(at);
  data.skip(at, 4);
  entry.checksum = data.getU32(at);
  entry.storedSize = data.getU32(at);
  entry.size = data.getU32(at);
  uint64_t nameLength = data.getU16(at), rest = data.getU16(at);
  rest += data.getU16(at);
  data.skip(at, 8);
  entry.header = data.getU32(at);
  entry.name = data.getBytes(at, nameLength);
  data.skip(at, rest);
  return entry;
}

static bool inflateRaw(StringRef stored, MutableArrayRef<char> bytes) {
  z_stream stream{.next_in = const_cast<Bytef *>(stored.bytes_begin()),
                  .avail_in = static_cast<uInt>(stored.size()),
                  .next_out = reinterpret_cast<Bytef *>(bytes.data()),
                  .avail_out = static_cast<uInt>(bytes.size())};
  bool isWhole = inflateInit2(&stream, -MAX_WBITS) == Z_OK &&
                 inflate(&stream, Z_FINISH) == Z_STREAM_END &&
                 stream.avail_out == 0;
  inflateEnd(&stream);
  return isWhole;
}

/// Null if the member is damaged.
static std::unique_ptr<MemoryBuffer>
extract(DataExtractor &data, const Entry &entry, const Twine &name) {
  // Deflate shrinks nothing by more than this.
  constexpr uint64_t bestRatio = 1032;
  DataExtractor::Cursor at(uint64_t{entry.header} + 26);
  uint64_t skipped = data.getU16(at);
  skipped += data.getU16(at);
  data.skip(at, skipped);
  StringRef stored = data.getBytes(at, entry.storedSize);
  if (errorToBool(at.takeError()) || entry.size > stored.size() * bestRatio)
    return nullptr;
  std::unique_ptr<MemoryBuffer> bytes;
  if (entry.method == 0) {
    bytes = MemoryBuffer::getMemBufferCopy(stored, name);
  } else if (entry.method == Z_DEFLATED) {
    auto room = WritableMemoryBuffer::getNewUninitMemBuffer(entry.size, name);
    if (room && inflateRaw(stored, room->getBuffer()))
      bytes = std::move(room);
  }
  if (bytes && crc32_z(0, bytes->getBuffer().bytes_begin(),
                       bytes->getBufferSize()) != entry.checksum)
    return nullptr;
  return bytes;
}

Expected<std::vector<NpzMember>> lapidary::parseNpz(MemoryBufferRef file) {
  auto fail = [&](const Twine &reason) {
    return make_error<InputError>("'" + file.getBufferIdentifier() +
                                  "': " + reason);
  };
  if (file.getBufferSize() > INT32_MAX)
    return fail("an .npz file may have 2 GB at most; save .pb files instead");
  size_t end = file.getBuffer().rfind("PK\5\6");
  if (end == StringRef::npos)
    return fail("it is not an .npz file, or is cut short");
  DataExtractor data(file.getBuffer(), /*IsLittleEndian=*/true,
                     /*AddressSize=*/8);
  DataExtractor::Cursor at(end + 10);
  std::vector<Entry> entries(data.getU16(at));
  data.skip(at, 4);
  at.seek(data.getU32(at));
  for (Entry &entry : entries)
    entry = readEntry(data, at);
  if (errorToBool(at.takeError()))
    return fail("its list of arrays is damaged");

  std::vector<NpzMember> members;
  for (Entry &entry : entries) {
    entry.name.consume_back(".npy");
    members.push_back(
        {entry.name.str(),
         extract(data, entry, file.getBufferIdentifier() + ":" + entry.name)});
    if (!members.back().bytes)
      return fail("its array '" + entry.name + "' is damaged");
  }
  return members;
}
