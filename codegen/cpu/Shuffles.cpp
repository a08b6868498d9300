#include "codegen/cpu/Shuffles.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <set>

namespace lapidary::cpu {

static int64_t countLanes(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

/// `pick` gives each lane's place in the two operands, or -1 for any value.
static Value shuffle(CodeBuilder &b, Value first, Value second, int64_t lanes,
                     function_ref<int64_t(int64_t)> pick) {
  return vector::ShuffleOp::create(b, first, second,
                                   llvm::map_to_vector(llvm::seq(lanes), pick));
}

namespace {

/// The wanted elements that are at constant distances from one.
struct Cluster {
  Expr base;
  std::set<int64_t> distances;
};

} // namespace

/// A stride or a reach of more vectors than this is a gather.
constexpr int64_t mostVectors = 4;

static SmallVector<Cluster> findClusters(ArrayRef<Expr> offsets) {
  SmallVector<Cluster> clusters;
  for (const Expr &offset : offsets) {
    Cluster *near = llvm::find_if(clusters, [&](const Cluster &cluster) {
      std::optional<int64_t> distance = (offset - cluster.base).getConstant();
      return distance &&
             std::abs(*distance) < mostVectors * std::ssize(offsets);
    });
    if (near == clusters.end())
      clusters.push_back({offset, {0}});
    else
      near->distances.insert((offset - near->base).getOffset());
  }
  return clusters;
}

SmallVector<Piece> findPieces(ArrayRef<Expr> offsets) {
  int64_t lanes = std::ssize(offsets);
  SmallVector<Piece> pieces;
  for (const auto &[base, distances] : findClusters(offsets)) {
    // A broadcast takes no shuffle. A last piece steps back, so as to be full.
    int64_t end = *distances.rbegin() + 1;
    int64_t length = distances.size() <= 2
                         ? 1
                         : llvm::bit_floor<uint64_t>(
                               std::min(end - *distances.begin(), lanes));
    for (auto next = distances.begin(); next != distances.end();) {
      int64_t start = std::min(*next, end - length);
      pieces.push_back({base + start, length});
      next = distances.lower_bound(start + length);
    }
  }
  if (std::ssize(pieces) > std::min(lanes / 2, mostVectors))
    return {};
  for (const Expr &offset : offsets) {
    bool isFound = false;
    for (Piece &piece : pieces) {
      int64_t place = (offset - piece.offset).getConstant().value_or(-1);
      bool holds = !isFound && place >= 0 && place < piece.length;
      piece.places.push_back(holds ? place : -1);
      isFound |= holds;
    }
  }
  return pieces;
}

Value joinPieces(CodeBuilder &b, ArrayRef<Piece> pieces, ValueRange loaded) {
  int64_t lanes = std::ssize(pieces.front().places);
  Value joined;
  for (auto [piece, elements] : llvm::zip_equal(pieces, loaded)) {
    Value placed = shuffle(b, elements, elements, lanes, [&](int64_t lane) {
      return piece.length == 1 ? 0 : piece.places[lane];
    });
    joined =
        !joined ? placed : shuffle(b, joined, placed, lanes, [&](int64_t lane) {
          return piece.places[lane] < 0 ? lane : lanes + lane;
        });
  }
  return joined;
}

Value maskPiece(CodeBuilder &b, const Piece &piece, Value mask) {
  Value none = Scalar::integer(b, b.getI1Type(), 0).spreadLike(mask);
  return shuffle(b, mask, none, piece.length, [&](int64_t place) {
    return llvm::find(piece.places, place) - piece.places.begin();
  });
}

/// Shuffles are cheapest within 128 bits. So the blocks of that width are
/// transposed first, and are then swapped whole.
SmallVector<Value> transposeSquare(CodeBuilder &b, ValueRange rows) {
  int64_t side = std::ssize(rows);
  int64_t block = std::min<int64_t>(
      side,
      128 / cast<VectorType>(rows.front().getType()).getElementTypeBitWidth());
  SmallVector<Value> square(rows);
  auto rebuild = [&](function_ref<Value(int64_t)> makeRow) {
    square = llvm::map_to_vector(llvm::seq(side), makeRow);
  };
  for (int64_t done = 1; done < block; done *= 2)
    rebuild([&](int64_t row) {
      int64_t first = row / block * block + row % block / 2;
      return shuffle(b, square[first], square[first + block / 2], side,
                     [&](int64_t lane) {
                       return lane % 2 * side + lane / block * block +
                              row % 2 * (block / 2) + lane % block / 2;
                     });
    });
  for (int64_t step = block; step < side; step *= 2)
    rebuild([&](int64_t row) {
      return shuffle(b, square[row & ~step], square[row | step], side,
                     [&](int64_t lane) {
                       return ((lane & step) != 0 ? side : 0) + (lane & ~step) +
                              (row & step);
                     });
    });
  return square;
}

Value interleaveLanes(CodeBuilder &b, ValueRange vectors) {
  int64_t count = std::ssize(vectors), lanes = countLanes(vectors.front());
  Value joined;
  for (auto [i, vector] : llvm::enumerate(vectors)) {
    auto isOwn = [&](int64_t lane) { return std::cmp_equal(lane % count, i); };
    Value placed = shuffle(b, vector, vector, count * lanes, [&](int64_t lane) {
      return isOwn(lane) ? lane / count : -1;
    });
    joined = !joined
                 ? placed
                 : shuffle(b, joined, placed, count * lanes, [&](int64_t lane) {
                     return isOwn(lane) ? count * lanes + lane : lane;
                   });
  }
  return joined;
}

} // namespace lapidary::cpu
