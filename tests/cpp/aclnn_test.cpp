// Uses the C API as a program without Python would. It needs only ACL's headers and ours, so it
// runs on the simulator and on a card alike. The values are small integers: every sum is exact.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "acl/acl.h"
#include "aclnn_ascend_ops.h"

#define CHECK(condition)                                                        \
  if (!(condition)) {                                                           \
    std::fprintf(stderr, "line %d: %s\nlast error: %s\n", __LINE__, #condition, \
                 aclnnAscendOpsGetLastError());                                 \
    std::exit(1);                                                               \
  }

namespace {

using Sizes = std::vector<int64_t>;
using Values = std::vector<float>;
using SecondStage = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);

aclrtStream stream;

// A contiguous tensor on the device. Only a float32 one has meaningful values here.
class Tensor {
 public:
  explicit Tensor(const Sizes& sizes, int seed = 0, aclDataType dtype = ACL_FLOAT) {
    Sizes strides(sizes.size());
    std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), int64_t{1},
                        std::multiplies<>());
    values_.resize(strides[0] * sizes[0]);
    for (size_t i = 0; i < values_.size(); ++i) values_[i] = (i * i + 3 * i + seed) % 11 - 5.0f;
    CHECK(aclrtMalloc(&data_, Bytes(), ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS);
    CHECK(aclrtMemcpy(data_, Bytes(), values_.data(), Bytes(), ACL_MEMCPY_HOST_TO_DEVICE) == 0);
    handle_ = aclCreateTensor(sizes.data(), sizes.size(), dtype, strides.data(), 0, ACL_FORMAT_ND,
                              sizes.data(), sizes.size(), data_);
  }
  Tensor(const Tensor&) = delete;
  ~Tensor() {
    aclDestroyTensor(handle_);
    aclrtFree(data_);
  }

  operator aclTensor*() const { return handle_; }
  float At(size_t index) const { return values_[index]; }

  const Values& Download() {
    CHECK(aclrtMemcpy(values_.data(), Bytes(), data_, Bytes(), ACL_MEMCPY_DEVICE_TO_HOST) == 0);
    return values_;
  }

 private:
  size_t Bytes() const { return values_.size() * sizeof(float); }

  Values values_;
  void* data_ = nullptr;
  aclTensor* handle_ = nullptr;
};

Sizes SizesOf(const aclnnAscendOpsShape& shape) {
  return Sizes(shape.dims, shape.dims + shape.rank);
}

struct Call {
  uint64_t workspace_bytes = 0;
  aclOpExecutor* executor = nullptr;

