// Load3D: a window of the im2col matrix of a feature map in L1. Its rows (M) are output pixels,
// and its columns (K) are ordered (c1, filter row, filter column, c0).
#include "sim/core/call.h"
#include "sim/include/ascendc/load_data.h"

namespace ascend_sim {
namespace {

constexpr int64_t kMostPixels = 32767;
constexpr int64_t kMostStride = 63;
constexpr int32_t kPadding = -1;

FeatureMap MakeFeatureMap(Call& call, uint16_t height, uint16_t width, const uint8_t* pads,
                          int64_t least) {
  call.RequireRange("l1H", height, least, kMostPixels);
  call.RequireRange("l1W", width, least, kMostPixels);
  return {height, width, pads[0], pads[1], pads[2], pads[3]};
}

class Im2Col {
 public:
  Im2Col(Call& call, const Load3dParams& params, const FeatureMap& map, uint64_t elem_bytes)
      : params_(params),
        map_(map),
        c0_(kBlockBytes / elem_bytes),
        group_(std::min<uint64_t>(params.channelSize, c0_)),
        cell_bytes_(group_ * elem_bytes),
        filter_w_(params.filterW + 256 * params.filterSizeW),
        filter_h_(params.filterH + 256 * params.filterSizeH) {
    CheckChannels(call);
    call.RequireSupport(
        params.strideW && params.strideH && params.dilationFilterW && params.dilationFilterH,
        "the vendor does not say what a stride or dilation of 0 does");
    const int64_t spare_w = int64_t{map.width} + map.pad_left + map.pad_right -
                            (filter_w_ - 1) * params.dilationFilterW - 1;
    const int64_t spare_h = int64_t{map.height} + map.pad_top + map.pad_bottom -
                            (filter_h_ - 1) * params.dilationFilterH - 1;
    call.Require(spare_w >= 0 && spare_h >= 0, "the filter is larger than the padded feature map");
    out_w_ = spare_w / params.strideW + 1;
    const uint64_t all_rows = out_w_ * (spare_h / params.strideH + 1);
    const uint64_t all_columns = filter_h_ * filter_w_ * uint64_t{params.channelSize};
    call.Require(params.kStartPt % c0_ == 0, "kStartPt is ", params.kStartPt,
                 ", not a multiple of ", c0_);
    rows_ = CheckExtent(call, "m", params.mStartPt, params.mExtension, all_rows, kFractalRows,
                        elem_bytes < 4);
    cells_ = CeilDiv(
        CheckExtent(call, "k", params.kStartPt, params.kExtension, all_columns, c0_, true), group_);
    call.instruction.cube.m = params.mExtension;
    call.instruction.cube.k = params.kExtension;
    call.instruction.cube.output_width = out_w_;
    call.instruction.cube.stride_w = params.strideW;
  }

  // In fractals.
  uint64_t Height() const { return CeilDiv(params_.mExtension, kFractalRows); }
  uint64_t Width() const { return CeilDiv(params_.kExtension, c0_); }

  // Works out which cell of L1 each row of each column of cells comes from, and names those.
  Memory Read(Call& call, TensorRef src) {
    // Addresses at the boundary start again from 0.
    const uint64_t wrap_cells = call.core.registers.load_boundary / cell_bytes_;
    const uint64_t first_cell = wrap_cells ? src.address / cell_bytes_ : 0;
    if (wrap_cells) {
      call.Require(first_cell < wrap_cells, "src starts beyond SetLoadDataBoundary's value");
      src = {src.buffer, src.dtype};
    }
    sources_.resize(cells_ * rows_);
    uint64_t least = kNoEnd, most = 0;
    for (uint64_t cell = 0; cell < cells_; ++cell) {
      const uint64_t k = params_.kStartPt / group_ + cell;
      const uint64_t plane = k / (filter_h_ * filter_w_) * map_.height * map_.width;
      const int64_t dy =
          int64_t(k / filter_w_ % filter_h_) * params_.dilationFilterH - map_.pad_top;
      const int64_t dx = int64_t(k % filter_w_) * params_.dilationFilterW - map_.pad_left;
      uint64_t out_y = params_.mStartPt / out_w_, out_x = params_.mStartPt % out_w_;
      for (uint64_t row = 0; row < rows_; ++row) {
        const uint64_t y = out_y * params_.strideH + dy, x = out_x * params_.strideW + dx;
        const bool is_inside = y < map_.height && x < map_.width;
        uint64_t source = first_cell + plane + y * map_.width + x;
        if (wrap_cells) source %= wrap_cells;
        sources_[cell * rows_ + row] = is_inside ? source : kPadding;
        if (is_inside) least = std::min(least, source), most = std::max(most, source);
        if (++out_x == out_w_) out_x = 0, ++out_y;
      }
    }
    if (least == kNoEnd) return {};
    const Memory memory =
        call.Read({"src", src}, {least * cell_bytes_, (most - least + 1) * cell_bytes_});
    if (!call.settings.check) return memory;
    CellSet cells(most - least + 1);
    for (const int32_t source : sources_) {
      if (source != kPadding) cells.Add(source - least);
    }
    call.KeepCells(cells, src.address + least * cell_bytes_, cell_bytes_);
    return memory;
  }

