// `wgmma` and its fences.
//
// Each warp computes its own 16 rows. One op checks the factors and widens A,
// and then one op for each 8 columns adds to four registers, which are laid out
// as those of `mma.m16n8`.

#include "test/support/standin/ptx/Conversions.h"
#include "test/support/standin/ptx/ThreadBlock.h"

#include <utility>

namespace standin::ptx {
namespace {

constexpr unsigned depth = AsyncProducts::depth, tileRows = 8, warpRows = 16,
                   maxColumns = 256;

template <class T, unsigned Size>
using Vector = T __attribute__((ext_vector_type(Size)));

void require(bool condition, const char *problem) {
  if (!condition)
    throw Violation{0, Fault::Undefined, problem};
}

template <class T> T readUniform(const Warp &warp, Slot slot) {
  const Lanes<T> &values = warp.read<T>(slot);
  T differences = 0;
  for (T value : values)
    differences |= value ^ values[0];
  require(!differences, "the lanes differ in a descriptor or in scale-d");
  return values[0];
}

SwizzledTile parseDescriptor(uint64_t bits, unsigned rows) {
  // The start, the leading offset that this mode ignores, the stride, the mode.
  constexpr uint64_t fields = 0xc000'3fff'3fff'3fff;
  SwizzledTile tile{uint32_t(bits & 0x3fff) << 4,
                    uint32_t(bits >> 32 & 0x3fff) << 4, rows};
  require(bits >> 62 == 1, "only the 128-byte swizzle is supported");
  require(!(bits & ~fields),
          "a descriptor has a base offset or a reserved bit");
  require(tile.start % 1024 <= 128 - 2 * groupSize && tile.stride % 1024 == 0,
          "a descriptor's groups of 8 rows are not aligned to 1024 bytes");
  return tile;
}

/// Widens 8 rows. The result is ordered by k, and then by `Rows`.
template <float (*Widen)(uint16_t), std::array<int, tileRows> Rows>
void loadTransposed(const std::byte *shared, const SwizzledTile &tile,
                    unsigned firstRow, float *result) {
  constexpr unsigned perGroup = depth / 2, size = tileRows * perGroup;
  for (unsigned group = 0; group < 2; ++group) {
    Vector<uint16_t, size> rows;
    for (unsigned row = 0; row < tileRows; ++row)
      std::memcpy(reinterpret_cast<std::byte *>(&rows) + row * groupSize,
                  shared + tile.getAddress(firstRow + row, group), groupSize);
    std::array<uint16_t, size> columns;
    [&]<size_t... Index>(std::index_sequence<Index...>) {
      auto shuffled = __builtin_shufflevector(
          rows, rows, Rows[Index % tileRows] * perGroup + Index / tileRows...);
      std::memcpy(&columns, &shuffled, sizeof columns);
    }(std::make_index_sequence<size>());
    for (unsigned index = 0; index < size; ++index)
      result[group * size + index] = Widen(columns[index]);
  }
}

/// The operands are the descriptors and scale-d. The immediate is N.
template <float (*Widen)(uint16_t)>
void startProduct(Warp &warp, const Op &op) {
  warp.checkWhole();
  AsyncProducts &products = warp.getProducts();
  require(products.isFenced, "no wgmma.fence comes before the first wgmma");
  auto bitsOfA = readUniform<uint64_t>(warp, op.operands[0]),
       bitsOfB = readUniform<uint64_t>(warp, op.operands[1]);
  products.keepsSums = readUniform<Flag>(warp, op.operands[2]);
  for (uint64_t part : {uint64_t(op.instruction), bitsOfA, bitsOfB,
                        uint64_t(products.keepsSums)})
    products.signature =
        std::rotl((products.signature ^ part) * 0x9e3779b97f4a7c15, 31);
  products.last = &op;
  products.lastBatch = products.numCommitted + 1;

  SwizzledTile a = parseDescriptor(bitsOfA, warpRows);
  a.start +=
      warp.getIndex() % warpgroupWarps * (warpRows / tileRows) * a.stride;
  products.b = parseDescriptor(bitsOfB, op.immediate);
  SharedMemory &shared = warp.getBlock().getShared();
  for (const SwizzledTile &tile : {a, products.b}) {
    shared.checkReady(tile);
    shared.getProxy()->beginRead(warp.getIndex(), products.lastBatch, tile);
  }

  for (unsigned half = 0; half < 2; ++half) {
    Vector<float, tileRows> columns[depth];
    loadTransposed<Widen, {0, 1, 2, 3, 4, 5, 6, 7}>(
        shared.getBytes(), a, half * tileRows,
        reinterpret_cast<float *>(columns));
    [&]<size_t... Lane>(std::index_sequence<Lane...>) {
      for (unsigned k = 0; k < depth; ++k) {
        auto spread =
            __builtin_shufflevector(columns[k], columns[k], Lane / 4 ...);
        std::memcpy(&products.a[half][k], &spread, sizeof spread);
      }
    }(std::make_index_sequence<warpSize>());
  }
}

/// The immediate is the first of the 8 columns. As in `mma`, each sum is a
/// chain of f32 additions.
template <float (*Widen)(uint16_t)> void accumulate(Warp &warp, const Op &op) {
  using Sums = Vector<float, warpSize>;
  AsyncProducts &products = warp.getProducts();
  // Lane `4 * g + t` has the columns `2 * t` and `2 * t + 1`.
  Vector<float, 4> b[depth][2];
  loadTransposed<Widen, {0, 2, 4, 6, 1, 3, 5, 7}>(
      warp.getBlock().getShared().getBytes(), products.b, op.immediate,
      reinterpret_cast<float *>(b));

  Sums sums[4] = {};
  for (unsigned index = 0; index < 4 && products.keepsSums; ++index)
    std::memcpy(&sums[index], &warp.read<float>(op.operands[index]),
                sizeof(Sums));
  [&]<size_t... Lane>(std::index_sequence<Lane...>) {
#pragma nounroll
    for (unsigned k = 0; k < depth; ++k) {
#pragma unroll
      for (unsigned index = 0; index < 4; ++index) {
        Sums a;
        std::memcpy(&a, &products.a[index / 2][k], sizeof a);
        sums[index] += a * __builtin_shufflevector(
                               b[k][index % 2], b[k][index % 2], Lane % 4 ...);
      }
    }
  }(std::make_index_sequence<warpSize>());
  for (unsigned index = 0; index < 4; ++index) {
    const auto *results = reinterpret_cast<const float *>(&sums[index]);
    warp.write(op.operands[index],
               [=](unsigned lane) { return canonicalize(results[lane]); });
    products.batches[op.operands[index]] = products.lastBatch;
  }
}

void decodeProduct(Decoder &decoder) {
  std::string modifiers = decoder.takeAllModifiers();
  bool isBFloat = modifiers.ends_with("bf16");
  std::string types = isBFloat ? "k16.f32.bf16.bf16" : "k16.f32.f16.f16";
  unsigned columns = decoder.getTerms(0).size() * 2;
  decoder.require(modifiers == "m64n" + std::to_string(columns) + types &&
                      columns % tileRows == 0 && columns <= maxColumns,
                  "unsupported shape or type, or the wrong number of sums");
  decoder.require(decoder.getForm(1) == Decoder::Plain,
                  "A must be in shared memory");
  decoder.require(!decoder.getTerm(3).isLiteral() || decoder.getInteger(3) <= 1,
                  "scale-d must be 0 or 1");
  decoder.require(decoder.getInteger(4) == 1 && decoder.getInteger(5) == 1 &&
                      decoder.getInteger(6) == 0 && decoder.getInteger(7) == 0,
                  "negated or transposed factors are not supported");
  decoder.emit(
      {.handler = isBFloat ? startProduct<widenBF16> : startProduct<widenF16>,
       .immediate = int32_t(columns)},
      {}, {decoder.read(1, u64), decoder.read(2, u64), decoder.read(3, pred)});

  const Term *term = decoder.getVector(0, columns / 2).data();
  for (unsigned column = 0; column < columns; column += tileRows) {
    Values sums;
    while (sums.size() < 4)
      sums.append(decoder.getRegister(*term++));
    for (Value sum : sums)
      decoder.require(sum.size == f32.size,
                      "a sum's size does not match the type");
    decoder.emit(
        {.handler = isBFloat ? accumulate<widenBF16> : accumulate<widenF16>,
         .immediate = int32_t(column),
         .accumulates = true},
        {}, sums);
  }
}

void fenceRegisters(Warp &warp, const Op &) {
  warp.checkWhole();
  warp.getProducts().isFenced = true;
}

void commitProducts(Warp &warp, const Op &) {
  warp.checkWhole();
  ++warp.getProducts().numCommitted;
}

/// The immediate is the number of recent batches that may stay pending.
void waitForProducts(Warp &warp, const Op &op) {
  warp.checkWhole();
  AsyncProducts &products = warp.getProducts();
  if (products.numCommitted - products.numCompleted <= uint32_t(op.immediate))
    return;
  products.numCompleted = products.numCommitted - op.immediate;
  warp.getBlock().getShared().getProxy()->endReads(warp.getIndex(),
                                                   products.numCompleted);
}

void decodeWarpgroup(Decoder &decoder) {
  decoder.useWarpgroups();
  gatherWholeWarp(decoder);
  if (decoder.accept("fence")) {
    decoder.emit({fenceRegisters}, {}, {});
  } else if (decoder.accept("commit_group")) {
    decoder.emit({commitProducts}, {}, {});
  } else if (decoder.accept("wait_group")) {
    decoder.emit({.handler = waitForProducts,
                  .immediate = int32_t(decoder.getInteger(0))},
                 {}, {});
  } else {
    decoder.expect("mma_async");
    decodeProduct(decoder);
  }
}

void fenceProxy(Warp &warp, const Op &) {
  if (AsyncProxy *proxy = warp.getBlock().getShared().getProxy())
    proxy->fence(warp.getIndex(), warp.getActive());
}

void decodeFence(Decoder &decoder) {
  decoder.expect("proxy");
  decoder.expect("async");
  decoder.accept("shared::cta");
  decoder.requireTarget(90);
  decoder.requireVersion(80);
  decoder.emit({fenceProxy}, {}, {});
}

} // namespace

void addWarpgroups(Opcodes &opcodes) {
  opcodes.general.insert({{"fence", decodeFence}, {"wgmma", decodeWarpgroup}});
}

} // namespace standin::ptx
