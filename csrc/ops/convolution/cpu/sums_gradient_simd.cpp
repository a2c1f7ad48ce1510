// grad -> channels-last float32, times the activation's slopes -> spread over the pool's windows.
#include "cpu/threads.h"
#include "ops/convolution/cpu/backward.h"
#include "ops/convolution/cpu/gates.h"
#include "ops/convolution/cpu/pack.h"
#include "ops/convolution/cpu/pool.h"
#include "ops/convolution/cpu/terms.h"

namespace ascend_ops::cpu::ASCEND_OPS_ISA {
namespace {

// Rows are dealt out in bands that stay in L2.
constexpr int64_t kBandFloats = 48 << 10;
constexpr double kRoutedPerWorker = 1 << 14;

ASCEND_OPS_INLINE Floats ThroughCurve(Activation activation, Floats grad, Floats z) {
  if (activation == Activation::kHardswish) {
    return z <= -3.0f  ? Floats{}
           : z >= 3.0f ? grad
                       : grad * MulAdd(z, Splat(1.0f / 3), Splat(0.5f));
  }
  if (activation == Activation::kGelu) {
    constexpr float kDensityAtZero = 0.39894228f;
    return grad * MulAdd(z * kDensityAtZero, ExpOfNegative(-0.5f * z * z, Floats{}), NormalCdf(z));
  }
  const Floats decay = ExpOfNegative(-Magnitude(z), Floats{});
  const Floats larger = 1.0f / (1.0f + decay), smaller = decay * larger;
  if (activation == Activation::kSigmoid) return grad * (larger * smaller);
  return grad *
         (z < 0.0f ? smaller * MulAdd(z, larger, Splat(1)) : larger * MulAdd(z, smaller, Splat(1)));
}

// Reads the codes of some filters of an output. Without any, every place is 0.
class CodeReader {
 public:
  explicit CodeReader(const std::optional<TensorView>& choices) {
    if (!choices) return;
    data_ = choices->address.Resolve();
    is_wide_ = choices->elem_bytes > 1;
    std::copy_n(choices->strides.begin(), 4, strides_);
  }

  int64_t Offset(int64_t image, int64_t row, int64_t column) const {
    return image * strides_[0] + row * strides_[1] + column * strides_[2];
  }

  ASCEND_OPS_INLINE Words Read(int64_t offset, int64_t filter, int64_t count) const {
    if (data_ && !is_wide_ && strides_[3] == 1 && count == kLanes) {
      return WidenBytes(LoadBits<Bytes>(data_ + offset + filter));
    }
    return ReadSingly(offset + filter * strides_[3], count);
  }

 private:
  Words ReadSingly(int64_t at, int64_t count) const {
    Words codes{};
    for (int64_t lane = 0; data_ && lane < count; ++lane, at += strides_[3]) {
      codes[lane] = is_wide_ ? LoadBits<uint32_t>(data_ + 4 * at) : data_[at];
    }
    return codes;
  }

  const uint8_t* data_ = nullptr;
  bool is_wide_ = false;
  int64_t strides_[4] = {};
};

// Each filter's sum over some rows, in chains short enough for any data.
void SumRows(const float* from, const Strides& strides, int64_t rows, int64_t columns,
             int64_t filters, double* totals) {
  constexpr int64_t kChain = 8;
  std::fill_n(totals, RoundUp(filters, kLanes), 0.0);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; column += kChain) {
      const int64_t pixels = std::min(kChain, columns - column);
      for (int64_t filter = 0; filter < filters; filter += kLanes) {
        const float* at = from + row * strides.row + column * strides.column + filter;
        Floats sum{};
        for (int64_t i = 0; i < pixels; ++i, at += strides.column) {
          sum += filter + kLanes <= filters ? Load(at) : LoadFirst(at, filters - filter);
        }
        Vector<double> total;
        std::memcpy(&total, totals + filter, sizeof total);
        total += __builtin_convertvector(sum, Vector<double>);
        std::memcpy(totals + filter, &total, sizeof total);
      }
    }
  }
}

}  // namespace

