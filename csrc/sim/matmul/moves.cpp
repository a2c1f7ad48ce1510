#include "sim/matmul/moves.h"

#include "sim/include/ascendc/data_copy.h"
#include "sim/include/ascendc/load_data.h"
#include "sim/include/ascendc/system.h"

namespace ascend_sim::matmul {
namespace {

constexpr int64_t kMostRepeats = 255;

bool Is3510() { return current_core->execution->settings().chip->arch.number == 3510; }
int64_t BlockElems(const TensorRef& tensor) { return ascend_sim::BlockElems(tensor.dtype); }
TensorRef AsBytes(TensorRef tensor) {
  if (tensor.dtype == DType::kInt4) tensor.dtype = DType::kInt8;
  return tensor;
}
bool TransposesBytes(const Factor& factor) {
  return factor.has_k_rows && BytesPerElement(factor.tensor.dtype) == 1;
}

void CopyRows(const TensorRef& to, const TensorRef& from, int64_t rows, int64_t columns,
              int64_t pitch, int64_t strip_rows, Site site) {
  if (from.dtype == DType::kInt4)
    return CopyRows(AsBytes(to), AsBytes(from), rows, columns / 2, pitch / 2, strip_rows, site);
  const int64_t at_once = pitch > UINT16_MAX && !Is3510() ? 1 : rows;
  for (int64_t row = 0; row < rows; row += at_once) {
    CopyToNz(Advanced(to, row * BlockElems(to)), Advanced(from, row * pitch),
             AscendC::Dn2NzParams(1, at_once, columns, 0, at_once == 1 ? columns : pitch,
                                  strip_rows, 1, 0),
             false, false, site);
  }
}

void CopyStrips(const TensorRef& to, const TensorRef& from, int64_t rows, int64_t strips,
                int64_t pitch, int64_t strip_rows, Site site) {
  const int64_t gap = pitch - rows, c0 = BlockElems(to);
  const int64_t at_once = gap < 0 || gap > UINT16_MAX ? 1 : strips;
  for (int64_t strip = 0; strip < strips; strip += at_once) {
    CopyBlocks(
        AsBytes(Advanced(to, strip * strip_rows * c0)), AsBytes(Advanced(from, strip * pitch * c0)),
        AscendC::DataCopyParams(at_once, rows, at_once == 1 ? 0 : gap, strip_rows - rows), site);
  }
}

// From here on, `from` is the window's first element in L1, and `outer` and `k` are padded.
struct Load {
  TensorRef to, from;
  int64_t strip_rows, outer, k;
  bool transposes;
  Site site;

  void On3510() const {
    const int64_t rows = transposes ? k : outer, columns = transposes ? outer : k;
    const int64_t c0 = BlockElems(from), bands = outer / kFractalRows;
    // Each piece is a whole number of squares, of any type.
    constexpr int64_t kPiece = kMostRepeats / 2 * 2;
    for (int64_t row = 0; row < rows; row += kPiece * kFractalRows) {
      for (int64_t column = 0; column < columns; column += kPiece * c0) {
        const int64_t offset = transposes ? row * outer + column * c0 : column * outer + row * c0;
        LoadTile(Advanced(to, offset), from,
                 AscendC::LoadData2DParamsV2(row / kFractalRows, column / c0,
                                             std::min<int64_t>(kPiece, (rows - row) / kFractalRows),
                                             std::min(kPiece, (columns - column) / c0),
                                             strip_rows / kFractalRows, bands, transposes, 0),
                 site);
      }
    }
  }

  // To Load3D the strips are an image of one row, under a 1 x 1 filter.
  void AsImage() const {
    Load3dParams params;
    params.l1H = 1;
    params.l1W = strip_rows;
    params.mExtension = transposes ? k : outer;
    params.channelSize = params.kExtension = transposes ? outer : k;
    params.enTranspose = transposes;
    Load3d(to, from, params, true, false, site);
  }

  // A strip of B is a step of the sum, and lies in L1 as it does in L0B.
  void AsStrips() const {
    const int64_t c0 = BlockElems(from), bands = outer / kFractalRows, steps = k / c0;
    const int64_t at_once = outer == strip_rows && bands * steps <= kMostRepeats ? steps : 1;
    for (int64_t step = 0; step < steps; step += at_once) {
      Load2d(Advanced(to, step * outer * c0), Advanced(from, step * strip_rows * c0),
             AscendC::LoadData2DParams(0, at_once * bands, 1, 0, 0, false, 0), site);
    }
  }

