// Mmad. A is Zz in L0A (Nz on dav-3510), B is Zn in L0B and C is Nz in L0C. A fractal of A or B is
// 16 lines (rows of A, columns of B) of 32 B along K; a fractal of C is 16 × 16.
#include <algorithm>
#include <cfloat>

#include "sim/api/unit_flags.h"
#include "sim/include/ascendc/cube.h"
#include "sim/math/convert.h"
#include "sim/math/fractal_product.h"

namespace ascend_sim {
namespace {

constexpr int64_t kMostExtent = 4095;
constexpr uint64_t kResultElems = kFractalRows * kFractalRows;
constexpr uint64_t kResultBytes = kResultElems * sizeof(float);
constexpr uint64_t kResultRowBytes = kFractalRows * sizeof(float);

// A or B: `bands` of 16 lines, each `steps` fractals deep.
struct Factor {
  Memory memory;
  uint64_t lines;  // m or n
  uint64_t band_bytes;
  uint64_t step_bytes;

  uint64_t Bands() const { return CeilDiv(lines, kFractalRows); }
  Memory Fractal(uint64_t band, uint64_t step) const {
    return memory + (band * band_bytes + step * step_bytes);
  }
};

class Product {
 public:
  Product(Call& call, DType dtype, uint64_t k)
      : call_(call), dtype_(dtype), c0_(BlockElems(dtype)), k_(k), steps_(CeilDiv(k, c0_)) {}

  uint64_t steps() const { return steps_; }

  void Accumulate(const Factor& a, const Factor& b, Memory c) {
    const bool is_integer = !IsFloat(dtype_);
    const uint64_t fractal_elems = kFractalRows * c0_;
    const float* a_values = Unpack(a, false, 1);
    const float* b_values = Unpack(b, true, 2);
    for (uint64_t column = 0; column < b.Bands(); ++column) {
      for (uint64_t row = 0; row < a.Bands(); ++row) {
        uint8_t* result = c.data + (column * a.Bands() + row) * kResultBytes;
        for (uint64_t step = 0; step < steps_; ++step) {
          const float* x = a_values + (row * steps_ + step) * fractal_elems;
          const float* y = b_values + (column * steps_ + step) * fractal_elems;
          if (is_integer) {
            AddIntegerProduct(x, y, reinterpret_cast<int32_t*>(result));
          } else {
            AddFractalProduct(x, y, reinterpret_cast<float*>(result), c0_);
          }
        }
        if (!is_integer && call_.core.registers.saturates)
          Saturate(reinterpret_cast<float*>(result));
      }
    }
    if (c.shadow) TrackShadow(a, b, c);
  }

 private:
  // Fractals of floats, band by band: A's as they are, B's transposed. Beyond K they are zero.
  const float* Unpack(const Factor& factor, bool transposes, int scratch) {
    const uint64_t elems = kFractalRows * c0_;
    auto* values = reinterpret_cast<float*>(
        call_.Scratch(scratch, factor.Bands() * steps_ * elems * sizeof(float)).data);
    const Registers& registers = call_.core.registers;
    for (uint64_t band = 0; band < factor.Bands(); ++band) {
      for (uint64_t step = 0; step < steps_; ++step) {
        float lines[2 * kFractalBytes];
        float* out = values + (band * steps_ + step) * elems;
        float* wide = transposes ? lines : out;
        const uint8_t* in = factor.Fractal(band, step).data;
        if (dtype_ == DType::kInt8) {
          std::copy_n(reinterpret_cast<const int8_t*>(in), elems, wide);
        } else if (dtype_ == DType::kInt4) {
          for (uint64_t i = 0; i < elems; ++i) wide[i] = int8_t(in[i / 2] << (i % 2 ? 0 : 4)) >> 4;
        } else {
          Widen(dtype_, in, wide, elems);
        }
        if (call_.instruction.cube.is_hf32)
          RoundToHf32(wide, elems, call_.Is3510() ? 10 : 11, registers.hf32_ties_to_zero);
        for (uint64_t k = k_ - step * c0_; k < c0_; ++k) {
          for (uint64_t line = 0; line < kFractalRows; ++line) wide[line * c0_ + k] = 0;
        }
        for (uint64_t k = 0; transposes && k < c0_; ++k) {
          for (uint64_t line = 0; line < kFractalRows; ++line)
            out[k * kFractalRows + line] = lines[line * c0_ + k];
        }
      }
    }
    return values;
  }

  void AddIntegerProduct(const float* a, const float* b, int32_t* c) const {
    for (uint64_t row = 0; row < kFractalRows; ++row) {
      float sums[kFractalRows] = {};  // exact: at most 64 products of bytes
      for (uint64_t k = 0; k < c0_; ++k) {
        for (uint64_t i = 0; i < kFractalRows; ++i)
          sums[i] += a[row * c0_ + k] * b[k * kFractalRows + i];
      }
      for (uint64_t i = 0; i < kFractalRows; ++i, ++c) {
        *c = std::clamp<int64_t>(*c + static_cast<int64_t>(sums[i]), INT32_MIN, INT32_MAX);
      }
    }
  }