SumsGradient::SumsGradient(const ops::Conv2dBackward& call, const ConvProblem& problem,
                           int64_t most_images, Arena& arena)
    : call_(call),
      problem_(problem),
      grad_{call.grad.address.Resolve(), nullptr, nullptr, problem},
      bias_(problem.filters()) {
  const Axis &down = problem.rows, &across = problem.columns;
  grad_.problem.x = StridesOf(call.grad);
  grad_.problem.rows.in_size = down.out_size;
  grad_.problem.columns.in_size = across.out_size;
  is_grad_itself_ = problem.dtype == DType::kFloat32 && grad_.problem.x.channel == 1 &&
                    !problem.pools() && call.activation == Activation::kNone &&
                    !call.wants_residual;
  // The pixels under a tile must not all fall in a few sets of L1.
  pitch_ = problem.filters() > 64 ? OddLinesFloats(problem.filters())
                                  : RoundUp(problem.filters(), kLanes);
  band_rows_ = CeilDiv(kBandFloats, across.conv_size * pitch_);
  const int64_t column_floats = most_images * pitch_;
  pooled_ =
      arena.Take<float>(problem.pools() ? column_floats * down.out_size * across.out_size : 0);
  sums_ =
      arena.Take<float>(is_grad_itself_ ? 0 : column_floats * down.conv_size * across.conv_size);
  band_totals_ = arena.Take<double>(column_floats * CeilDiv(down.conv_size, band_rows_));
}

void SumsGradient::TakeSlopes(int64_t image, Range rows, float* to) const {
  const int64_t columns = problem_.columns.out_size, filters = problem_.filters();
  PackPixels(grad_, {image, PatchAxis::Dense(rows.begin, rows.size), PatchAxis::Dense(0, columns)},
             {0, filters}, to, pitch_);
  const Activation activation = call_.activation;
  if (activation == Activation::kNone) return;
  const CodeReader reader(call_.choices);
  const uint32_t places = call_.Places();
  const float slope = call_.negative_slope;
  for (int64_t row = rows.begin; row < rows.end(); ++row) {
    for (int64_t column = 0; column < columns; ++column, to += pitch_) {
      const auto each = [&](const auto& through) ASCEND_OPS_INLINE_LAMBDA {
        for (int64_t i = 0; i < filters; i += kLanes) {
          Store(to + i, through(Load(to + i), i, std::min<int64_t>(kLanes, filters - i)));
        }
      };
      if (call_.sums) {
        const Sizes& strides = call_.sums->strides;
        const float* const sums = reinterpret_cast<const float*>(call_.sums->address.Resolve()) +
                                  image * strides[0] + row * strides[1] + column * strides[2];
        each([&](Floats grad, int64_t i, int64_t count) {
          return ThroughCurve(activation, grad,
                              LoadStrided(sums + i * strides[3], strides[3], count));
        });
        continue;
      }
      const int64_t offset = reader.Offset(image, row, column);
      each([&](Floats grad, int64_t i, int64_t count) ASCEND_OPS_INLINE_LAMBDA {
        const Words codes = reader.Read(offset, i, count);
        if (activation == Activation::kLeakyRelu) {
          return codes < places ? grad : codes - places < places ? grad * slope : Floats{};
        }
        return codes < places ? (activation == Activation::kHardsigmoid ? grad / 6.0f : grad)
                              : Floats{};
      });
    }
  }
}

