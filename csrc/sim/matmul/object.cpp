// The calls of a Matmul object. They keep its place among the tiles, and hand the work to a cube.
#include <utility>

#include "sim/include/ascendc/cube.h"
#include "sim/include/ascendc/data_copy.h"
#include "sim/matmul/link.h"
#include "sim/matmul/plan.h"

namespace ascend_sim::matmul {
namespace {

using AscendC::HardEvent;

uint64_t NewPasses(uint64_t count = 1) {
  static uint64_t next = 1;  // launches hold the device's lock
  return std::exchange(next, next + count);
}

TensorRef InGm(DType dtype, uint64_t address) {
  return {Buffer::GM, dtype, false, address, address};
}

// A client's tensors in L1 are where the cube core put them.
Product Resolved(const Service& service, Product product) {
  for (Factor* factor : {&product.a, &product.b}) {
    if (service.client && factor->source == Factor::kInL1)
      factor->tensor = service.cube.PlaceInL1(*service.client, factor->tensor, false, product.site);
  }
  return product;
}

// Makes every tile. Sequential tiles follow each other with no gap.
void ProduceAll(const Service& service, const Product& given, const Walk& walk, Placement placement,
                bool replies_to_each = false) {
  const Product product = Resolved(service, given);
  for (int64_t index = walk.Next(0), following; index < walk.Size(); index = following) {
    following = walk.Next(index + 1);
    const Tile tile = walk.At(index), next = walk.At(following < walk.Size() ? following : index);
    service.cube.Produce(product, tile, following < walk.Size() ? &next : nullptr,
                         placement.Of(product, tile));
    if (placement.is_sequential())
      placement.output.tensor = Advanced(placement.output.tensor, placement.Elems(product, tile));
    if (replies_to_each) service.Reply();
  }
}

void CopyToUb(const TensorRef& to, const TensorRef& from, int64_t rows, int64_t row_elems,
              int64_t pitch_elems, Site site) {
  const uint64_t elem_bytes = BytesPerElement(to.dtype);
  if (row_elems == pitch_elems) row_elems = pitch_elems *= std::exchange(rows, 1);
  const uint64_t gap = (pitch_elems - row_elems) * elem_bytes;
  const AscendC::DataCopyExtParams bursts(rows, row_elems * elem_bytes, gap, gap / kBlockBytes, 0);
  CopyInPadded(to, from, {bursts, AscendC::PaddingMode::Normal}, {}, site);
}

}  // namespace

// One call of an object's, from its checks to the hand-over of its work.
class Step {
 public:
  Step(Object& object, const char* name, Site site)
      : object_(object), setup(object.setup_), type(*setup.type), name_(name), site_(site) {}

  // A Call must not last across others, so each check makes its own.
  template <typename Check>
  auto Checking(Check check) const {
    Call call(name_, site_);
    return check(call);
  }
  template <typename... Pieces>
  void Require(bool condition, const Pieces&... pieces) const {
    Call(name_, site_).Require(condition, pieces...);
  }
  template <typename... Pieces>
  void RequireSupport(bool condition, const Pieces&... pieces) const {
    Call(name_, site_).RequireSupport(condition, pieces...);
  }
  // These switches remove code from the cube core's side of a mixed kernel.
  void RequireEnabled(bool is_enabled, const char* field) const {
    Require(is_enabled || !type.is_client, "the MatmulConfig's ", field, " leaves this call out");
  }
  void RequireOrder(const Walk& walk) const {
    RequireSupport(walk.IsDocumented(),
                   "the vendor does not document the order of the tiles at this stepM and stepN. "
                   "Set both to 1");
  }

  Product Plan(uint64_t pass) const {
    Require(object_.has_tiling_, "the object has no tiling. Give one to REGIST_MATMUL_OBJ or Init");
    return Checking([&](Call& call) { return ProductOf(call, setup, &object_, pass); });
  }

