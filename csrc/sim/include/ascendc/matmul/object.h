// A Matmul with its types erased. The library does its work with basic calls, and gives them the
// place of the program's call. Programs never name any of this.
#pragma once

#include "ascendc/matmul/config.h"
#include "ascendc/tensor.h"

namespace ascend_sim::matmul {

struct MatrixType {
  AscendC::TPosition position;
  CubeFormat format;
  DType dtype;
  LayoutMode layout;
  bool is_shared;  // by the two vector cores
};

enum class Policy { kPlain, kUpperTriangle, kLowerTriangle, kNBuffer33 };

using CopyIn = void (*)(const AscendC::LocalTensor<int8_t>& block, const void* gm, int row, int col,
                        int height, int width, uint64_t tilingPtr, uint64_t dataPtr);
using CopyOut = void (*)(const void* gm, const AscendC::LocalTensor<int8_t>& co1Local,
                         const void* dataCopyOutParams, uint64_t tilingPtr, uint64_t dataPtr);

// The template's arguments.
struct Description {
  MatrixType a, b, c, bias;
  MatmulApiStaticTiling constants;
  Policy policy;
  CopyOut copy_out;
  CopyIn copy_a, copy_b;
  bool is_client;  // it lives on a vector core, and the cube core works for it
};

struct Input {
  enum Kind : uint8_t { kUnset, kTensor, kScalar, kStaged };  // staged: copied from UB to GM
  Kind kind = kUnset;
  bool is_transposed = false;
  TensorRef tensor = {};
  uint64_t scalar_bits = 0;
};

// What the setters have been told.
struct Setup {
  const Description* type;
  TCubeTiling tiling = {};
  int32_t c_columns = 0;  // orgKc
  Input a = {}, b = {}, bias = {}, quantisation = {};
  uint64_t user_tiling = 0, user_data = 0;
};

struct Destination {
  TensorRef tensor;
  uint8_t atomic = 0;
  bool is_sequential = false;
};

struct Batches {
  uint32_t a, b;
  uint32_t a_stride_elems, b_stride_elems;
  uint32_t loops = 1;
};

enum class Waiting { kNow, kLater, kNever };

constexpr Waiting WaitingOf(bool sync, bool waits_later) {
  return sync ? Waiting::kNow : waits_later ? Waiting::kLater : Waiting::kNever;
}

class Object {
 public:
  enum Operand { kA, kB, kBias, kQuantisation };

  explicit constexpr Object(const Description& type) : setup_{&type} {}

  void Init(const TCubeTiling* tiling, Site site);
  void SetOrgShape(int m, int n, int ka, int kb, int kc, Site site);
  void SetSingleShape(const char* name, int m, int n, int k, Site site);
  void Set(Operand operand, Input input, Site site);
  void SetHf32(bool is_on, int32_t rounding, Site site);
  void SetWorkspace(const void* address) { workspace_ = reinterpret_cast<uintptr_t>(address); }
  void SetUserTiling(uint64_t value) { setup_.user_tiling = value; }
  void SetUserData(uint64_t value) { setup_.user_data = value; }

  bool Iterate(bool sync, bool accumulates, const TensorRef* own_l0c, Site site);
  void GetTile(bool sync, const Destination* first, const Destination* second, Site site);
  // The address of the next result of an asynchronous Iterate or IterateNBatch, once it is there.
  void* NextResult(const char* name, Site site);
  void AwaitCopy(Site site);
  void IterateAll(const Destination& to, Waiting waiting, bool is_fake, Site site);
  void IterateBatch(const Destination& to, const Batches& batches, bool accumulates,
                    Waiting waiting, Site site);
  void IterateBatches(const Batches& batches, bool is_sequential, Waiting waiting, Site site);
  void GetBatch(const TensorRef& to, Site site);
  void Await(const char* name, Site site);
  void End(Site site);

 private:
  friend class Step;

  Setup setup_;
  uint64_t workspace_ = 0;
  bool has_tiling_ = false;
  // A pass is one walk over the tiles. 0 is none.
  uint64_t pass_ = 0;
  int64_t tiles_done_ = 0;
  // Results that the cube core makes ahead of time, and the reply that announces the first.
  int64_t results_ = 0, results_taken_ = 0;
  uint64_t first_reply_ = 0, next_result_ = 0;
  Batches batches_ = {};  // of those results, if `a` is not 0
  // The replies that WaitIterateAll and WaitIterateBatch have yet to take. More than 15 overflow.
  uint64_t owed_[16] = {};
  size_t owed_count_ = 0;
};

// REGIST_MATMUL_OBJ in a mixed kernel. On the cube core it serves the vector cores until their
// sessions end.
class Session {
 public:
  Session(const void* workspace, int objects, Site site = Site());
  Session(const Session&) = delete;
  ~Session();

 private:
  Site site_;
};

}  // namespace ascend_sim::matmul
