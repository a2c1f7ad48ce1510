#include "sim/matmul/plan.h"

#include "sim/matmul/moves.h"

namespace ascend_sim::matmul {
namespace {

using AscendC::CO2Layout;
using Formats = EnumSet<CubeFormat>;

constexpr int64_t kMostExtent = 4095;  // of an Mmad

bool IsMdl(const MatmulConfig& config) { return config.doMultiDataLoad || config.doSpecialMDL; }

void RequireFormat(Call& call, const char* matrix, const MatrixType& type, Formats allowed) {
  const bool has_columns = call.Is3510() && BufferAt(type.position) == Buffer::GM;
  call.RequireSupport(
      (allowed | Formats{CubeFormat::COLUMN_MAJOR}.If(has_columns)).Has(type.format),
      "Matmul does not take this CubeFormat for ", matrix, " on ", call.arch.name);
}

void RequireRoom(Call& call, const char* what, int64_t bytes, Buffer buffer) {
  const int64_t capacity = CapacityOf(buffer, call.arch);
  if (bytes <= capacity) return;
  call.Fail(FindingKind::kCapacity, "the tiling's ", what, " take ", bytes, " B, and ",
            Name(buffer), " has ", capacity);
}

Factor FactorOf(Call& call, const Setup& setup, bool is_a) {
  const Description& description = *setup.type;
  const TCubeTiling& t = setup.tiling;
  const MatrixType& type = is_a ? description.a : description.b;
  const Input& input = is_a ? setup.a : setup.b;
  const char* name = is_a ? "A" : "B";
  call.Require(input.kind != Input::kUnset, "SetTensor", name, " has not been called");

  Factor factor{};
  factor.tensor = input.tensor;
  factor.tensor.dtype = type.dtype;
  factor.has_k_rows = (input.is_transposed != (type.format == CubeFormat::COLUMN_MAJOR)) == is_a;
  factor.outer = is_a ? t.singleCoreM : t.singleCoreN;
  factor.base = is_a ? t.baseM : t.baseN;
  factor.depth = is_a ? t.depthA1 : t.depthB1;
  factor.callback = is_a ? description.copy_a : description.copy_b;
  factor.outer_step = factor.k_step = 1;
  const int64_t c0 = BlockElems(type.dtype);
  const bool outer_is_whole = !factor.has_k_rows || factor.base % c0 == 0;
  if (IsMdl(description.constants.cfg) && description.policy != Policy::kNBuffer33) {
    if (outer_is_whole) factor.outer_step = is_a ? t.stepM : t.stepN;
    factor.k_step = is_a ? t.stepKa : t.stepKb;
  }
  if (input.kind == Input::kScalar) {
    call.Require(factor.outer == 1, "a scalar stands for one row, and the shape gives ", name, " ",
                 factor.outer);
    factor.source = Factor::kConstant;
    factor.has_k_rows = false;
    factor.constant_bits = input.scalar_bits;
    return factor;
  }
  call.Require(t.baseK % KUnit(factor) == 0, "baseK is ", t.baseK, ", and this ", name,
               " needs a multiple of ", KUnit(factor));
  call.Require(type.format != CubeFormat::VECTOR || (factor.outer == 1 && !input.is_transposed),
               "CubeFormat::VECTOR needs an M of 1, and no transposition");

  // On the chip a matrix is the core's own part. dav-3510's MDL takes L1's shape from SetOrgShape.
  const bool is_in_l1 = input.tensor.buffer == Buffer::L1;
  const bool is_own = input.kind == Input::kStaged ||
                      (is_in_l1 && !(call.Is3510() && IsMdl(description.constants.cfg)));
  const int64_t all_outer = is_own ? factor.outer : is_a ? t.M : t.N;
  const int64_t all_k = is_own ? t.singleCoreK : is_a ? t.Ka : t.Kb;
  const int64_t rows = factor.has_k_rows ? all_k : all_outer;
  const int64_t columns = factor.has_k_rows ? all_outer : all_k;
  if (type.dtype == DType::kInt4) {
    call.RequireSupport(!is_a || !input.is_transposed, "an A of int4b_t cannot be transposed");
    call.Require(columns % 2 == 0 && (factor.has_k_rows ? factor.outer : t.singleCoreK) % 2 == 0,
                 "the rows of ", name, " must have an even number of int4b_t");
  }
  const bool is_nz = type.format == CubeFormat::NZ;
  factor.pitch = is_nz ? rows : columns;
  call.Require(factor.pitch > 0, "the whole shape of ", name, " is not known. Call SetOrgShape");
  if (is_nz) factor.pitch = RoundUp(rows, kFractalRows);
  factor.source = is_in_l1 ? Factor::kInL1 : is_nz ? Factor::kFractals : Factor::kRows;
  if (factor.callback && !is_in_l1) {
    call.RequireSupport(factor.outer_step * factor.k_step == 1,
                        "the simulator lacks callbacks that copy several base blocks at once");
    factor.source = Factor::kCallback;
  } else if (factor.source == Factor::kRows) {
    call.Require(
        factor.pitch <= UINT16_MAX || call.Is3510() || description.constants.cfg.intrinsicsCheck,
        "a row of ", name, " has ", factor.pitch,
        " elements. More than 65535 need the MatmulConfig's intrinsicsCheck");
    call.RequireSupport(!is_own || columns % c0 == 0 || rows == 1, "the vendor does not say how ",
                        name, " lies in UB when its rows are not multiples of 32 B");
  }
  call.RequireSupport(!is_in_l1 || is_nz, "the simulator takes a matrix in L1 only as NZ");
  call.RequireSupport(factor.source == Factor::kRows || outer_is_whole || factor.Tiles() == 1,
                      "the base blocks of ", name, " start inside its fractals");
  call.RequireSupport(!is_in_l1 || factor.pitch % OuterUnit(factor) == 0,
                      "the vendor does not say how L1 holds ", factor.pitch, " rows of bytes");
  return factor;
}

QuantMode_t QuantisationOf(Call& call, const Setup& setup) {
  const DType result = setup.type->c.dtype;
  const bool is_integer = !IsFloat(setup.type->a.dtype);
  const Input::Kind given = setup.quantisation.kind;
  if (result == DType::kInt32) return NoQuant;
  if (!is_integer && result != DType::kInt8) {
    call.RequireSupport(given == Input::kUnset, "the simulator lacks scales for a floating C");
    return result == DType::kHalf ? F322F16 : result == DType::kBFloat16 ? F322BF16 : NoQuant;
  }
  call.Require(given != Input::kUnset, "a C of ", Name(result), " from an A of ",
               Name(setup.type->a.dtype), " needs SetQuantScalar or SetQuantVector");
  const bool is_scalar = given == Input::kScalar;
  if (!is_integer) return is_scalar ? QF322B8_PRE : VQF322B8_PRE;
  if (result == DType::kHalf) return is_scalar ? DEQF16 : VDEQF16;
  return is_scalar ? REQ8 : VREQ8;
}

}  // namespace

void CheckTypes(Call& call, const Description& type) {
  using F = CubeFormat;
  call.RequireDType(type.a.dtype,
                    DTypes{DType::kInt8, DType::kHalf, DType::kBFloat16, DType::kFloat} |
                        DTypes{DType::kInt4}.If(!call.Is3510()));
  call.RequireSupport(type.b.dtype == type.a.dtype, "A is ", Name(type.a.dtype), " and B is ",
                      Name(type.b.dtype), ". They must be the same");
  const DTypes results = type.a.dtype == DType::kInt4 ? DTypes{DType::kInt32, DType::kHalf}
                         : type.a.dtype == DType::kInt8
                             ? DTypes{DType::kInt32, DType::kHalf, DType::kInt8}
                             : DTypes{DType::kFloat, DType::kHalf, DType::kBFloat16} |
                                   DTypes{DType::kInt8}.If(type.a.dtype != DType::kFloat);
  call.RequireSupport(results.Has(type.c.dtype), "an A of ", Name(type.a.dtype), " gives no C of ",
                      Name(type.c.dtype));
  RequireFormat(call, "A", type.a, {F::ND, F::NZ, F::VECTOR, F::SCALAR});
  RequireFormat(call, "B", type.b, {F::ND, F::NZ, F::SCALAR});
  RequireFormat(call, "C", type.c, {F::ND, F::NZ, F::ND_ALIGN});
  const MatmulConfig& config = type.constants.cfg;
  call.RequireSupport(!type.copy_out, "the simulator lacks the DataCopyOut callback");
  call.RequireSupport(!config.intraBlockPartSum, "the simulator lacks intraBlockPartSum");
  call.RequireSupport(!config.enableMixDualMaster || !type.is_client,
                      "the simulator lacks enableMixDualMaster in a mixed kernel");
  if (config.enableRelu) call.Require3510("enableRelu");
  if (config.isCO1Shared) call.RequireSupport(false, "the simulator lacks isCO1Shared");
  call.Require(!config.isPartialOutput || config.doMultiDataLoad, "isPartialOutput needs CFG_MDL");
  call.Require(
      !config.isEnableChannelSplit || (type.c.format == F::NZ && type.c.dtype == DType::kFloat),
      "isEnableChannelSplit needs a C of float in NZ");
  call.Require(type.policy != Policy::kNBuffer33 || (config.doMultiDataLoad && !type.is_client),
               "NBuffer33MatmulPolicy needs CFG_MDL and ASCENDC_CUBE_ONLY");
}

void CheckTiling(Call& call, const Description& type, const TCubeTiling& t) {
  call.RequireRange("baseM", t.baseM, 1, kMostExtent);
  call.RequireRange("baseN", t.baseN, 1, kMostExtent);
  call.RequireRange("baseK", t.baseK, 1, kMostExtent + 1);
  call.Require(t.baseM % kFractalRows == 0 && t.baseN % kFractalRows == 0, "baseM is ", t.baseM,
               " and baseN ", t.baseN, ". Both must be multiples of 16");
  const std::pair<const char*, int32_t> counts[] = {{"depthA1", t.depthA1}, {"depthB1", t.depthB1},
                                                    {"stepM", t.stepM},     {"stepN", t.stepN},
                                                    {"stepKa", t.stepKa},   {"stepKb", t.stepKb}};
  for (const auto& [name, value] : counts) call.RequireRange(name, value, 1, UINT16_MAX);
  call.RequireRange("iterateOrder", t.iterateOrder, 0, 1);
  call.RequireRange("isBias", t.isBias, 0, 1);

  const int64_t a_bytes = BytesOf(type.a.dtype, t.baseM * t.baseK);
  const int64_t b_bytes = BytesOf(type.a.dtype, t.baseN * t.baseK);
  const auto buffers = [](int32_t double_buffer) { return double_buffer == 2 ? 2 : 1; };
  RequireRoom(call, "baseM, baseK and dbL0A", a_bytes * buffers(t.dbL0A), Buffer::L0A);
  RequireRoom(call, "baseN, baseK and dbL0B", b_bytes * buffers(t.dbL0B), Buffer::L0B);
  RequireRoom(call, "baseM, baseN and dbL0C", int64_t{4} * t.baseM * t.baseN * buffers(t.dbL0C),
              Buffer::L0C);
  const auto depth = [](const MatrixType& matrix, int32_t blocks) {
    return BufferAt(matrix.position) == Buffer::L1 ? 0 : blocks;
  };
  RequireRoom(call, "depthA1 and depthB1 base blocks",
              a_bytes * depth(type.a, t.depthA1) + b_bytes * depth(type.b, t.depthB1), Buffer::L1);

  const MatmulConfig& config = type.constants.cfg;
  call.Require(!config.doBasicBlock ||
                   (config.basicM == uint32_t(t.baseM) && config.basicN == uint32_t(t.baseN) &&
                    config.basicK == uint32_t(t.baseK)),
               "GetBasicConfig's sizes must be the tiling's baseM, baseN and baseK, which are ",
               t.baseM, ", ", t.baseN, " and ", t.baseK);
  if (!IsMdl(config) || type.policy == Policy::kNBuffer33) return;
  call.Require(t.depthA1 >= int64_t{t.stepM} * t.stepKa && t.depthB1 >= int64_t{t.stepN} * t.stepKb,
               "depthA1 must hold stepM * stepKa base blocks, and depthB1 stepN * stepKb");
  const int64_t steps = t.singleCoreK / t.baseK;
  call.Require(config.doSpecialMDL ||
                   ((steps <= t.stepKa || t.stepM == 1) && (steps <= t.stepKb || t.stepN == 1)),
               "with CFG_MDL, stepM and stepN must be 1 unless stepKa and stepKb cover all of K");
}

Walk::Walk(const Setup& setup)
    : rows_(CeilDiv(setup.tiling.singleCoreM, setup.tiling.baseM)),
      columns_(CeilDiv(setup.tiling.singleCoreN, setup.tiling.baseN)),
      steps_(CeilDiv(setup.tiling.singleCoreK, setup.tiling.baseK)),
      parts_(setup.type->constants.cfg.isPartialOutput ? steps_ : 1),
      is_by_rows_(setup.tiling.iterateOrder == 1),
      group_(is_by_rows_ ? setup.tiling.stepM : setup.tiling.stepN),
      policy_(setup.type->policy) {}

Tile Walk::At(int64_t index) const {
  const int64_t part = index % parts_, place = index / parts_;
  const int64_t fast_count = is_by_rows_ ? columns_ : rows_;
  const int64_t first = place / (group_ * fast_count) * group_;
  const int64_t width = std::min(group_, (is_by_rows_ ? rows_ : columns_) - first);
  const int64_t within = place - first * fast_count;
  const int64_t slow = first + within % width, fast = within / width;
  return {is_by_rows_ ? slow : fast, is_by_rows_ ? fast : slow, part,
          parts_ > 1 ? part + 1 : steps_};
}

int64_t Walk::Next(int64_t index) const {
  for (; index < Size(); ++index) {
    const Tile tile = At(index);
    if (policy_ == Policy::kUpperTriangle && tile.row > tile.column) continue;
    if (policy_ != Policy::kLowerTriangle || tile.row >= tile.column) break;
  }
  return index;
}

bool Walk::IsDocumented() const { return group_ == 1 || rows_ == 1 || columns_ == 1; }

Product ProductOf(Call& call, const Setup& setup, const void* owner, uint64_t pass) {
  const TCubeTiling& t = setup.tiling;
  const MatmulConfig& config = setup.type->constants.cfg;
  call.RequireRange("singleCoreM", t.singleCoreM, 1, INT32_MAX);
  call.RequireRange("singleCoreN", t.singleCoreN, 1, INT32_MAX);
  call.RequireRange("singleCoreK", t.singleCoreK, 1, INT32_MAX);
  call.Require(
      !config.doBasicBlock || (t.singleCoreM % t.baseM == 0 && t.singleCoreN % t.baseN == 0),
      "GetBasicConfig allows no tail in M or N");
  std::optional<TensorRef> bias;
  if (setup.bias.kind != Input::kUnset && config.enableSetBias) {
    bias = setup.bias.tensor;
    call.Require(t.isBias, "there is a bias, and the tiling's isBias is 0. Call EnableBias(true)");
    call.Require(!config.isPartialOutput, "isPartialOutput allows no bias");
    const DTypes allowed =
        !IsFloat(setup.type->a.dtype)
            ? DTypes{DType::kInt32}
            : DTypes{DType::kFloat, DType::kHalf} | DTypes{DType::kBFloat16}.If(call.Is3510());
    call.RequireSupport(allowed.Has(bias->dtype), "an A of ", Name(setup.type->a.dtype),
                        " takes no bias of ", Name(bias->dtype), " on ", call.arch.name);
    RequireRoom(call, "baseN biases", 4 * std::min(t.baseN, t.singleCoreN), Buffer::BIAS);
  }
  const Input& scales = setup.quantisation;
  Product product{};
  product.a = FactorOf(call, setup, true);
  product.b = FactorOf(call, setup, false);
  product.k = t.singleCoreK;
  product.base_k = t.baseK;
  product.bias = bias;
  product.l0_slots = t.dbL0A == 2 && t.dbL0B == 2 ? 2 : 1;
  product.l0c_slots = t.dbL0C == 2 ? 2 : 1;
  product.has_scales = scales.tensor.buffer == Buffer::GM;
  product.loads_ahead = IsMdl(config);
  product.uses_unit_flag = config.enUnitFlag;
  product.user_tiling = setup.user_tiling;
  product.user_data = setup.user_data;
  product.owner = owner;
  product.pass = pass;
  product.site = call.instruction.site;
  return product;
}

Placement::Placement(Call& call, const Setup& setup, const Destination& to, bool is_local)
    : is_sequential_(to.is_sequential), aligns_rows_(setup.type->c.format == CubeFormat::ND_ALIGN) {
  const TCubeTiling& t = setup.tiling;
  const MatmulConfig& config = setup.type->constants.cfg;
  const CubeFormat format = setup.type->c.format;
  call.RequireRange("enAtomic", to.atomic, 0, 3);
  call.RequireSupport(!is_local || !to.atomic, "the simulator lacks enAtomic on the chip");
  const Input& scales = setup.quantisation;
  output.tensor = to.tensor;
  output.layout = format == CubeFormat::NZ             ? CO2Layout::NZ
                  : format == CubeFormat::COLUMN_MAJOR ? CO2Layout::COLUMN_MAJOR
                                                       : CO2Layout::ROW_MAJOR;
  output.atomic = to.atomic;
  output.quantisation = QuantisationOf(call, setup);
  output.scale = scales.scalar_bits;
  output.rectifies = config.enableRelu;
  output.splits_channels = config.isEnableChannelSplit;

  if (output.quantisation > F322BF16 && scales.kind != Input::kScalar)
    output.scales = scales.tensor;
  const bool is_own = is_local || is_sequential_;
  const int64_t m = is_own ? t.singleCoreM : t.M;
  const int64_t n = setup.c_columns && !is_sequential_ ? setup.c_columns
                    : is_own                           ? t.singleCoreN
                                                       : t.N;
  output.pitch = PitchFor(m, n);
  call.Require(output.pitch > 0, "the whole shape of C is not known. Call SetOrgShape");
  if (output.layout != CO2Layout::NZ) return;
  call.RequireSupport(m % kFractalRows == 0, "C has ", m,
                      " rows, and the vendor documents NZ only for multiples of 16");
  call.RequireSupport(output.StripColumns() < 32 || (t.baseN % 32 == 0 && t.singleCoreN % 32 == 0),
                      "the vendor documents bytes in NZ only for multiples of 32 columns");
}

int64_t Placement::PitchFor(int64_t m, int64_t n) const {
  if (output.layout != CO2Layout::ROW_MAJOR) return m;
  return aligns_rows_ ? RoundUp(n, kBlockBytes / BytesPerElement(output.tensor.dtype)) : n;
}

Output Placement::Of(const Product& product, const Tile& tile) const {
  if (!is_sequential_) return output.From(tile.row * product.a.base, tile.column * product.b.base);
  Output own = output;
  own.pitch = PitchFor(product.a.ExtentOf(tile.row), product.b.ExtentOf(tile.column));
  return own;
}

int64_t Placement::Elems(const Product& product, const Tile& tile) const {
  const int64_t m = is_sequential_ ? product.a.ExtentOf(tile.row) : product.a.outer;
  const int64_t n = is_sequential_ ? product.b.ExtentOf(tile.column) : product.b.outer;
  const int64_t pitch = is_sequential_ ? PitchFor(m, n) : output.pitch;
  if (output.layout == CO2Layout::ROW_MAJOR) return (m - 1) * pitch + PitchFor(m, n);
  return pitch * (output.layout != CO2Layout::NZ ? n : RoundUp(n, output.splits_channels ? 8 : 16));
}

}  // namespace ascend_sim::matmul