  // Writes the window as fractals, whose pitches down and across are given. What lies beyond its
  // edges is unspecified.
  void Expand(Memory to, Memory from, Memory padding, uint64_t band_bytes,
              uint64_t step_bytes) const {
    const bool is_ragged = rows_ < Height() * kFractalRows || cells_ * group_ < Width() * c0_;
    for (uint64_t i = 0; is_ragged && i < Height() * Width(); ++i)
      FillJunk(to + (i / Width() * band_bytes + i % Width() * step_bytes), kFractalBytes);
    for (uint8_t* Memory::* plane : {&Memory::data, &Memory::shadow}) {
      for (uint64_t cell = 0; to.*plane && cell < cells_; ++cell) {
        const uint64_t byte = cell * cell_bytes_;
        uint8_t* column = to.*plane + byte / kBlockBytes * step_bytes + byte % kBlockBytes;
        for (uint64_t row = 0; row < rows_; ++row) {
          const int32_t source = sources_[cell * rows_ + row];
          const uint8_t* in =
              source == kPadding ? padding.*plane : from.*plane + source * cell_bytes_;
          uint8_t* out =
              column + row / kFractalRows * band_bytes + row % kFractalRows * kBlockBytes;
          cell_bytes_ == kBlockBytes ? std::memcpy(out, in, kBlockBytes)
                                     : std::memcpy(out, in, cell_bytes_);
        }
      }
    }
  }

 private:
  void CheckChannels(Call& call) const {
    const uint64_t channels = params_.channelSize, rest = channels % c0_;
    call.Require(rest == 0 || rest == 4 || rest == 8 || rest == 16, "channelSize is ", channels,
                 ". Beyond a multiple of ", c0_, " it may have only 4, 8 or 16 channels");
    call.RequireSupport(rest == 0 || channels <= c0_, "channelSize is ", channels,
                        ", and the vendor does not say how L1 holds the last ", rest);
  }

  // Returns how much of the extension lies inside the matrix.
  static uint64_t CheckExtent(Call& call, const char* axis, uint64_t start, uint64_t extension,
                              uint64_t total, uint64_t fractal, bool needs_whole_fractals) {
    call.Require(start < total && extension <= RoundUp(total - start, fractal), axis, "StartPt ",
                 start, " and ", axis, "Extension ", extension,
                 " pass the end of the im2col matrix, at ", total);
    const bool is_last = start + RoundUp(extension, fractal) >= total;
    call.Require(!needs_whole_fractals || is_last || extension % fractal == 0, axis,
                 "Extension is ", extension, ". It must be a multiple of ", fractal,
                 " unless it reaches the last fractal");
    return std::min(extension, total - start);
  }