  static void Saturate(float* values) {
    for (uint64_t i = 0; i < kResultElems; ++i)
      values[i] = values[i] != values[i] ? 0 : std::clamp(values[i], -FLT_MAX, FLT_MAX);
  }

  // One bit for each line of the band that is beyond m or n, or has an uninitialised element.
  uint16_t BadLines(const Factor& factor, uint64_t band) const {
    const uint64_t lines = std::min(kFractalRows, factor.lines - band * kFractalRows);
    uint16_t bad = 0xFFFF << lines;
    for (uint64_t step = 0; step < steps_; ++step) {
      const uint8_t* shadow = factor.Fractal(band, step).shadow;
      if (AllInitialized(shadow, kFractalBytes)) continue;
      const uint64_t bytes = CeilDiv(std::min(c0_, k_ - step * c0_) * kBlockBytes, c0_);
      for (uint64_t line = 0; line < lines; ++line)
        bad |= !AllInitialized(shadow + line * kBlockBytes, bytes) << line;
    }
    return bad;
  }

  void TrackShadow(const Factor& a, const Factor& b, Memory c) const {
    std::vector<uint16_t> bad_rows(a.Bands());
    for (uint64_t row = 0; row < a.Bands(); ++row) bad_rows[row] = BadLines(a, row);
    for (uint64_t column = 0; column < b.Bands(); ++column) {
      const uint16_t bad_columns = BadLines(b, column);
      for (uint64_t row = 0; row < a.Bands(); ++row) {
        auto* shadow =
            reinterpret_cast<uint32_t*>(c.shadow + (column * a.Bands() + row) * kResultBytes);
        for (uint64_t i = 0; (bad_columns || bad_rows[row]) && i < kResultElems; ++i) {
          if ((bad_rows[row] >> i / kFractalRows | bad_columns >> i % kFractalRows) & 1)
            shadow[i] = kNeverWritten;
        }
      }
    }
  }