  // A result for UB goes to its mirror first.
  Placement Place(Destination to) const {
    const Buffer buffer = to.tensor.buffer;
    const bool is_local = buffer != Buffer::GM;
    RequireSupport(!is_local || buffer == (type.is_client ? Buffer::UB : Buffer::L1),
                   "the simulator takes C to GM, to UB in a mixed kernel, and to L1 otherwise");
    if (buffer == Buffer::UB) to.tensor = Mirror(name_, to.tensor, site_);
    return Checking([&](Call& call) { return Placement(call, setup, to, is_local); });
  }

  uint64_t Run(Claim claim, int64_t replies, Work work) const {
    if (type.is_client) return Send(name_, claim, replies, std::move(work), site_);
    RunHere(name_, work, site_);
    return 0;
  }

  void RunAndWait(Claim claim, Waiting waiting, const Work& work) const {
    const bool replies = waiting != Waiting::kNever;
    const uint64_t reply = Run(claim, replies, [=](const Service& service) {
      work(service);
      if (replies) service.Reply();
    });
    if (!type.is_client || !replies) return;
    waiting == Waiting::kNow ? AwaitReply(name_, reply, site_) : Owe(reply);
  }

  void Owe(uint64_t reply) const {
    if (object_.owed_count_ == std::size(object_.owed_)) {
      Call(name_, site_)
          .Fail(FindingKind::kUnpairedFlag, object_.owed_count_,
                " earlier calls have not been waited for, which overflows a counter");
    }
    object_.owed_[object_.owed_count_++] = reply;
  }

  // Runs work whose result `copy` then takes from GM to UB. All that came before is done first, and
  // all that follows sees the result.
  template <typename Copy>
  void RunIntoUb(const Work& work, Copy copy) const {
    Fence(HardEvent::V_MTE3, site_);
    FreeWorkspace();
    RunAndWait(Claim::kFreesL0c, Waiting::kNow, work);
    copy();
    Fence(HardEvent::MTE2_S, site_);
  }

  // The cube core may overwrite what this core has been copying from.
  void FreeWorkspace() const { Fence(HardEvent::MTE2_MTE3, site_); }

  Placement PlaceInWorkspace(bool is_sequential) const {
    Require(object_.workspace_ != 0, "this needs a workspace. Call SetWorkspace first");
    return Place({InGm(type.c.dtype, object_.workspace_), 0, is_sequential});
  }

  // Copies a tile from its place in GM to the same place in UB.
  void CopyTile(const Product& product, const Tile& tile, const Placement& from,
                const TensorRef& to) const {
    const Output source = from.Of(product, tile);
    TensorRef place = to;
    place.address += source.tensor.address - from.output.tensor.address;
    const int64_t m = product.a.ExtentOf(tile.row), n = product.b.ExtentOf(tile.column);
    if (from.is_sequential()) {
      const int64_t elems = from.Elems(product, tile);
      CopyToUb(place, source.tensor, 1, elems, elems, site_);
    } else if (source.layout == AscendC::CO2Layout::NZ) {
      const int64_t strip = source.StripColumns();
      CopyToUb(place, source.tensor, CeilDiv(n, strip), m * strip, source.pitch * strip, site_);
    } else {
      RequireSupport(source.pitch * BytesPerElement(to.dtype) % kBlockBytes == 0 ||
                         (n == source.pitch && tile.column == 0),
                     "the rows of C in UB are not multiples of 32 B. Use CubeFormat::ND_ALIGN");
      CopyToUb(place, source.tensor, m, n, source.pitch, site_);
    }
  }

  void Restart() const { object_.pass_ = object_.tiles_done_ = 0; }

 private:
  Object& object_;

 public:
  const Setup& setup;
  const Description& type;
  const MatmulConfig& config = type.constants.cfg;