  const Load3dParams& params_;
  const FeatureMap map_;
  const uint64_t c0_;
  const uint64_t group_;  // the channels that lie together in L1: a cell
  const uint64_t cell_bytes_;
  const int64_t filter_w_, filter_h_;
  uint64_t out_w_, rows_, cells_;
  std::vector<int32_t> sources_;
};

// Moves element (row, column) of a Zz matrix to (column, row) of fractals with the given pitches.
template <typename T>
void TransposeWindow(uint8_t* to, const uint8_t* from, uint64_t height, uint64_t width,
                     uint64_t row_pitch, uint64_t column_pitch) {
  constexpr uint64_t kC0 = kBlockBytes / sizeof(T);
  for (uint64_t row = 0; row < height * kFractalRows; ++row) {
    for (uint64_t column = 0; column < width * kC0; ++column) {
      const uint64_t in = (row / kFractalRows * width + column / kC0) * kFractalBytes +
                          row % kFractalRows * kBlockBytes + column % kC0 * sizeof(T);
      const uint64_t out =
          (row / kC0 * row_pitch + column / kFractalRows * column_pitch) * kFractalBytes +
          column % kFractalRows * kBlockBytes + row % kC0 * sizeof(T);
      std::memcpy(to + out, from + in, sizeof(T));
    }
  }
}

// On dav-3510: how many fractals apart the result's columns of fractals lie.
uint64_t ColumnStride(Call& call, const Load3dParams& params, uint64_t elem_bytes,
                      bool is_strided) {
  call.Require(params.mStartPt % kFractalRows == 0 && params.mExtension % kFractalRows == 0,
               "mStartPt is ", params.mStartPt, " and mExtension ", params.mExtension, ". On ",
               call.arch.name, " both must be multiples of 16");
  call.Require(params.kExtension * elem_bytes % kBlockBytes == 0, "kExtension is ",
               params.kExtension, ". On ", call.arch.name, " it must be a multiple of 32 B");
  Registers& registers = call.core.registers;
  call.RequireSupport(elem_bytes != 4 || registers.load_padding <= UINT16_MAX,
                      "the vendor's headers for ", call.arch.name,
                      " keep only 16 bits of a 4-byte padValue");
  if (!is_strided) {
    call.Require(registers.has_load_repeat, "on ", call.arch.name,
                 " this does nothing until SetLoadDataRepeat({0, 1, 0}) has been called");
    registers.load_stride =
        CeilDiv(params.enTranspose ? params.kExtension : params.mExtension, kFractalRows);
  }
  call.Require(registers.load_stride.has_value(), "SetLoadDataRepeatWithStride must come first");
  return *registers.load_stride;
}

void CheckRepeat(Call& call, const AscendC::LoadDataRepeatParam& params) {
  call.RequireRange("repeatMode", params.repeatMode, 0, 1);
  call.RequireSupport(params.repeatTime == 1, "the simulator takes only repeatTime 1");
}

}  // namespace

void Load3d(const TensorRef& dst, const TensorRef& src, Load3dParams params, bool sets_feature_map,
            bool is_strided, Site site) {
  Call call(is_strided ? "LoadDataWithStride" : "LoadData", site);
  if (!call.RunsOnCube(PIPE_MTE1)) return;
  if (is_strided) call.Require3510("LoadDataWithStride");
  call.RequirePlace({"src", src}, {Buffer::L1});
  call.RequirePlace({"dst", dst}, {Buffer::L0A, Buffer::L0B});
  const bool transposes = params.enTranspose || dst.buffer == Buffer::L0B;
  const bool is_int4 = src.dtype == DType::kInt4 && !transposes && !call.Is3510();
  if (is_int4) {
    // Its pairs move as bytes.
    call.Require((params.channelSize | params.kExtension | params.kStartPt) % 2 == 0,
                 "channelSize, kExtension and kStartPt must be even for int4b_t");
    params.channelSize /= 2, params.kExtension /= 2, params.kStartPt /= 2;
  }
  constexpr DTypes kWider = {DType::kHalf, DType::kBFloat16, DType::kInt32, DType::kUInt32,
                             DType::kFloat};
  call.RequireDType(src.dtype, kWider | kByteTypes.If(!transposes || call.Is3510()) |
                                   DTypes{DType::kInt4}.If(is_int4));
  call.Require(!params.enSmallK, "enSmallK must be false");
  call.RequireSupport(!params.fMatrixCtrl,
                      "fMatrixCtrl is true, which the vendor's page rules out");
  call.RequireRange("mStartPt", params.mStartPt, 0, kMostPixels);
  call.RequireRange("strideW", params.strideW, 0, kMostStride);
  call.RequireRange("strideH", params.strideH, 0, kMostStride);
  std::optional<FeatureMap>& map = call.core.registers.feature_map;
  if (sets_feature_map) map = MakeFeatureMap(call, params.l1H, params.l1W, params.padList, 0);
  call.Require(map.has_value(), "isSetFMatrix is false, and SetFmatrix has not been called");
  if (!map->height || !map->width || !params.channelSize || !params.kExtension ||
      !params.mExtension || !(params.filterW || params.filterSizeW) ||
      !(params.filterH || params.filterSizeH)) {
    return;
  }

  const uint64_t elem_bytes = BytesPerElement(src.dtype), c0 = kBlockBytes / elem_bytes;
  Im2Col im2col(call, params, *map, elem_bytes);
  const uint64_t height = im2col.Height(), width = im2col.Width();
  // Transposed, the window's rows lie along the 32 B side of a fractal.
  const uint64_t bands = transposes ? CeilDiv(width * c0, kFractalRows) : height;
  const uint64_t steps = transposes ? CeilDiv(height * kFractalRows, c0) : width;
  const bool is_zz = dst.buffer == Buffer::L0A && !call.arch.l0a_is_nz;
  const uint64_t band_stride = is_zz ? steps : 1;
  const uint64_t step_stride = call.Is3510() ? ColumnStride(call, params, elem_bytes, is_strided)
                               : is_zz       ? 1
                                             : bands;
  const Region written =
      is_zz || step_stride == bands
          ? Region{0, bands * steps * kFractalBytes}
          : Region{0, bands * kFractalBytes, {steps, step_stride * kFractalBytes}};
  call.Require(!written.OverlapsItself(), "dstStride is ", step_stride,
               ", and each column of the result has ", bands, " fractals");
  const Memory to = call.Write({"dst", dst}, written);
  const Memory from = im2col.Read(call, src);
  if (!call.Issue(InstructionKind::kLoad3d, PIPE_MTE1)) return;

  const Memory padding = call.Scratch(0, kBlockBytes);
  FillElements(padding, call.core.registers.load_padding, elem_bytes, kBlockBytes);
  if (!transposes) {
    return im2col.Expand(to, from, padding, band_stride * kFractalBytes,
                         step_stride * kFractalBytes);
  }
  const Memory window = call.Scratch(1, height * width * kFractalBytes);
  im2col.Expand(window, from, padding, width * kFractalBytes, kFractalBytes);
  written.ForEachSpan([&](Span span) { FillJunk(to + span.begin, span.end - span.begin); });
  const auto transpose = elem_bytes == 1   ? TransposeWindow<uint8_t>
                         : elem_bytes == 2 ? TransposeWindow<uint16_t>
                                           : TransposeWindow<uint32_t>;
  MoveWithShadow(to, window, [&](uint8_t* a, const uint8_t* b) {
    transpose(a, b, height, width, step_stride, band_stride);
  });
}

void Load3d(const TensorRef& dst, const TensorRef& src,
            const AscendC::LoadData3DParamsV2Pro& packed, Site site) {
  const auto window = [&](int field) { return uint16_t(packed.extConfig >> 16 * field); };
  const auto filter = [&](int field) { return uint8_t(packed.filterConfig >> 8 * field); };
  // clang-format off
  const Load3dParams params{{}, 0, 0, packed.channelSize, window(0), window(1), window(2), window(3),
                            filter(0), filter(1), filter(2), filter(3), filter(4), filter(5),
                            packed.enTranspose, packed.enSmallK, packed.filterSizeW,
                            packed.filterSizeH, packed.fMatrixCtrl};
  // clang-format on
  // Nothing here gives dav-3510 the result's stride, so a register must.
  const bool is_strided = Call("LoadData", site).Is3510();
  Load3d(dst, src, params, false, is_strided, site);
}

void SetLoadPadding(uint64_t bits, Site site) {
  SetRegisters("SetLoadDataPaddingValue", site).load_padding = bits;
}

}  // namespace ascend_sim