  void Finish(SecondStage second_stage) {
    void* workspace = nullptr;
    if (workspace_bytes > 0) {
      CHECK(aclrtMalloc(&workspace, workspace_bytes, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS);
    }
    CHECK(second_stage(workspace, workspace_bytes, executor, stream) == 0);
    CHECK(aclrtSynchronizeStream(stream) == ACL_SUCCESS);
    if (workspace != nullptr) aclrtFree(workspace);
  }
};

bool FailsWith(aclnnStatus status, aclnnStatus expected, const char* words) {
  return status == expected && std::strstr(aclnnAscendOpsGetLastError(), words) != nullptr;
}

aclnnAscendOpsConv2dMaxPoolOptions ReluAndPoolOfTwo() {
  return {{1, 1}, {0, 0, 0, 0}, {1, 1}, 1, {2, 2}, {2, 2}, {0, 0}, 0, ASCEND_OPS_ACTIVATION_RELU, 0,
          0};
}

void AddsWithBroadcasting() {
  Tensor a({37, 21}, 1), b({21}, 2);
  aclnnAscendOpsShape shape;
  CHECK(aclnnAscendOpsVectorAddInferShape(a, b, 3, &shape) == 0);
  Tensor out(SizesOf(shape));
  Call call;
  CHECK(aclnnAscendOpsVectorAddGetWorkspaceSize(a, b, 3, out, &call.workspace_bytes,
                                                &call.executor) == 0);
  call.Finish(aclnnAscendOpsVectorAdd);
  Values expected;
  for (int i = 0; i < 37 * 21; ++i) expected.push_back(a.At(i) + 3 * b.At(i % 21));
  CHECK(out.Download() == expected);

  CHECK(aclnnAscendOpsVectorAddScalarGetWorkspaceSize(a, 7, -2, true, out, &call.workspace_bytes,
                                                      &call.executor) == 0);
  call.Finish(aclnnAscendOpsVectorAddScalar);
  for (int i = 0; i < 37 * 21; ++i) expected[i] = 7 - 2 * a.At(i);
  CHECK(out.Download() == expected);
}

void Transposes() {
  Tensor x({45, 70});
  aclnnAscendOpsShape shape;
  CHECK(aclnnAscendOpsTransposeInferShape(x, -2, -1, &shape) == 0);
  CHECK(shape.rank == 2 && shape.dims[0] == 70 && shape.dims[1] == 45);
  Tensor out(SizesOf(shape));
  Call call;
  CHECK(aclnnAscendOpsTransposeGetWorkspaceSize(x, -2, -1, out, &call.workspace_bytes,
                                                &call.executor) == 0);
  CHECK(std::strstr(aclnnAscendOpsDescribePlan(call.executor), "TransDataTo5HD") != nullptr);
  call.Finish(aclnnAscendOpsTranspose);
  Values expected;
  for (int i = 0; i < 70 * 45; ++i) expected.push_back(x.At(i % 45 * 70 + i / 45));
  CHECK(out.Download() == expected);
}

void ReadsBackwardsWithStrides() {
  Tensor x({30, 20});
  const int64_t size[] = {25, 7}, stride[] = {-21, 3};
  aclnnAscendOpsShape shape;
  CHECK(FailsWith(aclnnAscendOpsAsStridedInferShape(x, size, stride, 2, 503, &shape), 161002,
                  "element (24, 0) reads index -1"));
  CHECK(FailsWith(aclnnAscendOpsAsStridedInferShape(x, size, nullptr, 2, 504, &shape), 161001,
                  "stride must not be null"));
  CHECK(aclnnAscendOpsAsStridedInferShape(x, size, stride, 2, 504, &shape) == 0);
  Tensor out(SizesOf(shape));
  Call call;
  CHECK(aclnnAscendOpsAsStridedGetWorkspaceSize(x, size, stride, 2, 504, out, &call.workspace_bytes,
                                                &call.executor) == 0);
  call.Finish(aclnnAscendOpsAsStrided);
  Values expected;
  for (int i = 0; i < 25 * 7; ++i) expected.push_back(x.At(504 - i / 7 * 21 + i % 7 * 3));
  CHECK(out.Download() == expected);
}

void ConvolvesAndPools() {
  constexpr int kChannels = 5, kSize = 12, kFilters = 20, kPooled = 5;
  Tensor x({1, kChannels, kSize, kSize}, 1), weight({kFilters, kChannels, 3, 3}, 2);
  Tensor bias({kFilters}, 3);
  const auto options = ReluAndPoolOfTwo();
  aclnnAscendOpsShape shape;
  CHECK(aclnnAscendOpsConv2dMaxPoolInferShape(x, weight, bias, &options, &shape) == 0);
  Tensor out(SizesOf(shape));
  Call call;
  CHECK(aclnnAscendOpsConv2dMaxPoolGetWorkspaceSize(x, weight, bias, &options, out,
                                                    &call.workspace_bytes, &call.executor) == 0);
  call.Finish(aclnnAscendOpsConv2dMaxPool);

  Values expected(kFilters * kPooled * kPooled, 0.0f);  // a maximum that starts at 0 is the ReLU
  for (int filter = 0; filter < kFilters; ++filter) {
    for (int row = 0; row < 2 * kPooled; ++row) {
      for (int col = 0; col < 2 * kPooled; ++col) {
        float sum = bias.At(filter);
        for (int k = 0; k < kChannels * 9; ++k) {
          sum += weight.At(filter * kChannels * 9 + k) *
                 x.At((k / 9 * kSize + row + k / 3 % 3) * kSize + col + k % 3);
        }
        float& best = expected[(filter * kPooled + row / 2) * kPooled + col / 2];
        best = std::max(best, sum);
      }
    }
  }
  CHECK(out.Download() == expected);
}

void ConvolvesAndAddsAResidual() {
  constexpr int kChannels = 3, kPixels = 4 * 5, kFilters = 7;
  Tensor x({1, kChannels, 4, 5}, 1), weight({kFilters, kChannels, 1, 1}, 2);
  Tensor residual({1, kFilters, 4, 5}, 3);
  const int64_t values[] = {1, 1, 0, 0, 0, 0};
  aclIntArray *ones = aclCreateIntArray(values, 2), *sides = aclCreateIntArray(values + 2, 4);
  aclnnAscendOpsShape shape;
  const auto infer = [&](const aclTensor* addend) {
    return aclnnAscendOpsConv2dInferShape(x, weight, nullptr, addend, ones, sides, ones, 1,
                                          ASCEND_OPS_ACTIVATION_HARDSIGMOID, 0, false,
                                          ASCEND_OPS_ALGORITHM_AUTO, &shape);
  };
  CHECK(FailsWith(infer(x), 161002, "residual must have the result's shape"));
  CHECK(infer(residual) == 0);
  Tensor out(SizesOf(shape));
  Call call;
  CHECK(aclnnAscendOpsConv2dGetWorkspaceSize(
            x, weight, nullptr, residual, ones, sides, ones, 1, ASCEND_OPS_ACTIVATION_RELU6, 0,
            false, ASCEND_OPS_ALGORITHM_AUTO, out, &call.workspace_bytes, &call.executor) == 0);
  for (const aclIntArray* array : {ones, sides}) aclDestroyIntArray(array);
  call.Finish(aclnnAscendOpsConv2d);

  Values expected;
  for (int i = 0; i < kFilters * kPixels; ++i) {
    float sum = residual.At(i);
    for (int k = 0; k < kChannels; ++k) {
      sum += weight.At(i / kPixels * kChannels + k) * x.At(k * kPixels + i % kPixels);
    }
    expected.push_back(std::clamp(sum, 0.0f, 6.0f));
  }
  CHECK(out.Download() == expected);
}

// One 1 x 1 filter over one channel, and a pool of 1 x 2.
void TakesGradientsThroughThePoolsChoices() {
  constexpr int kWindows = 5 * 9;
  Tensor x({1, 1, 5, 18}, 1), weight({1, 1, 1, 1}, 8), grad({1, 1, 5, 9}, 2);
  const int64_t values[] = {1, 1, 2, 0, 0, 0, 0};
  aclIntArray *ones = aclCreateIntArray(values, 2), *pool = aclCreateIntArray(values + 1, 2);
  aclIntArray *zeros = aclCreateIntArray(values + 3, 2), *sides = aclCreateIntArray(values + 3, 4);
  const auto forward = [&](auto stage, auto... rest) {
    return stage(x, weight, nullptr, nullptr, ones, sides, ones, 1, pool, pool, zeros, false,
                 ASCEND_OPS_ACTIVATION_RELU, 0, false, ASCEND_OPS_ALGORITHM_AUTO, rest...);
  };
  aclnnAscendOpsResult results[4];
  CHECK(forward(aclnnAscendOpsConv2dWithChoicesInferShape, results) == 0);
  CHECK(SizesOf(results[1].shape) == Sizes({1, 5, 9, 1}) && results[1].dtype == ACL_UINT8);
  CHECK(SizesOf(results[2].shape) == Sizes{0});
  Tensor out(SizesOf(results[0].shape)), choices(SizesOf(results[1].shape), 0, ACL_UINT8);
  Call call;
  const auto plan_forward = [&](aclTensor* result, aclTensor* codes) {
    return forward(aclnnAscendOpsConv2dWithChoicesGetWorkspaceSize, result, codes, nullptr,
                   &call.workspace_bytes, &call.executor);
  };
  CHECK(FailsWith(plan_forward(out, nullptr), 161001, "out must not be null"));
  CHECK(plan_forward(out, choices) == 0);
  call.Finish(aclnnAscendOpsConv2dWithChoices);

  const auto backward = [&](auto stage, const aclTensor* codes, auto... rest) {
    return stage(grad, x, weight, codes, nullptr, ones, sides, ones, 1, pool, pool, zeros, false,
                 ASCEND_OPS_ACTIVATION_RELU, 0, false, ASCEND_OPS_ALGORITHM_AUTO, true, false, true,
                 false, rest...);
  };
  CHECK(FailsWith(backward(aclnnAscendOpsConv2dBackwardInferShape, nullptr, results), 161002,
                  "choices must be as conv2d_with_choices gives it"));
  CHECK(backward(aclnnAscendOpsConv2dBackwardInferShape, choices, results) == 0);
  Tensor of_x(SizesOf(results[0].shape)), of_bias(SizesOf(results[2].shape));
  aclTensor* const wanted[] = {of_x, of_bias};
  CHECK(backward(aclnnAscendOpsConv2dBackwardGetWorkspaceSize, choices, wanted[0], nullptr,
                 wanted[1], nullptr, &call.workspace_bytes, &call.executor) == 0);
  for (const aclIntArray* array : {ones, pool, zeros, sides}) aclDestroyIntArray(array);
  call.Finish(aclnnAscendOpsConv2dBackward);

  Values maxima, changes(2 * kWindows, 0.0f);
  float total = 0;
  for (int i = 0; i < kWindows; ++i) {
    const int chosen = 2 * i + (x.At(2 * i + 1) > x.At(2 * i));  // the weight is positive
    maxima.push_back(std::max(weight.At(0) * x.At(chosen), 0.0f));
    if (maxima.back() == 0) continue;
    changes[chosen] = weight.At(0) * grad.At(i);
    total += grad.At(i);
  }
  CHECK(out.Download() == maxima);
  CHECK(of_x.Download() == changes);
  CHECK(of_bias.Download() == Values{total});
}

void MultipliesMatrices() {
  constexpr int kM = 37, kK = 21, kN = 19;
  Tensor a({kM, kK}), b({kN, kK}), bias({kN}), out({kM, kN});
  aclnnAscendOpsMatmulOptions options = {0, 0, ASCEND_OPS_ACTIVATION_RELU};
  aclnnAscendOpsShape shape;
  CHECK(aclnnAscendOpsMatmulInferShape(a, b, bias, &options, &shape) == 161002);
  CHECK(std::strstr(aclnnAscendOpsGetLastError(), "b must have K = 21") != nullptr);
  options.transposeB = 1;
  Call call;
  CHECK(aclnnAscendOpsMatmulGetWorkspaceSize(a, b, bias, &options, out, &call.workspace_bytes,
                                             &call.executor) == 0);
  call.Finish(aclnnAscendOpsMatmul);
  Values expected;
  for (int i = 0; i < kM * kN; ++i) {
    float sum = bias.At(i % kN);
    for (int k = 0; k < kK; ++k) sum += a.At(i / kN * kK + k) * b.At(i % kN * kK + k);
    expected.push_back(std::max(sum, 0.0f));
  }
  CHECK(out.Download() == expected);
}

void TakesArraysThatDieAfterTheFirstStage() {
  Tensor x({30, 20}), out({25, 7});
  const int64_t sizes[] = {25, 7}, strides[] = {-21, 3};
  aclIntArray *size = aclCreateIntArray(sizes, 2), *stride = aclCreateIntArray(strides, 2);
  Call call;
  const auto plan = [&](const aclIntArray* given) {
    return aclnnAscendOpsAsStridedV2GetWorkspaceSize(x, size, given, 504, out,
                                                     &call.workspace_bytes, &call.executor);
  };
  CHECK(FailsWith(plan(nullptr), 161001, "stride must not be null"));
  CHECK(plan(stride) == 0);
  aclDestroyIntArray(size);
  aclDestroyIntArray(stride);
  call.Finish(aclnnAscendOpsAsStridedV2);
  CHECK(out.Download()[7 + 2] == x.At(504 - 21 + 2 * 3));
}

void RefusesBadArraysAndCodes() {
  Tensor x({1, 1, 4, 4}), weight({1, 1, 3, 3}), out({1, 1, 2, 2});
  const int64_t values[] = {1, 1, 0, 0, 0, 0};
  aclIntArray *ones = aclCreateIntArray(values, 2), *zeros = aclCreateIntArray(values + 2, 2);
  aclIntArray* sides = aclCreateIntArray(values + 2, 4);
  Call call;
  const auto plan = [&](const aclIntArray* padding, int64_t activation, int64_t algorithm) {
    return aclnnAscendOpsConv2dMaxPoolV2GetWorkspaceSize(
        x, weight, nullptr, ones, padding, ones, 1, ones, ones, zeros, false, activation, 0, false,
        algorithm, out, &call.workspace_bytes, &call.executor);
  };
  CHECK(plan(sides, ASCEND_OPS_ACTIVATION_NONE, ASCEND_OPS_ALGORITHM_AUTO) == 0);
  aclnnAscendOpsDestroyExecutor(call.executor);
  CHECK(FailsWith(plan(zeros, 0, 0), 161002, "padding must have 4 values, got 2"));
  CHECK(FailsWith(plan(sides, -1, 0), 161002, "must be an aclnnAscendOpsActivation, got -1"));
  CHECK(FailsWith(plan(sides, 0, 2), 161002, "must be an aclnnAscendOpsAlgorithm, got 2"));
  CHECK(call.executor == nullptr);
  for (const aclIntArray* array : {ones, zeros, sides}) aclDestroyIntArray(array);
}

// EXEC_NPU_CMD_EXT goes on to the second stage after the first has failed.
void KeepsTheCauseForTheRuntimesMessage() {
  Tensor a({4, 6}), b({5}), out({4, 6});
  Call call;
  aclGetRecentErrMsg();
  CHECK(aclnnAscendOpsVectorAddGetWorkspaceSize(a, b, 1, out, &call.workspace_bytes,
                                                &call.executor) != 0);
  CHECK(aclnnAscendOpsVectorAdd(nullptr, 0, call.executor, stream) != 0);
  const char* message = aclGetRecentErrMsg();
  CHECK(message && std::strstr(message, "must broadcast") && std::strstr(message, "executor"));
  CHECK(aclGetRecentErrMsg() == nullptr);

  // CANN would drop a message of this length whole.
  const Sizes huge(64, 1'000'000'000'000'000), negative(64, -huge[0]);
  aclTensor* bad = aclCreateTensor(huge.data(), 64, ACL_FLOAT, negative.data(), 0, ACL_FORMAT_ND,
                                   huge.data(), 64, nullptr);
  aclnnAscendOpsShape shape;
  CHECK(aclnnAscendOpsTransposeInferShape(bad, 0, 1, &shape) == 161002);
  message = aclGetRecentErrMsg();
  CHECK(std::strlen(aclnnAscendOpsGetLastError()) > 1024);
  CHECK(message && std::strstr(message, "no negative size"));
  aclDestroyTensor(bad);
}

void RefusesBadCalls() {
  constexpr aclnnStatus kNull = 161001, kBad = 161002;
  Tensor a({4, 6}), b({5}), out({4, 6});
  Call call;
  const auto add = [&](const aclTensor* first, const aclTensor* second, aclTensor* result) {
    return aclnnAscendOpsVectorAddGetWorkspaceSize(first, second, 1, result, &call.workspace_bytes,
                                                   &call.executor);
  };
  CHECK(FailsWith(add(a, b, out), kBad, "a and b must broadcast, got shapes (4, 6) and (5,)"));
  CHECK(call.executor == nullptr);
  CHECK(FailsWith(add(a, nullptr, out), kNull, "b must not be null"));
  CHECK(FailsWith(add(a, a, b), kBad, "out must have shape (4, 6), got (5,)"));
  CHECK(FailsWith(add(a, out, out), kBad, "out must not overlap b"));
  CHECK(FailsWith(aclnnAscendOpsVectorAdd(nullptr, 0, nullptr, stream), kNull, "executor"));

  Tensor x({1, 1, 4, 4}), weight({1, 1, 3, 3}), result({1, 1, 1, 1});
  auto options = ReluAndPoolOfTwo();
  const auto convolve = [&] {
    return aclnnAscendOpsConv2dMaxPoolGetWorkspaceSize(x, weight, nullptr, &options, result,
                                                       &call.workspace_bytes, &call.executor);
  };
  CHECK(convolve() == 0);
  CHECK(FailsWith(aclnnAscendOpsConv2dMaxPool(nullptr, 0, call.executor, stream), kBad,
                  "workspaceSize must be at least"));
  CHECK(convolve() == 0);
  aclnnAscendOpsDestroyExecutor(call.executor);
  options.padding[1] = std::numeric_limits<int64_t>::max();
  CHECK(FailsWith(convolve(), kBad, "padding must be at most"));
}

void ReportsARefusedLaunch() {
  Tensor a({4, 6}), out({4, 6});
  Call call;
  const auto plan = [&] {
    CHECK(aclnnAscendOpsVectorAddGetWorkspaceSize(a, a, 1, out, &call.workspace_bytes,
                                                  &call.executor) == 0);
  };
  aclrtStream elsewhere;
  CHECK(aclrtSetDevice(1) == ACL_SUCCESS && aclrtCreateStream(&elsewhere) == ACL_SUCCESS);
  CHECK(aclrtSetDevice(0) == ACL_SUCCESS);
  plan();
  CHECK(FailsWith(aclnnAscendOpsVectorAdd(nullptr, 0, call.executor, elsewhere), 361001,
                  "a kernel launch failed with error 107003"));
  CHECK(std::strstr(aclGetRecentErrMsg(), "the stream is on device 1"));
  CHECK(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL) == ACL_ERROR_RT_STREAM_CONTEXT);

  plan();  // That error is still the thread's last, and is not this call's.
  call.Finish(aclnnAscendOpsVectorAdd);
  CHECK(out.Download()[5] == 2 * a.At(5));
}

}  // namespace

int main(int argc, char**) {
  CHECK(aclInit(nullptr) == ACL_SUCCESS);
  CHECK(aclrtSetDevice(0) == ACL_SUCCESS);
  CHECK(aclrtCreateStream(&stream) == ACL_SUCCESS);
  if (argc > 1) ReportsARefusedLaunch();
  RefusesBadCalls();
  AddsWithBroadcasting();
  Transposes();
  ReadsBackwardsWithStrides();
  ConvolvesAndPools();
  ConvolvesAndAddsAResidual();
  TakesGradientsThroughThePoolsChoices();
  MultipliesMatrices();
  TakesArraysThatDieAfterTheFirstStage();
  RefusesBadArraysAndCodes();
  KeepsTheCauseForTheRuntimesMessage();
  aclrtDestroyStream(stream);
  aclrtResetDevice(0);
  aclFinalize();
  std::puts("the C API works");
}