void SumsGradient::Spread(int64_t image, const float* from, Range rows, float* to) const {
  const Axis down = problem_.rows, across = problem_.columns;
  const int64_t filters = problem_.filters(), pitch = pitch_, row_pitch = across.conv_size * pitch;
  const CodeReader reader(call_.choices);
  const uint32_t second_piece = call_.activation == Activation::kLeakyRelu ? call_.Places() : 0;
  std::fill_n(to, rows.size * row_pitch, 0.0f);
  const int64_t first = std::max<int64_t>(0, rows.begin + down.pool_padding - down.pool + 1);
  for (int64_t row = CeilDiv(first, down.pool_stride); row < down.out_size; ++row) {
    const int64_t top = row * down.pool_stride - down.pool_padding;
    const Range taken = Intersect({top, down.pool}, rows);
    if (taken.size == 0) break;
    for (int64_t column = 0; column < across.out_size; ++column) {
      const int64_t left = column * across.pool_stride - across.pool_padding;
      const Range columns = ConvRange(across, {column, 1});
      const int64_t offset = reader.Offset(image, row, column);
      for (int64_t lane = 0; lane < filters; lane += kLanes) {
        const Floats grad = Load(from + (row * across.out_size + column) * pitch + lane);
        Words places = reader.Read(offset, lane, std::min<int64_t>(kLanes, filters - lane));
        places = places < second_piece ? places : places - second_piece;
        for (int64_t i = taken.begin; i < taken.end(); ++i) {
          for (int64_t j = columns.begin; j < columns.end(); ++j) {
            float* const at = to + (i - rows.begin) * row_pitch + j * pitch + lane;
            const uint32_t place = (i - top) * across.pool + j - left;
            Store(at, Load(at) + (places == place ? grad : Floats{}));
          }
        }
      }
    }
  }
}

FloatImages SumsGradient::Of(Range images) {
  const Axis &down = problem_.rows, &across = problem_.columns;
  const int64_t row_pitch = across.conv_size * pitch_, image_pitch = down.conv_size * row_pitch;
  const int64_t pooled_row_pitch = across.out_size * pitch_;
  const int threads = problem_.threads;
  const int workers = WorkersFor(threads, 1.0 * images.size * image_pitch, kRoutedPerWorker);
  const auto pooled = [&](int64_t image, int64_t row) {
    return pooled_ + (image * down.out_size + row) * pooled_row_pitch;
  };
  if (problem_.pools()) {
    const int64_t bands = CeilDiv(down.out_size, CeilDiv(kBandFloats, pooled_row_pitch));
    ParallelFor(threads, workers, images.size * bands, [&](int64_t item, int) {
      const Range rows = EvenPart(down.out_size, bands, item % bands);
      TakeSlopes(images.begin + item / bands, rows, pooled(item / bands, rows.begin));
    });
  }

  const Strides& given = grad_.problem.x;
  const FloatImages result =
      is_grad_itself_
          ? FloatImages{static_cast<const float*>(grad_.x) + images.begin * given.image, given}
          : FloatImages{sums_, {image_pitch, 1, row_pitch, pitch_}};
  const int64_t bands = CeilDiv(down.conv_size, band_rows_);
  ParallelFor(threads, workers, images.size * bands, [&](int64_t item, int) {
    const int64_t image = item / bands;
    const Range rows = EvenPart(down.conv_size, bands, item % bands);
    const int64_t offset = image * result.strides.image + rows.begin * result.strides.row;
    if (problem_.pools()) {
      Spread(images.begin + image, pooled(image, 0), rows, sums_ + offset);
    } else if (!is_grad_itself_) {
      TakeSlopes(images.begin + image, rows, sums_ + offset);
    }
    if (!call_.wants_bias) return;
    SumRows(result.data + offset, result.strides, rows.size, across.conv_size, problem_.filters(),
            band_totals_ + item * pitch_);
  });
  for (int64_t item = 0; call_.wants_bias && item < images.size * bands; ++item) {
    for (size_t filter = 0; filter < bias_.size(); ++filter)
      bias_[filter] += band_totals_[item * pitch_ + filter];
  }
  return result;
}

void SumsGradient::StoreBias(const TensorView& to) const {
  const std::vector<float> totals(bias_.begin(), bias_.end());
  StoreRounded(totals.data(), 1, 0, totals.size(), to.address.Resolve(), to.dtype, 0, 1);
}

}  // namespace ascend_ops::cpu::ASCEND_OPS_ISA
