// Copies and fills. Each blocks the host exactly where NVIDIA's page "API
// synchronization behavior" promises that it does, whatever its name suggests.

#include "test/support/standin/driver/Entry.h"
#include "test/support/standin/driver/Memory.h"
#include "test/support/standin/driver/Stream.h"

#include <algorithm>
#include <bit>
#include <optional>

using namespace standin;

namespace {

/// What a function's name says about one of its addresses.
enum class Side : uint8_t { Host, Device, Either };

/// One end of a transfer, as it is passed.
struct End {
  uint64_t address;
  Side side;
};

End host(const void *pointer) {
  return {std::bit_cast<uint64_t>(pointer), Side::Host};
}
End device(CUdeviceptr address) { return {address, Side::Device}; }
End either(CUdeviceptr address) { return {address, Side::Either}; }

struct Range {
  Range(End end, size_t size)
      : address(end.address), size(size), place(locate(address, size)) {
    if (end.side == Side::Host && place == Place::Device)
      refuse(CUDA_ERROR_INVALID_VALUE, "0x%lx is not host memory", address);
    if (end.side == Side::Device && place == Place::Pageable)
      refuse(CUDA_ERROR_INVALID_VALUE, "0x%lx is not device memory", address);
  }

  std::span<std::byte> getBytes() const {
    if (place == Place::Pageable)
      return {std::bit_cast<std::byte *>(address), size};
    return access(address, size);
  }

  uint64_t address;
  size_t size;
  Place place;
};

struct Copy {
  Copy(End target, End source, size_t size)
      : to(target, size), from(source, size) {
    if (to.address < from.address + size && from.address < to.address + size)
      refuse(CUDA_ERROR_INVALID_VALUE, "the two ranges overlap");
  }

  bool isUpload() const { return to.place == Place::Device && !isOnDevice(); }
  bool isDownload() const {
    return from.place == Place::Device && !isOnDevice();
  }
  bool isOnDevice() const {
    return to.place == Place::Device && from.place == Place::Device;
  }

  void operator()() const {
    std::span<const std::byte> source = staged ? *staged : from.getBytes();
    std::ranges::copy(source, to.getBytes().begin());
    count(Counter::BytesUploaded, isUpload() ? to.size : 0);
    count(Counter::BytesDownloaded, isDownload() ? to.size : 0);
  }

  Range to, from;
  /// If set, what the source held when the call was made.
  std::shared_ptr<std::vector<std::byte>> staged;
};

void copyAsync(End to, End from, size_t size, CUstream handle) {
  note("%zu bytes", size);
  Stream &stream = getStream(handle);
  if (size == 0)
    return;
  Copy copy(to, from, size);
  bool isOnHost =
      copy.to.place != Place::Device && copy.from.place != Place::Device;
  // With pageable memory the call "might be synchronous", so it counts as a
  // wait but cannot be relied on as one.
  bool mightWait =
      copy.to.place == Place::Pageable || copy.from.place == Place::Pageable;
  if (stream.capture && (isOnHost || mightWait))
    stream.capture->spoil(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                          "a copy that may block cannot be captured");
  stream.submit(copy);
  if (isOnHost)
    stream.synchronize();
  else if (mightWait)
    count(Counter::Waits);
}

void copySync(End to, End from, size_t size) {
  note("%zu bytes", size);
  Stream &stream = getStream(CU_STREAM_LEGACY);
  if (size == 0)
    return;
  Copy copy(to, from, size);
  requireNoBlockingCapture(*stream.context);
  requireSafeFromCapture();
  // Pageable memory is staged before the call returns, but may reach the device
  // later.
  if (copy.isUpload() && copy.from.place == Place::Pageable) {
    stream.synchronize();
    std::span<std::byte> bytes = copy.from.getBytes();
    copy.staged =
        std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  }
  stream.submit(copy);
  if (!copy.staged && !copy.isOnDevice())
    stream.synchronize();
}

/// Without a stream, this is the form that has no "Async" in its name.
template <typename Element>
void fill(CUdeviceptr address, Element value, size_t elementCount,
          std::optional<CUstream> handle = std::nullopt) {
  size_t size = elementCount * sizeof value;
  note("%zu bytes", size);
  Stream &stream = getStream(handle.value_or(CU_STREAM_LEGACY));
  if (size == 0)
    return;
  Range range(device(address), size);
  if (address % sizeof value != 0)
    refuse(CUDA_ERROR_INVALID_VALUE, "0x%llx is misaligned", address);
  stream.submit([=] {
    std::fill_n(reinterpret_cast<Element *>(range.getBytes().data()),
                elementCount, value);
  });
  if (!handle && range.place == Place::Pinned)
    stream.synchronize();
}

} // namespace

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return enter([&] { copySync(either(to), either(from), size); });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
  return enter([&] { copySync(device(to), host(from), size); });
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
  return enter([&] { copySync(host(to), device(from), size); });
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return enter([&] { copySync(device(to), device(from), size); });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                       CUstream stream) {
  return enter([&] { copyAsync(either(to), either(from), size, stream); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size,
                           CUstream stream) {
  return enter([&] { copyAsync(device(to), host(from), size, stream); });
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  return enter([&] { copyAsync(host(to), device(from), size, stream); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  return enter([&] { copyAsync(device(to), device(from), size, stream); });
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t size) {
  return enter([&] { fill(to, value, size); });
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t size) {
  return enter([&] { fill(to, value, size); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size,
                         CUstream stream) {
  return enter([&] { fill(to, value, size, stream); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t size,
                          CUstream stream) {
  return enter([&] { fill(to, value, size, stream); });
}
