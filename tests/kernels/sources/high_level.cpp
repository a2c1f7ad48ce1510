// One call of the high-level API on eight tensors in UB: four for results, and then four sources.
#include "kernel_operator.h"
using namespace AscendC;

constexpr uint32_t kSlotBytes = 16 << 10;

struct Request {
  uint8_t name[24];
  bool is_half;
  uint32_t work_bytes;
  uint32_t n[4];
  float real;
};

__aicore__ inline bool Equal(const uint8_t* a, const char* b) {
  while (*a && *a == *b) ++a, ++b;
  return *a == *b;
}

constexpr SoftmaxConfig kPacked(true, 0, 0, SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC);
constexpr CumSumConfig kDown{false, false, true};
constexpr NormalizeConfig kFourRows{ReducePattern::AR, 4};
constexpr WelfordUpdateConfig kCopiesRest(true);

#define CASE(label, ...) \
  if (Equal(r.name, #label)) return __VA_ARGS__
#define UNARY(Name) CASE(Name, Name(y, x, work, m))
#define BINARY(Name) CASE(Name, Name(y, x, x1, work, m))
#define REDUCE(Name)                                                   \
  CASE(Name##AR, Name<T, Pattern::Reduce::AR>(y, x, work, r.n, true)); \
  CASE(Name##RA, Name<T, Pattern::Reduce::RA>(y, x, work, r.n, true))

template <typename T>
__aicore__ inline void Call(const Request& r, LocalTensor<uint8_t> ub, LocalTensor<uint8_t> work) {
  const auto slot = [&](int index, auto type) {
    auto tensor = ub[index * kSlotBytes].ReinterpretCast<decltype(type)>();
    tensor.SetBufferLen(kSlotBytes);
    return tensor;
  };
  LocalTensor<T> y = slot(0, T()), y1 = slot(1, T()), y2 = slot(2, T()), y3 = slot(3, T());
  LocalTensor<T> x = slot(4, T()), x1 = slot(5, T()), x2 = slot(6, T()), x3 = slot(7, T());
  const auto floats = [&](int index) { return slot(index, 0.f); };
  const auto bytes = [&](int index) { return slot(index, uint8_t()); };
  const auto ints = [&](int index) { return slot(index, 0); };
  // Rows, their pitch and their length; or only a count.
  const uint32_t m = r.n[0], pitch = r.n[1], k = r.n[2];
  const T real = r.real;

  // clang-format off
  UNARY(Sin); UNARY(Cos); UNARY(Tan); UNARY(Asin); UNARY(Acos); UNARY(Atan); UNARY(Sinh);
  UNARY(Cosh); UNARY(Tanh); UNARY(Asinh); UNARY(Acosh); UNARY(Atanh); UNARY(Erf); UNARY(Erfc);
  UNARY(Lgamma); UNARY(Digamma); UNARY(Floor); UNARY(Ceil); UNARY(Round); UNARY(Trunc);
  UNARY(Frac); UNARY(Sign); UNARY(Log2); UNARY(Sigmoid); UNARY(Gelu); UNARY(FasterGelu);
  UNARY(FasterGeluV2); BINARY(Fmod); BINARY(Power); BINARY(GeGLU); BINARY(ReGlu);
  REDUCE(ReduceSum); REDUCE(ReduceMean); REDUCE(ReduceMax); REDUCE(ReduceMin); REDUCE(ReduceProd);
  REDUCE(ReduceAny); REDUCE(ReduceAll);
  // clang-format on
  CASE(Log, Log(y, x, m));
  CASE(Log10, Log10(y, x, m));
  CASE(Silu, Silu(y, x, m));
  CASE(Swish, Swish(y, x, m, real));
  CASE(Exp, Exp<T, 12>(y, x, work, m));
  CASE(ClampMax, ClampMax(y, x, work, real, m));
  CASE(ClampMin, ClampMin(y, x, work, real, m));
  CASE(SwiGLU, SwiGLU(y, x, x1, r.real, work, m));
  CASE(PowerOfScalar, Power(y, real, x, work, m));
  CASE(PowerByScalar, Power(y, x, real, work, m));
  CASE(IntegerPower, Power(ints(0), ints(4), ints(5), work, m));
  CASE(Xor, Xor(slot(0, int16_t()), slot(4, int16_t()), slot(5, int16_t()), work, m));
  CASE(Axpy, Axpy(y, x, real, work, m), Axpy(y, x1, real, work, m));
  CASE(WideningAxpy, Axpy(floats(0), x, real, work, m), Axpy(floats(0), x1, real, work, m));
  CASE(AnyOfBytesAR, ReduceAny<uint8_t, Pattern::Reduce::AR>(bytes(0), bytes(4), work, r.n, true));
  CASE(AnyOfBytesRA, ReduceAny<uint8_t, Pattern::Reduce::RA>(bytes(0), bytes(4), work, r.n, true));
  CASE(AllOfBytesAR, ReduceAll<uint8_t, Pattern::Reduce::AR>(bytes(0), bytes(4), work, r.n, true));
  CASE(AllOfBytesRA, ReduceAll<uint8_t, Pattern::Reduce::RA>(bytes(0), bytes(4), work, r.n, true));
  CASE(TanhOnTheStack, Tanh(y, x, m));
  CASE(SinInPlace, Sin(x, x, work, m));
  CASE(SinOverWork, Sin(y, x, ub, m));

  const SoftMaxShapeInfo shape{m, pitch, m, k};
  const SoftMaxTiling tiling;
  CASE(SoftMax, SoftMax<T>(y, y1, y2, x, work, tiling, shape));
  CASE(BasicSoftMax, SoftMax<T, false, true>(y, x, work, tiling, shape));
  CASE(BasicSimpleSoftMax, SimpleSoftMax<T, false, true>(y, x1, x2, x, work, tiling, shape));
  CASE(SoftMaxOfNz, SoftMax<T, false, false, true>(y, y1, y2, x, work, tiling, shape));
  CASE(LogSoftMax, LogSoftMax<T>(y, y1, y2, x, work, {}, shape));
  CASE(SimpleSoftMax, SimpleSoftMax<T>(y, x1, x2, x, work, tiling, shape));
  CASE(Flash, SoftmaxFlashV2<T, true>(y, floats(1), floats(2), x, y3, floats(5), floats(6), work,
                                      tiling, shape));
  CASE(PackedFlash, SoftmaxFlashV2<T, true, false, false, false, kPacked>(
                        y, floats(1), floats(2), x, y3, floats(5), floats(6), work, tiling, shape));
  CASE(SoftmaxGrad, SoftmaxGrad<T>(y, x1, x, work, tiling, false, shape));
  CASE(SoftmaxGradFront, SoftmaxGradFront<T>(y, x1, x, work, tiling, shape));
  CASE(FirstFlash, SoftmaxFlashV2<T, false>(y, y1, y2, x, y3, x1, x2, work, tiling, shape));
  CASE(FlashWithOwnMax, SoftmaxFlashV2<T, true, false, false, false, kPacked>(
                            y, y1, y2, y3, x, x3, x1, x2, work, tiling, shape));
  CASE(Adjust, ints(1).SetValue(0, AdjustSoftMaxRes<T, T>(y, x, r.n[3], real, shape)));
  CASE(PackedAdjust,
       ints(1).SetValue(0, AdjustSoftMaxRes<T, T, false, 1>(y, x, r.n[3], real, shape)));

  CASE(LayerNorm, LayerNorm<T>(y, y1, y2, x, x1, x2, work, real, {1, m, pitch, k}));
  CASE(LayerNormRstd, LayerNorm<T, T>(y, floats(1), floats(2), x, x1, x2, r.real, work,
                                      LayerNormPara{m, k, pitch}, {}));
  const NormalizePara rows{m, k, pitch};
  CASE(Normalize,
       Normalize<T, T>(y, floats(1), floats(7), floats(7)[64], x, x1, x2, work, r.real, rows));
  CASE(BareNormalize, Normalize<T, T, false, NLCFG_NOOPT>(y, floats(1), floats(7), floats(7)[64], x,
                                                          x1, x2, work, r.real, rows));
  CASE(NormalizeFour, Normalize<T, T, false, kFourRows>(y, floats(1), floats(7), floats(7)[64], x,
                                                        x1, x2, work, r.real, rows));
  CASE(MeanOverInput, LayerNorm<T>(y, x, y2, x, x1, x2, work, real, {1, m, pitch, k}));
  CASE(BasicRmsNorm, RmsNorm<T, true>(y, x, x1, work, real, {1, m, pitch, k}));
  CASE(BasicDeepNorm,
       DeepNorm<T, false, true>(y, y1, y2, x, x3, x2, x1, work, T(2), real, {1, m, pitch, k}));
  CASE(RmsNorm, RmsNorm<T>(y, x, x1, work, real, {1, m, pitch, k}));
  CASE(DeepNorm, DeepNorm<T>(y, y1, y2, x, x3, x2, x1, work, T(2), real, {1, m, pitch, k}));
  CASE(GroupNorm, GroupNorm<T>(y, y1, y2, x, x1, x2, work, real, {m, 6, k, 2, 3, pitch}));
  CASE(BatchNorm, BatchNorm<T>(y, y1, y2, x, x1, x2, work, real, {m, pitch}));
  CASE(WelfordUpdate, WelfordUpdate<T, float>(floats(0), floats(1), floats(5), floats(6), x, work,
                                              {1, m, m, r.real}));
  CASE(WelfordOfPart, WelfordUpdate<T, float, false, kCopiesRest>(
                          floats(0), floats(1), floats(5), floats(6), x, work, {1, m, k, r.real}));
  WelfordFinalizePara para{k, m, k, m, 0, 0, 1.f / m, r.real};
  CASE(WelfordFinalize, WelfordFinalize(floats(0), floats(1), floats(4), floats(5), work, para));
  CASE(CountedFinalize,
       WelfordFinalize(floats(0), floats(1), floats(4), floats(5), ints(6), work, para));
  CASE(FinalizeInPlace, WelfordFinalize(floats(4), floats(1), floats(4), floats(5), work, para));

  CASE(Sum, Sum(y, x, work, {m, pitch, k}));
  CASE(Mean, Mean<T, float>(y, x, work, {m, pitch, k}));
  CASE(CumSum, CumSum(y, y1, x, work, {m, pitch}));
  CASE(CumSumDown, CumSum<T, kDown>(y, y1, x, work, {m, pitch}));
  const uint32_t column[] = {m, 1}, row[] = {1, pitch};
  CASE(BroadcastColumn, Broadcast<T, 2, 1>(y, x, r.n, column, work));
  CASE(BroadcastRow, Broadcast<T, 2, 0>(y, x, r.n, row, work));
  CASE(Arange, Arange<T>(y, real, T(2), m));
  CASE(ArangeDown, Arange<T>(y, real, T(-1), m));
  PadParams padding(1, 2, 7);
  UnPadParams trimming(0, 3);
  CASE(Pad, Pad(y, x, padding, work, {m, pitch, pitch}));
  CASE(UnPad, UnPad(y, x, trimming, work, {m, pitch}));
  CASE(Select, Select(y, x, real, bytes(5), work, {m, pitch, pitch}));
  CASE(DropOut, DropOut(y, x, bytes(5), work, r.real, {{m, k, pitch}}));
  CASE(DropOutByOneRun,
       DropOut<T, false, DROPOUT_MODE_BYTE_ALIGN>(y, x, bytes(5), work, r.real, {{m, k, pitch}}));
  CASE(TopK, TopK<T>(y, ints(1), x, ints(5), slot(6, false), work, r.n[3], {},
                     {int32_t(m), int32_t(pitch), int32_t(k)}, r.real > 0));
  CASE(Sort, Sort<T, true>(x2, x, slot(5, 0u), x3, m / 32), Extract(y, slot(1, 0u), x2, m / 32));
  LocalTensor<T> scores;
  CASE(SortGroups, Concat(scores, x, x3, m / 16),
       Sort<T, false>(x2, scores, slot(5, 0u), x3, m / 32), PipeBarrier<PIPE_V>(),
       Extract(y, slot(1, 0u), x2, m / 32));

  CASE(Quant, AscendQuant(slot(0, int8_t()), x, work, r.real, 3.f, m));
  CASE(QuantByColumn, AscendQuant(slot(0, int8_t()), x, work, x1, x2, pitch, pitch, m * pitch));
  CASE(Dequant, AscendDequant(y, ints(4), floats(5), work, {m, pitch, pitch}));
  CASE(DequantByWords, AscendDequant(y, ints(4), slot(5, uint64_t()), work, {m, pitch, pitch}));
  auto weights = slot(4, int8_t());
  weights.SetSize(m * pitch);
  CASE(AntiQuant, AscendAntiQuant<int8_t, half, false>(slot(0, half()), weights, half(3),
                                                       half(r.real), work, m));
  Trap();
}

__global__ __vector__ void call(GM_ADDR memory, Request request) {
  TPipe pipe;
  TBuf<> slots, work;
  AscendCUtils::SetOverflow(1);
  pipe.InitBuffer(slots, 8 * kSlotBytes);
  pipe.InitBuffer(work, request.work_bytes);
  GlobalTensor<uint8_t> gm;
  gm.SetGlobalBuffer(memory);
  const LocalTensor<uint8_t> ub = slots.Get<uint8_t>();
  DataCopy(ub, gm, 8 * kSlotBytes);
  PipeBarrier<PIPE_ALL>();
  (request.is_half ? Call<half> : Call<float>)(request, ub, work.Get<uint8_t>());
  PipeBarrier<PIPE_ALL>();
  DataCopy(gm, ub, 4 * kSlotBytes);
}