  void AsSquares() const {
    const int64_t side = BlockElems(from), steps = k / side;
    const bool is_a = to.buffer == Buffer::L0A;
    const int64_t step_fractals = is_a ? 1 : outer / kFractalRows, band_fractals = is_a ? steps : 1;
    for (int64_t first = 0; first < outer; first += side) {
      LoadSquares(
          Advanced(to, first * band_fractals * side), Advanced(from, first * strip_rows),
          AscendC::LoadData2dTransposeParams(0, steps, 1, step_fractals - 1, band_fractals - 1),
          site);
    }
  }
};

}  // namespace

int64_t OuterUnit(const Factor& factor) {
  return TransposesBytes(factor) ? BlockElems(factor.tensor) : kFractalRows;
}

int64_t KUnit(const Factor& factor) {
  return factor.has_k_rows ? OuterUnit(factor) : BlockElems(factor.tensor);
}

uint64_t PaddedBytes(const Factor& factor, int64_t outer, int64_t k) {
  return BytesOf(factor.tensor.dtype,
                 RoundUp(outer, OuterUnit(factor)) * RoundUp(k, KUnit(factor)));
}

Panel CopyToL1(const TensorRef& to, const Product& product, const Factor& factor, Window window) {
  const auto [first_outer, outer, first_k, k] = window;
  const bool has_k_rows = factor.has_k_rows;
  const int64_t row = has_k_rows ? first_k : first_outer, rows = has_k_rows ? k : outer;
  const int64_t column = has_k_rows ? first_outer : first_k, columns = has_k_rows ? outer : k;
  const int64_t strip_rows = RoundUp(rows, OuterUnit(factor)), c0 = BlockElems(to);
  const Site site = product.site;
  if (factor.source == Factor::kRows) {
    CopyRows(to, Advanced(factor.tensor, row * factor.pitch + column), rows, columns, factor.pitch,
             strip_rows, site);
  } else if (factor.source == Factor::kFractals) {
    CopyStrips(to, Advanced(factor.tensor, column * factor.pitch + row * c0), rows,
               CeilDiv(columns, c0), factor.pitch, strip_rows, site);
  } else if (factor.source == Factor::kConstant) {
    const uint16_t blocks = PaddedBytes(factor, outer, k) / kBlockBytes;
    FillBuffer("InitConstValue", to, {1, blocks, 0, factor.constant_bits}, site);
  } else {
    const auto block = TensorAccess::Make<AscendC::LocalTensor<int8_t>>(
        AscendC::TPosition::A1, to.address, PaddedBytes(factor, factor.base, product.base_k));
    const auto* gm = reinterpret_cast<const void*>(factor.tensor.address);
    const int tile = first_outer / factor.base, step = first_k / product.base_k;
    const bool is_a = &factor == &product.a;
    factor.callback(block, gm, is_a ? tile : step, is_a ? step : tile, is_a ? outer : k,
                    is_a ? k : outer, product.user_tiling, product.user_data);
  }
  return {to, strip_rows, first_outer, first_k};
}

void CopyRowToL1(TensorRef to, TensorRef from, int64_t count, Site site) {
  if (BytesPerElement(from.dtype) == 8) to.dtype = from.dtype = DType::kUInt32, count *= 2;
  CopyRows(to, from, 1, count, count, 1, site);
}

void LoadToL0(const TensorRef& to, const Factor& factor, const Panel& panel, Window window,
              Site site) {
  const int64_t outer = window.first_outer - panel.first_outer, k = window.first_k - panel.first_k;
  const int64_t row = factor.has_k_rows ? k : outer, column = factor.has_k_rows ? outer : k;
  const Load load{to,
                  Advanced(panel.tensor, column * panel.strip_rows + row * BlockElems(to)),
                  panel.strip_rows,
                  static_cast<int64_t>(RoundUp(window.outer, OuterUnit(factor))),
                  static_cast<int64_t>(RoundUp(window.k, KUnit(factor))),
                  factor.has_k_rows,
                  site};
  if (Is3510()) return load.On3510();
  if (TransposesBytes(factor)) return load.AsSquares();
  if (!factor.has_k_rows && to.buffer == Buffer::L0B) return load.AsStrips();
  load.AsImage();
}

void LoadBias(const TensorRef& to, const TensorRef& from, int64_t count, Site site) {
  const uint64_t pairs = CeilDiv(count * BytesPerElement(from.dtype), 2 * kBlockBytes);
  CopyBlocks(to, from, AscendC::DataCopyParams(1, Is3510() ? 2 * pairs : pairs, 0, 0), site);
}

void StoreTile(const Output& output, const TensorRef& sums, int64_t m, int64_t n,
               int64_t strip_rows, const TensorRef* scales, uint8_t unit_flag, Site site) {
  FixpipeCall params{{}, output.layout, {1, 0, 0, 1}, Is3510()};
  params.mSize = m;
  params.nSize = n;
  params.srcStride = strip_rows;
  params.dstStride = output.pitch;
  if (output.layout == AscendC::CO2Layout::NZ) {
    params.nSize = RoundUp(n, output.splits_channels ? output.StripColumns() : kFractalRows);
    params.dstStride =
        output.pitch * output.StripColumns() / (Is3510() ? 1 : BlockElems(output.tensor));
  }
  params.reluEn = output.rectifies;
  params.quantPre = output.quantisation;
  params.deqScalar = output.scale;
  params.scales = scales;
  params.unitFlag = unit_flag;
  params.isChannelSplit = output.splits_channels;
  constexpr VectorOp kAtomics[] = {VectorOp::kAdd, VectorOp::kMax, VectorOp::kMin};
  if (output.atomic) SetAtomic("enAtomic", &kAtomics[output.atomic - 1], output.tensor.dtype, site);
  CopyOutProduct(output.tensor, sums, params, site);
  if (output.atomic) AscendC::DisableDmaAtomic(site);
}

}  // namespace ascend_sim::matmul
