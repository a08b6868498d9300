// Tensor-core instructions.
//
// In the manual's fragment layouts, lane `4 * g + t` holds part `t` of row `g`.
// One register of A across the lanes is therefore a row-major tile of 8 rows of
// 16 bytes, and one of B is the same with columns for rows.

#include "test/support/standin/ptx/Addressing.h"
#include "test/support/standin/ptx/Conversions.h"
#include "test/support/standin/ptx/ThreadBlock.h"

namespace standin::ptx {
namespace {

constexpr unsigned tileRows = 8, rowBytes = 16;

/// The last operand says whether lanes that give no row need valid addresses.
template <unsigned Count, bool Transposes>
void loadMatrices(Warp &warp, const Op &op) {
  warp.checkWhole();
  SharedMemory &shared = warp.getBlock().getShared();
  constexpr LaneMask givers = allLanes >> (warpSize - Count * tileRows);
  if (warp.read<Flag>(op.operands[Count + 1])[0]) {
    const Lanes<uint32_t> &bases = warp.read<uint32_t>(op.operands[Count]);
    forEachLane(~givers, [&](unsigned lane) {
      shared.checkBounds(bases[lane] + op.immediate, rowBytes, lane);
    });
  }
  SharedAccess access =
      getSharedAccess(warp, op.operands[Count], op.immediate, givers, rowBytes,
                      SharedAccess::WarpRead);
  shared.perform(access);

  for (unsigned matrix = 0; matrix < Count; ++matrix) {
    uint16_t tile[tileRows][tileRows], transposed[tileRows][tileRows];
    for (unsigned row = 0; row < tileRows; ++row)
      std::memcpy(tile[row],
                  shared.getBytes() + access.addresses[matrix * tileRows + row],
                  rowBytes);
    for (unsigned row = 0; row < tileRows; ++row)
      for (unsigned column = 0; column < tileRows; ++column)
        transposed[column][row] = tile[row][column];
    warp.write(op.operands[matrix],
               std::bit_cast<Lanes<uint32_t>>(Transposes ? transposed : tile));
  }
}

void decodeLoadMatrices(Decoder &decoder) {
  constexpr Handler handlers[][2] = {
      {loadMatrices<1, false>, loadMatrices<1, true>},
      {loadMatrices<2, false>, loadMatrices<2, true>},
      {loadMatrices<4, false>, loadMatrices<4, true>}};
  decoder.requireTarget(75);
  gatherWholeWarp(decoder);
  decoder.expect("m8n8");
  decoder.expect("b16");
  decoder.require(decoder.takeSpace() == Space::Shared, "expected .shared");
  unsigned countLog2 = decoder.expectOneOf({"x1", "x2", "x4"});
  Decoder::Location address = decoder.readAddress(1, Space::Shared);
  Values results = decoder.createRegisters(1 << countLog2, 4);
  decoder.emit({.handler = handlers[countLog2][decoder.accept("trans")],
                .immediate = address.offset},
               results,
               {address.base,
                decoder.getConstant(decoder.getTarget() <= 75, sizeof(Flag))});
  decoder.writeVector(0, results);
}

float widenTF32(uint32_t bits) {
  return std::bit_cast<float>(bits >> 13 << 13);
}

/// Multiplies 16 rows by 8 columns, through a depth of `Tiles` tiles. The
/// manual leaves the order and the rounding of the sum open; here it is a chain
/// of f32 additions.
template <class Element, float (*Widen)(Element), unsigned Tiles>
void multiplyMatrices(Warp &warp, const Op &op) {
  constexpr unsigned depth = rowBytes / sizeof(Element);
  using Tile = std::array<float, tileRows * depth>;
  using Row = float __attribute__((ext_vector_type(tileRows)));

  warp.checkWhole();
  const Slot *d = op.operands.data(), *a = d + 4, *b = a + 2 * Tiles,
             *c = b + Tiles;
  auto widen = [&](Slot slot, Tile &tile) {
    const Element *elements = warp.read<Element>(slot).data();
    for (unsigned index = 0; index < tile.size(); ++index)
      tile[index] = Widen(elements[index]);
  };

  Row rowsOfB[Tiles][depth];
  for (unsigned tile = 0; tile < Tiles; ++tile) {
    Tile columns;
    widen(b[tile], columns);
    for (unsigned k = 0; k < depth; ++k)
      for (unsigned column = 0; column < tileRows; ++column)
        rowsOfB[tile][k][column] = columns[column * depth + k];
  }

  // Registers 0 and 1 of C hold the even and odd columns of the top 8 rows,
  // and 2 and 3 those of the bottom 8. Those of A alternate top and bottom.
  std::array<Lanes<float>, 4> results;
  for (unsigned half = 0; half < 2; ++half) {
    const Lanes<float> &even = warp.read<float>(c[2 * half]),
                       &odd = warp.read<float>(c[2 * half + 1]);
    Row sums[tileRows];
    for (unsigned lane = 0; lane < warpSize; ++lane) {
      sums[lane / 4][lane % 4 * 2] = even[lane];
      sums[lane / 4][lane % 4 * 2 + 1] = odd[lane];
    }
    for (unsigned tile = 0; tile < Tiles; ++tile) {
      Tile rows;
      widen(a[2 * tile + half], rows);
#pragma nounroll
      for (unsigned k = 0; k < depth; ++k)
        for (unsigned row = 0; row < tileRows; ++row)
          sums[row] += rows[row * depth + k] * rowsOfB[tile][k];
    }
    for (unsigned lane = 0; lane < warpSize; ++lane) {
      results[2 * half][lane] = canonicalize(sums[lane / 4][lane % 4 * 2]);
      results[2 * half + 1][lane] =
          canonicalize(sums[lane / 4][lane % 4 * 2 + 1]);
    }
  }
  for (unsigned index = 0; index < results.size(); ++index)
    warp.write(d[index], results[index]);
}

void decodeMultiplyMatrices(Decoder &decoder) {
  struct Variant {
    std::string_view modifiers;
    int target;
    unsigned tiles;
    Handler handler;
  };
  static constexpr Variant variants[] = {
      {"m16n8k8.row.col.f32.f16.f16.f32", 75, 1,
       multiplyMatrices<uint16_t, widenF16, 1>},
      {"m16n8k16.row.col.f32.f16.f16.f32", 80, 2,
       multiplyMatrices<uint16_t, widenF16, 2>},
      {"m16n8k8.row.col.f32.bf16.bf16.f32", 80, 1,
       multiplyMatrices<uint16_t, widenBF16, 1>},
      {"m16n8k16.row.col.f32.bf16.bf16.f32", 80, 2,
       multiplyMatrices<uint16_t, widenBF16, 2>},
      {"m16n8k4.row.col.f32.tf32.tf32.f32", 80, 1,
       multiplyMatrices<uint32_t, widenTF32, 1>},
      {"m16n8k8.row.col.f32.tf32.tf32.f32", 80, 2,
       multiplyMatrices<uint32_t, widenTF32, 2>}};

  gatherWholeWarp(decoder);
  const Variant *variant = std::ranges::find(
      variants, decoder.takeAllModifiers(), &Variant::modifiers);
  decoder.require(variant != std::end(variants),
                  "unsupported shape, layout or type");
  decoder.requireTarget(variant->target);

  Values operands = decoder.readVector(1, 2 * variant->tiles, u32);
  operands.append(decoder.readVector(2, variant->tiles, u32));
  operands.append(decoder.readVector(3, 4, f32));
  Values results = decoder.createRegisters(4, 4);
  decoder.emit({variant->handler}, results, operands);
  decoder.writeVector(0, results);
}

} // namespace

void addMatrices(Opcodes &opcodes) {
  opcodes.general.insert(
      {{"ldmatrix", decodeLoadMatrices}, {"mma", decodeMultiplyMatrices}});
}

} // namespace standin::ptx
