// DequantizePacked, and the formats of GGUF that it reads. Each is a formula
// for element `j` of a block, whose numbers are the offsets of its fields.

#include "dialects/nn/Storage.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/ops/Lowerings.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace lapidary {

#include "passes/legalize/ops/quantization/GgufCodebooks.inc"

static constexpr int64_t iq4Codebook[] = {
    -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
/// Twice the values of float4e2m1, with no negative zero.
static constexpr int64_t fp4Codebook[] = {0, 1,  2,  3,  4,  6,  8,  12,
                                          0, -1, -2, -3, -4, -6, -8, -12};

static Scalar real(Scalar x) { return x.to(x.getBuilder().getF32Type()); }

static Scalar decodeHalf(Scalar bits) {
  Builder &types = bits.getBuilder();
  return StorageCodec().decode(bits.to(types.getI16Type()), types.getF16Type());
}

namespace {

/// Reads the fields of one block. The integers that it gives are int32.
struct Block {
  Scalar number(const Expr &x) const { return n.scalar(x).to(n.getI32Type()); }
  Scalar byte(const Expr &offset) const {
    return blocks({row, offset}).to(n.getI32Type());
  }
  Scalar signedByte(const Expr &offset) const {
    return byte(offset).to(n.getI8Type()).to(n.getI32Type());
  }
  Scalar uint16(const Expr &offset) const {
    return byte(offset) | (byte(offset + 1) << 8);
  }
  Scalar word(const Expr &offset) const {
    return uint16(offset) | (uint16(offset + 2) << 16);
  }
  Scalar half(const Expr &offset) const { return decodeHalf(uint16(offset)); }

  /// The `count` bits of `x` from bit `first` on.
  Scalar slice(Scalar x, const Expr &first, int64_t count) const {
    return (x >> number(first)) & ((1 << count) - 1);
  }
  /// Code `j` of an array whose codes have `bits` bits. In each `run` of bytes,
  /// the lowest bits of all come first, and then the next.
  Scalar code(const Expr &offset, int64_t bits, const Expr &j,
              int64_t run = 1) const {
    int64_t perByte = 8 / bits;
    return slice(byte(offset + floorDiv(j, run * perByte) * run + mod(j, run)),
                 mod(floorDiv(j, run), perByte) * bits, bits);
  }
  /// Element `j`, modulo `width`, of a row of the format's codebook.
  Scalar lookUp(Scalar entry, int64_t width = 1, const Expr &j = 0) const {
    return (*codebook)(n.index(entry) * width + mod(j, width));
  }

  Node &n;
  Tensor blocks;
  std::optional<Tensor> codebook;
  Expr row;
};

struct Format {
  StringRef name;
  int64_t elements, bytes;
  Scalar (*decode)(const Block &b, const Expr &j);
  ArrayRef<int64_t> codebook;
};

} // namespace

static Scalar decodeQ40(const Block &b, const Expr &j) {
  return b.half(0) * real(b.code(2, 4, j, 16) - 8);
}

static Scalar decodeQ41(const Block &b, const Expr &j) {
  return b.half(0) * real(b.code(4, 4, j, 16)) + b.half(2);
}

static Scalar readFiveBits(const Block &b, int64_t offset, const Expr &j) {
  return (b.code(offset, 1, j) << 4) | b.code(offset + 4, 4, j, 16);
}

static Scalar decodeQ50(const Block &b, const Expr &j) {
  return b.half(0) * real(readFiveBits(b, 2, j) - 16);
}

static Scalar decodeQ51(const Block &b, const Expr &j) {
  return b.half(0) * real(readFiveBits(b, 4, j)) + b.half(2);
}

template <int64_t offset>
static Scalar decodeQ8(const Block &b, const Expr &j) {
  return b.half(0) * real(b.signedByte(offset + j));
}

static Scalar decodeQ10(const Block &b, const Expr &j) {
  return select(b.code(2, 1, j) != 0, b.half(0), -b.half(0));
}

static Scalar decodeQ20(const Block &b, const Expr &j) {
  return b.half(0) * real(b.code(2, 2, j) - 1);
}

// The K formats have a further, integer scale for each 16 or 32 elements.

static Scalar decodeQ2K(const Block &b, const Expr &j) {
  Scalar pair = b.byte(floorDiv(j, 16));
  return b.half(80) * real(pair & 15) * real(b.code(16, 2, j, 32)) -
         b.half(82) * real(pair >> 4);
}

static Scalar decodeQ3K(const Block &b, const Expr &j) {
  Expr part = floorDiv(j, 16);
  Scalar scale = b.code(96, 4, part, 8) | (b.code(104, 2, part, 4) << 4);
  Scalar q = b.code(32, 2, j, 32) | (b.code(0, 1, j, 32) << 2);
  return b.half(108) * real(scale - 32) * real(q - 4);
}

/// Scales and shifts `q` by numbers of 6 bits. The first four of each kind lie
/// in a byte, whose top bits belong to the last four.
static Scalar applySixBitScales(const Block &b, const Expr &j, Scalar q) {
  Expr part = floorDiv(j, 32), lane = mod(part, 4);
  auto read = [&](int64_t kind) {
    Scalar early = b.byte(4 + 4 * kind + lane);
    Scalar late = b.slice(b.byte(12 + lane), 4 * kind, 4) | (early >> 6 << 4);
    return real(select(b.number(part) < 4, early & 63, late));
  };
  return b.half(0) * read(0) * real(q) - b.half(2) * read(1);
}

static Scalar decodeQ4K(const Block &b, const Expr &j) {
  return applySixBitScales(b, j, b.code(16, 4, j, 32));
}

static Scalar decodeQ5K(const Block &b, const Expr &j) {
  return applySixBitScales(b, j,
                           b.code(48, 4, j, 32) | (b.code(16, 1, j, 32) << 4));
}

static Scalar decodeQ6K(const Block &b, const Expr &j) {
  Scalar q = b.code(0, 4, j, 64) | (b.code(128, 2, j, 32) << 4);
  return b.half(208) * real(b.signedByte(192 + floorDiv(j, 16))) * real(q - 32);
}

static Scalar decodeQ8K(const Block &b, const Expr &j) {
  return b.word(0).bitsAs(b.n.getF32Type()) * real(b.signedByte(4 + j));
}

// The IQ formats take each 4 or 8 elements from a row of a codebook.

static Scalar applySign(Scalar x, Scalar bit) {
  return select(bit != 0, -x, x);
}

/// The sign of element `j`, of 8 that have an even number of negative ones.
static Scalar completeSigns(const Block &b, Scalar seven, const Expr &j) {
  Scalar parity = seven;
  for (int shift : {4, 2, 1})
    parity = parity ^ (parity >> shift);
  return b.slice(seven | (parity << 7), mod(j, 8), 1);
}

/// The XXS formats have a word for 32 elements, with their signs and scale.
static Scalar applyWord(const Block &b, const Expr &j, Scalar word, double unit,
                        Scalar magnitude) {
  Scalar signs = b.slice(word, mod(floorDiv(j, 8), 4) * 7, 7);
  Scalar scale = b.half(0) * (0.5 + real(b.slice(word, 28, 4))) * unit;
  return applySign(scale * magnitude, completeSigns(b, signs, j));
}

static Scalar decodeIq2Xxs(const Block &b, const Expr &j) {
  Expr start = 2 + floorDiv(j, 32) * 8;
  Scalar entry = b.byte(start + mod(floorDiv(j, 8), 4));
  return applyWord(b, j, b.word(start + 4), 0.25, b.lookUp(entry, 8, j));
}

static Scalar decodeIq3Xxs(const Block &b, const Expr &j) {
  return applyWord(b, j, b.word(66 + floorDiv(j, 32) * 4), 0.5,
                   b.lookUp(b.byte(2 + floorDiv(j, 4)), 4, j));
}

static Scalar readIq2Scale(const Block &b, int64_t offset, const Expr &j) {
  return b.half(0) * (0.5 + real(b.code(offset, 4, floorDiv(j, 16)))) * 0.25;
}

static Scalar decodeIq2Xs(const Block &b, const Expr &j) {
  Scalar both = b.uint16(2 + floorDiv(j, 8) * 2);
  return applySign(readIq2Scale(b, 66, j) * b.lookUp(both & 511, 8, j),
                   completeSigns(b, both >> 9, j));
}

static Scalar decodeIq2S(const Block &b, const Expr &j) {
  Expr part = floorDiv(j, 8);
  Scalar entry = b.byte(2 + part) | (b.code(66, 2, part) << 8);
  return applySign(readIq2Scale(b, 74, j) * b.lookUp(entry, 8, j),
                   b.code(34, 1, j));
}

static Scalar decodeIq3S(const Block &b, const Expr &j) {
  Expr part = floorDiv(j, 4);
  Scalar entry = b.byte(2 + part) | (b.code(66, 1, part) << 8);
  Scalar scale = b.half(0) * real(2 * b.code(106, 4, floorDiv(j, 32)) + 1);
  return applySign(scale * b.lookUp(entry, 4, j), b.code(74, 1, j));
}

/// A value of -1, 0 or 1, moved up or down by an eighth.
static Scalar nudge(Scalar value, Scalar bit) {
  return value + applySign(value.like(0.125), bit);
}

static Scalar decodeIq1S(const Block &b, const Expr &j) {
  Expr part = floorDiv(j, 8);
  Scalar high = b.uint16(34 + floorDiv(j, 32) * 2);
  Scalar entry = b.byte(2 + part) | (b.slice(high, mod(part, 4) * 3, 3) << 8);
  return b.half(0) * real(2 * b.slice(high, 12, 3) + 1) *
         nudge(b.lookUp(entry, 8, j), high >> 15);
}

static Scalar decodeIq1M(const Block &b, const Expr &j) {
  // The block's own scale is spread over the top bits of the others.
  Scalar common = b.number(0);
  for (int64_t k = 0; k < 4; ++k)
    common = common | (b.byte(49 + 2 * k) >> 4 << 4 * k);
  Scalar scale = b.slice(b.uint16(48 + floorDiv(j, 64) * 2),
                         mod(floorDiv(j, 16), 4) * 3, 3);
  Expr part = floorDiv(j, 8);
  Scalar high = b.code(32, 4, part), entry = b.byte(part) | ((high & 7) << 8);
  return decodeHalf(common) * real(2 * scale + 1) *
         nudge(b.lookUp(entry, 8, j), high >> 3);
}

static Scalar decodeIq4Nl(const Block &b, const Expr &j) {
  return b.half(0) * b.lookUp(b.code(2, 4, j, 16));
}

static Scalar decodeIq4Xs(const Block &b, const Expr &j) {
  Expr part = floorDiv(j, 32);
  Scalar scale = b.code(4, 4, part) | (b.code(2, 2, part) << 4);
  return b.half(0) * real(scale - 32) * b.lookUp(b.code(8, 4, j, 16));
}

/// A byte is a fraction of 256, whose first digits in base 3 are the codes.
/// They are in runs of 32, 16 and 4 bytes.
static Scalar decodeTq10(const Block &b, const Expr &j) {
  auto digit = [&](int64_t offset, int64_t run) {
    Scalar place = b.number(floorDiv(j - 5 * offset, run));
    Scalar fraction = b.byte(offset + mod(j, run));
    for (int k = 0; k < 4; ++k)
      fraction = select(place > k, fraction * 3, fraction);
    return (fraction & 255) * 3 >> 8;
  };
  Scalar q = select(b.number(j) < 160, digit(0, 32),
                    select(b.number(j) < 240, digit(32, 16), digit(48, 4)));
  return b.half(52) * real(q - 1);
}

static Scalar decodeTq20(const Block &b, const Expr &j) {
  return b.half(64) * real(b.code(0, 2, j, 32) - 1);
}

/// The scale is half a float8e8m0, for which 255 is a number too.
static Scalar decodeMxfp4(const Block &b, const Expr &j) {
  Scalar exponent = b.byte(0);
  Scalar bits =
      select(exponent < 2, (exponent + 1) << 21, (exponent - 1) << 23);
  return bits.bitsAs(b.n.getF32Type()) * b.lookUp(b.code(1, 4, j, 16));
}

/// The scale is half a float8e4m3 without its sign, and 0 for the code 127.
static Scalar decodeNvfp4(const Block &b, const Expr &j) {
  Scalar code = b.byte(floorDiv(j, 16)), exponent = b.slice(code, 3, 4);
  Scalar steps =
      select(exponent == 0, (code & 7) << 1, ((code & 7) + 8) << exponent);
  Scalar scale = real(select(code == 127, code.like(0), steps)) * 0x1p-11;
  return scale * b.lookUp(b.code(4, 4, j, 8));
}

static constexpr Format formats[] = {
    {"gguf:q1_0", 128, 18, decodeQ10},
    {"gguf:q2_0", 64, 18, decodeQ20},
    {"gguf:q4_0", 32, 18, decodeQ40},
    {"gguf:q4_1", 32, 20, decodeQ41},
    {"gguf:q5_0", 32, 22, decodeQ50},
    {"gguf:q5_1", 32, 24, decodeQ51},
    {"gguf:q8_0", 32, 34, decodeQ8<2>},
    {"gguf:q8_1", 32, 36, decodeQ8<4>},
    {"gguf:q2_k", 256, 84, decodeQ2K},
    {"gguf:q3_k", 256, 110, decodeQ3K},
    {"gguf:q4_k", 256, 144, decodeQ4K},
    {"gguf:q5_k", 256, 176, decodeQ5K},
    {"gguf:q6_k", 256, 210, decodeQ6K},
    {"gguf:q8_k", 256, 292, decodeQ8K},
    {"gguf:iq1_s", 256, 50, decodeIq1S, iq1sCodebook},
    {"gguf:iq1_m", 256, 56, decodeIq1M, iq1sCodebook},
    {"gguf:iq2_xxs", 256, 66, decodeIq2Xxs, iq2xxsCodebook},
    {"gguf:iq2_xs", 256, 74, decodeIq2Xs, iq2xsCodebook},
    {"gguf:iq2_s", 256, 82, decodeIq2S, iq2sCodebook},
    {"gguf:iq3_xxs", 256, 98, decodeIq3Xxs, iq3xxsCodebook},
    {"gguf:iq3_s", 256, 110, decodeIq3S, iq3sCodebook},
    {"gguf:iq4_nl", 32, 18, decodeIq4Nl, iq4Codebook},
    {"gguf:iq4_xs", 256, 136, decodeIq4Xs, iq4Codebook},
    {"gguf:tq1_0", 256, 54, decodeTq10},
    {"gguf:tq2_0", 256, 66, decodeTq20},
    {"gguf:mxfp4", 32, 17, decodeMxfp4, fp4Codebook},
    {"gguf:nvfp4", 64, 36, decodeNvfp4, fp4Codebook},
};

static const Format &findFormat(const Node &n, StringRef name) {
  auto names = llvm::map_to_vector(
      formats, [](const Format &format) { return format.name; });
  requireOneOf(n, "format", name, names);
  return formats[llvm::find(names, name) - names.begin()];
}

static Tensor lowerDequantizePacked(Node &n, onnx::DequantizePackedOp op) {
  const Format &format = findFormat(n, op.getFormat());
  // ONNX's inference has checked that the last size holds whole blocks.
  n.limitRank(std::ssize(op.getShape()));
  Shape shape = requireList(n, "shape", op.getShape(), op.getShape().size(), 0);
  Expr count = floorDiv(product(shape), format.elements);
  Tensor x = requireShape(n, n.input(op.getX()), count * format.bytes, "x");

  Tensor blocks = n.reshape(x, {count, format.bytes});
  std::optional<Tensor> codebook;
  if (!format.codebook.empty())
    codebook =
        makeTable(n, SmallVector<double>(format.codebook), n.getF32Type());
  Tensor y = n.map({count, format.elements}, [&](const Index &i) {
    return format.decode({n, blocks, codebook, i[0]}, i[1]);
  });
  return n.reshape(y, shape);
}

void addGgufBlocks(Registry &ops) {
  ops.add<onnx::DequantizePackedOp>(lowerDequantizePacked);
}

} // namespace lapidary