void AscendC::SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[4],
                         const FmatrixMode& fmatrixMode, ascend_sim::Site site) {
  ascend_sim::Call call("SetFmatrix", site);
  call.RequireSupport(
      fmatrixMode == FmatrixMode::FMATRIX_LEFT,
      "the vendor's page rules out FMATRIX_RIGHT. FMATRIX_LEFT serves both matrices");
  call.core.registers.feature_map = ascend_sim::MakeFeatureMap(call, l1H, l1W, padList, 1);
  call.Issue(ascend_sim::InstructionKind::kSetRegister, PIPE_S);
}

void AscendC::SetLoadDataRepeat(const LoadDataRepeatParam& params, ascend_sim::Site site) {
  ascend_sim::Call call("SetLoadDataRepeat", site);
  ascend_sim::CheckRepeat(call, params);
  call.core.registers.has_load_repeat = true;
  call.Issue(ascend_sim::InstructionKind::kSetRegister, PIPE_S);
}

void AscendC::SetLoadDataRepeatWithStride(const LoadDataRepeatParamWithStride& params,
                                          ascend_sim::Site site) {
  ascend_sim::Call call("SetLoadDataRepeatWithStride", site);
  call.Require3510("SetLoadDataRepeatWithStride");
  ascend_sim::CheckRepeat(call, params);
  call.core.registers.load_stride = params.dstStride;
  call.Issue(ascend_sim::InstructionKind::kSetRegister, PIPE_S);
}

void AscendC::SetLoadDataBoundary(uint32_t boundaryValue, ascend_sim::Site site) {
  ascend_sim::Call call("SetLoadDataBoundary", site);
  call.RequireSupport(!call.Is3510(), call.arch.name, " has no such boundary");
  if (boundaryValue != 0)
    call.RequireRange("boundaryValue", boundaryValue, 1024, call.arch.l1_bytes);
  call.RequireSupport(boundaryValue % ascend_sim::kBlockBytes == 0,
                      "the boundary is inside a block");
  call.core.registers.load_boundary = boundaryValue;
  call.Issue(ascend_sim::InstructionKind::kSetRegister, PIPE_S);
}