 private:
  const char* name_;
  Site site_;
};

void Object::Init(const TCubeTiling* given, Site site) {
  const Step step(*this, "Matmul::Init", site);
  const MatmulApiStaticTiling& constants = step.type.constants;
  step.Require(given || constants.singleCoreM > 0,
               "the tiling is null, and GetMatmulApiTiling was not given the core's shape");
  TCubeTiling& tiling = setup_.tiling = given ? *given : TCubeTiling();
#define ASCEND_SIM_TAKE(name) \
  if (constants.name != -1) tiling.name = constants.name;
  ASCEND_SIM_CUBE_TILING_FIELDS(ASCEND_SIM_TAKE)
#undef ASCEND_SIM_TAKE
  setup_.c_columns = 0;
  step.Checking([&](Call& call) {
    CheckTypes(call, step.type);
    CheckTiling(call, step.type, tiling);
  });
  has_tiling_ = true;
  step.Restart();
}

void Object::SetOrgShape(int m, int n, int ka, int kb, int kc, Site site) {
  const Step step(*this, "SetOrgShape", site);
  step.RequireEnabled(step.config.enableSetOrgShape, "enableSetOrgShape");
  TCubeTiling& tiling = setup_.tiling;
  tiling.M = m, tiling.N = n, tiling.Ka = ka, tiling.Kb = kb;
  setup_.c_columns = kc;
}

void Object::SetSingleShape(const char* name, int m, int n, int k, Site site) {
  const Step step(*this, name, site);
  step.RequireEnabled(step.config.enableSetTail, "enableSetTail");
  if (m != -1) setup_.tiling.singleCoreM = m;
  if (n != -1) setup_.tiling.singleCoreN = n;
  if (k != -1) setup_.tiling.singleCoreK = k;
  step.Restart();
}

void Object::Set(Operand operand, Input input, Site site) {
  constexpr const char* kNames[] = {"SetTensorA", "SetTensorB", "SetBias", "SetQuantVector"};
  const Step step(*this, kNames[operand], site);
  const Buffer buffer = input.tensor.buffer;
  if (operand == kQuantisation)
    step.RequireEnabled(step.config.enableQuantVector, "enableQuantVector");
  if (input.kind == Input::kTensor && buffer != Buffer::GM) {
    step.Require(buffer != Buffer::MAX, "the LocalTensor was never given a buffer");
    const bool is_factor = operand == kA || operand == kB;
    const bool may_be_in_l1 = is_factor || (operand == kQuantisation && !step.type.is_client);
    step.RequireSupport(
        buffer == Buffer::UB ? step.type.is_client : buffer == Buffer::L1 && may_be_in_l1,
        "the simulator does not take this tensor from ", Name(buffer),
        step.type.is_client ? "" : " on a cube core");
  }
  if (input.kind == Input::kTensor && buffer == Buffer::UB) {
    input.kind = Input::kStaged;
    input.tensor = CopyToMirror(kNames[operand], input.tensor, site);
  }
  Input* inputs[] = {&setup_.a, &setup_.b, &setup_.bias, &setup_.quantisation};
  *inputs[operand] = input;
  if (operand == kA || operand == kB) step.Restart();
}

void Object::SetHf32(bool is_on, int32_t rounding, Site site) {
  const Step step(*this, "SetHF32", site);
  step.Checking([&](Call& call) { call.RequireRange("transMode", rounding, 0, 1); });
  step.Run(Claim::kUnchanged, 0, [=](const Service&) {
    AscendC::SetHF32Mode(is_on, site);
    AscendC::SetHF32TransMode(rounding == 1, site);
  });
}

bool Object::Iterate(bool sync, bool accumulates, const TensorRef* own_l0c, Site site) {
  const Step step(*this, "Iterate", site);
  step.RequireEnabled(step.config.iterateMode & ITERATE_MODE_NORMAL, "iterateMode");
  step.RequireSupport(step.config.scheduleType == ScheduleType::INNER_PRODUCT,
                      "the simulator takes OUTER_PRODUCT only with IterateAll");
  step.Require(step.type.policy != Policy::kNBuffer33, "NBuffer33MatmulPolicy needs IterateAll");
  step.Require(!own_l0c == (step.type.c.position != AscendC::TPosition::CO1),
               "a tensor in L0C is given if and only if C's position is CO1");
  step.Require(!own_l0c || step.type.c.format == CubeFormat::NZ, "a C in CO1 must be NZ");
  step.RequireSupport(!own_l0c || !step.type.is_client, "CO1 needs ASCENDC_CUBE_ONLY");
  const bool runs_ahead = !sync && step.type.is_client;
  if (pass_ == 0 || runs_ahead) pass_ = NewPasses(), tiles_done_ = 0;
  const Product product = step.Plan(pass_);
  const Walk walk(setup_);
  if (runs_ahead) {
    step.RequireSupport(!accumulates, "the simulator lacks enPartialSum in Iterate<false>");
    step.RequireOrder(walk);
    results_ = results_taken_ = 0;
    batches_ = {};
    // Without a workspace, each tile is made when GetTensorC names its place in GM.
    if (workspace_ == 0) return true;
    for (int64_t i = walk.Next(0); i < walk.Size(); i = walk.Next(i + 1)) ++results_;
    const Placement placement = step.PlaceInWorkspace(true);
    next_result_ = workspace_;
    step.FreeWorkspace();
    first_reply_ = step.Run(Claim::kFreesL0c, results_, [=](const Service& service) {
      ProduceAll(service, product, walk, placement, true);
    });
    return true;
  }

  const int64_t index = walk.Next(tiles_done_);
  if (index == walk.Size()) {
    // The last tile stays in L0C, where GetTensorC may yet find it.
    pass_ = 0;
    return false;
  }
  step.Require(!accumulates || (product.a.Tiles() == 1 && product.b.Tiles() == 1),
               "enPartialSum needs a C of one base block, and it is ", product.a.outer, " by ",
               product.b.outer);
  if (own_l0c) {
    step.RequireOrder(walk);
    for (const Factor& factor : {product.a, product.b}) {
      step.RequireSupport(RoundUp(factor.outer, kFractalRows) % OuterUnit(factor) == 0 &&
                              factor.base % OuterUnit(factor) == 0,
                          "the simulator pads a tile of transposed bytes, and the chip may not");
    }
  }
  tiles_done_ = index + 1;
  const std::optional<TensorRef> sums = own_l0c ? std::optional(*own_l0c) : std::nullopt;
  step.Run(Claim::kHoldsL0c, 0, [=, tile = walk.At(index)](const Service& service) {
    service.cube.Multiply(Resolved(service, product), tile, accumulates, sums ? &*sums : nullptr);
  });
  return true;
}

void Object::GetTile(bool sync, const Destination* first, const Destination* second, Site site) {
  const Step step(*this, "GetTensorC", site);
  step.RequireEnabled(step.config.enableGetTensorC, "enableGetTensorC");
  step.Require(!second || step.type.is_client, "only a mixed kernel can take C to GM and UB");
  step.Require(!step.config.isPartialOutput || first->is_sequential,
               "isPartialOutput needs enSequentialWrite");
  step.RequireSupport(!step.config.isPartialOutput || first->tensor.buffer == Buffer::GM,
                      "with isPartialOutput C goes only to GM");
  const Product product = step.Plan(pass_);
  const Walk walk(setup_);
  const Destination* local = second ? second : first->tensor.buffer == Buffer::UB ? first : nullptr;
  const Destination* other = local == first ? nullptr : first;

  if (!sync && step.type.is_client) {
    step.Require(pass_ != 0 && walk.Next(tiles_done_) < walk.Size(),
                 "no Iterate<false> has a tile left to take");
    const Tile tile = walk.At(walk.Next(tiles_done_));
    if (local) {
      const Placement placement = step.PlaceInWorkspace(true);
      const int64_t elems = placement.Elems(product, tile);
      const auto address = reinterpret_cast<uintptr_t>(NextResult("GetTensorC", site));
      CopyToUb(local->tensor, InGm(local->tensor.dtype, address), 1, elems, elems, site);
    } else {
      tiles_done_ = walk.Next(tiles_done_) + 1;
    }
    if (!other) return;
    step.RunAndWait(Claim::kFreesL0c, Waiting::kNow,
                    [=, output = step.Place(*other).Of(product, tile)](const Service& service) {
                      service.cube.Produce(Resolved(service, product), tile, nullptr, output);
                    });
    return;
  }

  step.Require(tiles_done_ > 0, "no Iterate has left a tile to take");
  if (first->is_sequential) step.RequireOrder(walk);
  const Tile tile = walk.At(tiles_done_ - 1);
  std::vector<Placement> placements;
  for (const Destination* to : {other, local}) {
    if (to) placements.push_back(step.Place(*to));
  }
  const Work work = [=](const Service& service) {
    for (const Placement& placement : placements)
      service.cube.Store(product, tile, placement.Of(product, tile));
  };
  if (!local) return step.RunAndWait(Claim::kFreesL0c, Waiting::kNow, work);
  step.RunIntoUb(work, [&] { step.CopyTile(product, tile, placements.back(), local->tensor); });
}

void* Object::NextResult(const char* name, Site site) {
  const Step step(*this, name, site);
  const Placement placement = step.PlaceInWorkspace(batches_.a == 0);
  if (results_taken_ == results_) {
    Call(name, site)
        .Fail(FindingKind::kDeadlock, "it waits for a result, and all ", results_,
              " of the last Iterate<false> or IterateNBatch<false> have been taken");
  }
  AwaitReply(name, first_reply_ + results_taken_++, site);
  const Product product = step.Plan(pass_);
  const uint64_t address = next_result_, elem_bytes = BytesPerElement(step.type.c.dtype);
  if (batches_.a == 0) {
    const Walk walk(setup_);
    tiles_done_ = walk.Next(tiles_done_) + 1;
    next_result_ += placement.Elems(product, walk.At(tiles_done_ - 1)) * elem_bytes;
  } else {
    const BatchLayout layout = step.Checking(
        [&](Call& call) { return BatchLayout(call, setup_, batches_, product, placement, false); });
    next_result_ = workspace_ + layout.OffsetOfC(results_taken_ * layout.Count()) * elem_bytes;
  }
  return reinterpret_cast<void*>(address);
}

void Object::AwaitCopy(Site site) { Fence(HardEvent::MTE2_V, site); }

void Object::IterateAll(const Destination& to, Waiting waiting, bool is_fake, Site site) {
  const Step step(*this, "IterateAll", site);
  step.RequireEnabled(step.config.iterateMode & ITERATE_MODE_ALL, "iterateMode");
  step.Require(!step.config.isPartialOutput, "isPartialOutput needs Iterate and GetTensorC");
  step.Restart();
  // When both share A and B, the vector cores ask together for one product.
  const bool is_joint = step.type.a.is_shared && step.type.b.is_shared;
  const Claim claim = is_joint ? Claim::kForBoth : Claim::kFreesL0c;
  if (is_fake) return step.RunAndWait(claim, waiting, [](const Service&) {});
  const Product product = step.Plan(NewPasses());
  const Walk walk(setup_);
  if (to.is_sequential) step.RequireOrder(walk);
  const Placement placement = step.Place(to);
  const Work work = [=](const Service& service) { ProduceAll(service, product, walk, placement); };
  if (to.tensor.buffer != Buffer::UB) return step.RunAndWait(claim, waiting, work);
  step.RequireSupport(!is_joint, "with A and B both shared, the simulator takes C only to GM");
  step.Require(waiting == Waiting::kNow, "IterateAll<false> takes C only to GM");
  step.RunIntoUb(work, [&] {
    const int64_t elems = placement.Elems(product, {});
    CopyToUb(to.tensor, placement.output.tensor, 1, elems, elems, site);
  });
}

void Object::IterateBatch(const Destination& to, const Batches& batches, bool accumulates,
                          Waiting waiting, Site site) {
  const Step step(*this, "IterateBatch", site);
  step.RequireEnabled(step.config.iterateMode & ITERATE_MODE_BATCH, "iterateMode");
  step.RequireSupport(!accumulates, "the simulator lacks enPartialSum in a batch");
  step.Restart();
  const bool is_local = to.tensor.buffer != Buffer::GM;
  const Product product = step.Plan(NewPasses(std::max(batches.a, batches.b)));
  const Walk walk(setup_);
  step.RequireSupport(!to.is_sequential || product.b.Tiles() == 1,
                      "the vendor does not say how enSequentialWrite lays out a batch that is "
                      "wider than baseN");
  const Placement placement = step.Place({to.tensor, to.atomic, false});
  const BatchLayout layout = step.Checking([&](Call& call) {
    return BatchLayout(call, setup_, batches, product, placement, to.is_sequential && is_local);
  });
  step.Require(!to.is_sequential || layout.IsDense(), "BSNGD and SBNGD allow no enSequentialWrite");
  const Work work = [=](const Service& service) {
    for (int64_t i = 0; i < layout.Count(); ++i)
      ProduceAll(service, layout.ProductAt(i), walk, layout.PlacementAt(i));
  };
  if (to.tensor.buffer != Buffer::UB) return step.RunAndWait(Claim::kFreesL0c, waiting, work);
  step.Require(waiting == Waiting::kNow, "IterateBatch<false> takes C only to GM");
  step.RunIntoUb(work, [&] {
    const int64_t last = layout.Count() - 1;
    const int64_t elems = layout.OffsetOfC(last) + layout.PlacementAt(last).Elems(product, {});
    CopyToUb(to.tensor, placement.output.tensor, 1, elems, elems, site);
  });
}

void Object::IterateBatches(const Batches& batches, bool is_sequential, Waiting waiting,
                            Site site) {
  const Step step(*this, "IterateNBatch", site);
  step.RequireEnabled(step.config.iterateMode & ITERATE_MODE_N_BATCH, "iterateMode");
  step.Require(step.config.isNBatch, "this needs the MatmulConfig's isNBatch");
  for (const MatrixType& matrix : {step.type.a, step.type.b, step.type.c})
    step.Require(matrix.layout != LayoutMode::NORMAL, "this does not take LayoutMode::NORMAL");
  step.RequireSupport(!is_sequential, "the simulator lacks enSequentialWrite here");
  step.Restart();
  if (batches.loops == 0) return;
  const Product product =
      step.Plan(NewPasses(uint64_t{batches.loops} * std::max(batches.a, batches.b)));
  const Walk walk(setup_);
  const Placement placement = step.PlaceInWorkspace(false);
  const BatchLayout layout = step.Checking(
      [&](Call& call) { return BatchLayout(call, setup_, batches, product, placement, false); });
  step.FreeWorkspace();
  first_reply_ = step.Run(Claim::kFreesL0c, batches.loops, [=](const Service& service) {
    for (int64_t i = 0; i < batches.loops * layout.Count(); ++i) {
      ProduceAll(service, layout.ProductAt(i), walk, layout.PlacementAt(i));
      if ((i + 1) % layout.Count() == 0) service.Reply();
    }
  });
  batches_ = batches;
  results_ = batches.loops;
  results_taken_ = 0;
  next_result_ = workspace_;
  const uint64_t last_reply = first_reply_ + batches.loops - 1;
  if (waiting == Waiting::kNow) AwaitReply("IterateNBatch", last_reply, site);
  if (waiting == Waiting::kLater) step.Owe(last_reply);
}

void Object::GetBatch(const TensorRef& to, Site site) {
  const Step step(*this, "GetBatchTensorC", site);
  const auto address = reinterpret_cast<uintptr_t>(NextResult("GetBatchTensorC", site));
  const int64_t elems = std::max(batches_.a, batches_.b) * step.Place({to}).Elems(step.Plan(0), {});
  step.RequireSupport(next_result_ - address == elems * BytesPerElement(to.dtype),
                      "the simulator copies a batch to UB only if it lies together in GM");
  CopyToUb(to, InGm(to.dtype, address), 1, elems, elems, site);
}

void Object::Await(const char* name, Site site) {
  if (owed_count_ == 0) {
    Call(name, site)
        .Fail(FindingKind::kDeadlock,
              "it waits for a result that nothing will announce. Make the call before "
              "it asynchronous, with waitIterateAll or waitIterateBatch set");
  }
  AwaitReply(name, owed_[0], site);
  std::copy(owed_ + 1, owed_ + owed_count_--, owed_);
}

void Object::End(Site site) {
  const Step step(*this, "Matmul::End", site);
  if (step.type.is_client && tiles_done_ > 0) step.Run(Claim::kFreesL0c, 0, nullptr);
  step.Restart();
}

}  // namespace ascend_sim::matmul
