// A high-level call, and the basic calls from which it is made. Each step ends with a barrier on V.
// Findings in a step give the step's name and the line of the high-level call.
#pragma once

#include "sim/core/call.h"
#include "sim/include/ascendc/reduce.h"
#include "sim/include/ascendc/sync.h"

namespace ascend_sim {

constexpr uint64_t kBlockFloats = 8;
constexpr DTypes kFloats = {DType::kHalf, DType::kFloat};

// Rows of elements in UB. Each starts on a block.
struct Matrix {
  TensorRef start;
  uint64_t rows, columns;
  uint64_t pitch;          // in elements; 0 repeats one row
  bool is_spread = false;  // each row is one block of equal elements, and as long as is needed

  Matrix Rows(uint64_t first, uint64_t count) const {
    return {Advanced(start, first * pitch), count, columns, pitch, is_spread};
  }
  Matrix Columns(uint64_t first, uint64_t count) const {
    return {Advanced(start, is_spread ? 0 : first), rows, count, pitch, is_spread};
  }
  uint64_t Bytes() const { return rows * pitch * BytesPerElement(start.dtype); }
};

inline uint64_t ElemsPerBlock(DType dtype) { return kBlockBytes / BytesPerElement(dtype); }
inline uint64_t ElemsPerRepeat(DType dtype) { return kRepeatBytes / BytesPerElement(dtype); }
inline TensorRef As(DType dtype, TensorRef tensor) { return tensor.dtype = dtype, tensor; }
inline Matrix Dense(const TensorRef& start, uint64_t rows, uint64_t columns) {
  return {start, rows, columns, RoundUp(columns, ElemsPerBlock(start.dtype))};
}
inline Matrix Row(const TensorRef& start, uint64_t columns) { return {start, 1, columns, 0}; }
inline Matrix Blocks(const TensorRef& start, uint64_t rows) {
  return {start, rows, ElemsPerBlock(start.dtype), ElemsPerBlock(start.dtype), true};
}

const char* Name(VectorOp op, bool has_scalar);
uint64_t ScalarBits(DType dtype, double value);

// What the vendor says of a destination that shares memory with a source.
enum class Sharing {
  kAllowed,    // if they start together
  kTolerated,  // ruled out by its page, but harmless in its code: a warning
  kForbidden,
};

// The sizes of a call's temporary buffer, as its host function gives them.
struct WorkBytes {
  uint64_t least, most;
};

class VectorUnit {
 public:
  VectorUnit(const char* name, Site site);
  // Leaves the mask as the vendor's calls do, and the temporary buffer spoiled.
  ~VectorUnit();

  // False on a cube core.
  bool Runs() const { return runs_; }
  // For calls whose sizes and types differ on dav-3510.
  bool RunsOn2201();
  Call& call();
  Site site() const { return site_; }

  // Checks an argument's place and size.
  void Declare(const char* name, const TensorRef& tensor, uint64_t elems);
  void Share(const char* written, const char* read, Sharing sharing);
  // For a rule of the page that the vendor's code does not need: a warning, outside strict runs.
  template <typename... Pieces>
  void Expect(bool condition, const Pieces&... pieces) {
    call().Require(condition || !call_.settings.strict, pieces...);
    if (!condition) call_.Warn(FindingKind::kBadParameter, pieces...);
  }
  // After the arguments. A null `buffer` stands for what the TPipe has left.
  void OpenWork(const TensorRef* buffer, WorkBytes bytes);
  uint64_t WorkLeft() const { return work_.end - work_.address; }
  TensorRef Take(DType dtype, uint64_t elems);
  // Gives back what was taken while it lived.
  class Lease {
   public:
    explicit Lease(VectorUnit& unit) : unit_(unit), address_(unit.work_.address) {}
    ~Lease() { unit_.work_.address = address_; }

   private:
    VectorUnit& unit_;
    uint64_t address_;
  };

  void Apply(VectorOp op, const Matrix& dst, const Matrix& a, const Matrix& b);
  void Apply(VectorOp op, const Matrix& dst, const Matrix& a, double scalar = 0);
  void Fill(const Matrix& dst, double value);
  void Count(const Matrix& row, double first);
  // Of a row's last block, the columns from `first` on.
  void FillEnds(const Matrix& dst, uint64_t first, double value);
  // A copy, or a conversion to nearest. Nothing if both are the same.
  void Move(const Matrix& dst, const Matrix& src);

  // One element for each row, side by side from `dst`, which need not start a block. Rows longer
  // than a repeat are first folded into `work`, which may be `src`.
  void ReduceRows(AscendC::ReduceType type, const TensorRef& dst, const Matrix& src,
                  const Matrix& work);
  // Folds the rows in pairs into `dst`. `work` holds half of them or more, and may be `src`.
  void ReduceColumns(VectorOp op, const TensorRef& dst, const Matrix& src, const Matrix& work);
  // Makes a block of each of `rows` values that lie side by side. `room_rows` may be written.
  Matrix Spread(const TensorRef& dst, uint64_t room_rows, const TensorRef& values, uint64_t rows);
  // The reverse.
  void Pack(const TensorRef& dst, const Matrix& spread);
  // Writes `src`'s rows end to end, keeping the elements that GatherMask's `pattern` chooses.
  void Compact(const TensorRef& dst, const Matrix& src, uint8_t pattern = 7);

  // For what the vendor's code may leave in any state.
  void Spoil(const TensorRef& tensor, uint64_t elems);

  void Fence(AscendC::HardEvent event);
  void Barrier() { ascend_sim::Barrier(PIPE_V, site_); }
  double Load(const TensorRef& element);

 private:
  struct Declared {
    const char* name;
    Span bytes;
  };

  void Issue(VectorOp op, const Matrix& dst, const Matrix* a, const Matrix* b, double scalar);
  Span BytesOf(const char* name) const;

  const char* name_;
  Site site_;
  Call call_;
  bool runs_;
  std::vector<Declared> arguments_;
  TensorRef work_{Buffer::UB, DType::kUInt8, false, 0, 0, 0};
  Span spoiled_{0, 0};
};

}  // namespace ascend_sim