  Call& call_;
  const DType dtype_;
  const uint64_t c0_, k_, steps_;
};

// With m = 1, A is a plain vector. This spreads it over the first lines of fractals.
Factor SpreadVector(Call& call, Memory vector, uint64_t steps) {
  const Memory fractals = call.Scratch(0, steps * kFractalBytes);
  FillJunk(fractals, steps * kFractalBytes);
  for (uint64_t step = 0; step < steps; ++step)
    CopyBytes(fractals + step * kFractalBytes, vector + step * kBlockBytes, kBlockBytes);
  return {fractals, 1, 0, kFractalBytes};
}

// Of each four weights along K a sparse B keeps two, and their indices: the first among the four's
// first three, the second among its last three. This spreads out the first or the second of each.
Factor SpreadSparse(Call& call, const Factor& packed, uint64_t address, uint64_t steps,
                    uint64_t which) {
  const uint64_t step_bytes = packed.step_bytes, packed_bytes = steps / 2 * step_bytes;
  const Memory dense = call.Scratch(3, 2 * packed_bytes);
  FillElements(dense, 0, 1, 2 * packed_bytes);
  for (uint64_t at = which; at < packed_bytes; at += 2) {
    const uint64_t index = call.core.sparse_indices[(address + at) / 4] >> at % 4 * 2 & 3;
    const uint64_t k = at % kBlockBytes / 2 * 4 + std::min<uint64_t>(index, 2) + which;
    const uint64_t line = at % step_bytes / kBlockBytes * kBlockBytes;
    CopyBytes(
        dense + ((at / step_bytes * 2 + k / kBlockBytes) * step_bytes + line + k % kBlockBytes),
        packed.memory + at, 1);
  }
  return {dense, packed.lines, packed.band_bytes, step_bytes};
}

void CheckArguments(Call& call, const TensorRef& c, const TensorRef& a, const TensorRef& b,
                    const MmadFields& params) {
  call.RequireDType(a.dtype, DTypes{DType::kInt8, DType::kHalf, DType::kBFloat16, DType::kFloat} |
                                 DTypes{DType::kInt4}.If(!call.Is3510()));
  const DType result = IsFloat(a.dtype) ? DType::kFloat : DType::kInt32;
  call.RequireSupport(b.dtype == a.dtype && c.dtype == result, "with fm of ", Name(a.dtype),
                      ", filter must be the same and dst ", Name(result));
  call.RequireBuffer({"dst", c}, {Buffer::L0C});
  call.RequireAlignment({"dst", c}, kResultBytes);
  call.RequirePlace({"fm", a}, {Buffer::L0A});
  call.RequirePlace({"filter", b}, {Buffer::L0B});
  call.RequireRange("m", params.m, 0, kMostExtent);
  call.RequireRange("n", params.n, 0, kMostExtent);
  call.RequireRange("k", params.k, 0, kMostExtent);
}

}  // namespace

void MultiplyMatrices(const TensorRef& c, const TensorRef& a, const TensorRef& b,
                      const TensorRef* bias, const MmadFields& params, MmadForm form, Site site) {
  const bool is_sparse = form == MmadForm::kSparse;
  Call call(is_sparse ? "MmadWithSparse" : "Mmad", site);
  if (!call.RunsOnCube(PIPE_M)) return;
  CheckArguments(call, c, a, b, params);
  if (params.m == 0 || params.n == 0 || params.k == 0) return;
  if (is_sparse) {
    call.Require(!call.core.sparse_indices.empty(), "LoadDataWithSparse must come first");
    call.RequireSupport(params.k % (2 * kBlockBytes) == 0, "k is ", params.k,
                        ", and the simulator takes only multiples of 64");
  }
  const bool starts_at_zero = params.cmatrixInitVal && !params.isBias;
  const bool starts_at_bias = !starts_at_zero && (bias || params.cmatrixSource);
  // Without a bias tensor, cmatrixSource means the bias table's start.
  const TensorRef bias_row = bias ? *bias : TensorRef{Buffer::BIAS, c.dtype};
  call.instruction.cube = {params.m, uint32_t(params.k >> is_sparse), params.n};
  call.instruction.cube.is_hf32 = a.dtype == DType::kFloat && call.core.registers.uses_hf32;

  Product product(call, a.dtype, params.k);
  const uint64_t steps = product.steps();
  const uint64_t rows = CeilDiv(params.m, kFractalRows), columns = CeilDiv(params.n, kFractalRows);
  const bool is_gemv = params.m == 1 && form == MmadForm::kPlain, is_nz = call.arch.l0a_is_nz;
  const uint64_t stored_steps =
      params.kDirectionAlign && a.dtype == DType::kFloat && !is_nz ? RoundUp(steps, 2) : steps;
  const uint64_t a_band_bytes = (is_nz ? 1 : stored_steps) * kFractalBytes;
  const uint64_t a_step_bytes = (is_nz ? rows : 1) * kFractalBytes;
  const Region a_region =
      is_gemv ? Region{0, steps * kBlockBytes}
              : Region{0, steps * kFractalBytes, {rows, stored_steps * kFractalBytes}};
  const Region c_region{c.address, rows * columns * kResultBytes};
  const Memory a_memory = call.Read({"fm", a}, a_region);
  const Memory b_memory =
      call.Read({"filter", b}, {0, (steps >> is_sparse) * columns * kFractalBytes});
  const Memory c_memory = call.Write({"dst", c}, {0, c_region.bytes});
  Memory bias_memory;
  if (starts_at_bias) {
    call.RequirePlace({"bias", bias_row}, {Buffer::BIAS});
    call.Require(bias_row.dtype == c.dtype, "bias must be ", Name(c.dtype), " like dst");
    bias_memory = call.Read({"bias", bias_row}, {0, columns * kResultRowBytes});
  }
  UseUnitFlags(call, true, params.unitFlag, c_region);
  if (!call.Issue(InstructionKind::kMmad, PIPE_M)) return;

  if (starts_at_zero) FillElements(c_memory, 0, 1, c_region.bytes);
  for (uint64_t line = 0; starts_at_bias && line < columns * rows * kFractalRows; ++line) {
    const uint64_t column = line / (rows * kFractalRows);
    CopyBytes(c_memory + line * kResultRowBytes, bias_memory + column * kResultRowBytes,
              kResultRowBytes);
  }
  const Factor left = is_gemv ? SpreadVector(call, a_memory, steps)
                              : Factor{a_memory, params.m, a_band_bytes, a_step_bytes};
  const Factor right{b_memory, params.n, kFractalBytes, columns * kFractalBytes};
  if (!is_sparse) return product.Accumulate(left, right, c_memory);
  for (const uint64_t which : {0, 1})
    product.Accumulate(left, SpreadSparse(call, right, b.address, steps, which), c_memory);
}

}  // namespace ascend_sim

namespace AscendC {

void SetHF32Mode(bool hf32Mode, ascend_sim::Site site) {
  ascend_sim::SetRegisters("SetHF32Mode", site).uses_hf32 = hf32Mode;
}

void SetHF32TransMode(bool hf32TransMode, ascend_sim::Site site) {
  ascend_sim::SetRegisters("SetHF32TransMode", site).hf32_ties_to_zero = hf32TransMode;
}

}  // namespace AscendC
