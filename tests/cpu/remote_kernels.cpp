// Serves the CPU library over a pipe, so that a Python on one architecture can test kernels built
// for another. rebuilt.py sends a function's name and its argument. This asks for the memory that
// the call points to ('r'), sends the output back ('w'), and ends with text ('t') or a number
// ('n').
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <string>

#include "cpu/library.h"
#include "ops/conv2d_maxpool/cpu/call.h"
#include "ops/transpose/cpu/call.h"
#include "ops/vector_add/cpu/call.h"

namespace ascend_ops::cpu {
namespace {

std::string Receive() {
  int64_t size = 0;
  if (std::fread(&size, sizeof size, 1, stdin) != 1) std::exit(0);
  std::string data(size, '\0');
  if (std::fread(data.data(), 1, size, stdin) != data.size()) std::exit(1);
  return data;
}

void Send(char kind, const void* address, int64_t size, const char* data = nullptr) {
  std::fputc(kind, stdout);
  std::fwrite(&address, sizeof address, 1, stdout);
  std::fwrite(&size, sizeof size, 1, stdout);
  if (data != nullptr) std::fwrite(data, 1, size, stdout);
  std::fflush(stdout);
}

void SendText(const char* text) { Send('t', nullptr, text ? std::strlen(text) : 0, text); }

int64_t SpanElems(int64_t rank, const int64_t* sizes, const int64_t* strides) {
  int64_t last = 0;
  for (int64_t dim = 0; dim < rank; ++dim) last += (sizes[dim] - 1) * std::abs(strides[dim]);
  return last + 1;
}

int64_t SpanElems(const PackedTensor& x) { return SpanElems(x.rank, x.sizes(), x.strides()); }

int64_t SpanElems(std::initializer_list<int64_t> sizes, const Strides& strides) {
  const int64_t steps[] = {strides.image, strides.channel, strides.row, strides.column};
  return SpanElems(4, sizes.begin(), steps);
}

// Local copies of one call's tensors. Points the call at them, and sends the output back at its
// end.
class Mirror {
 public:
  explicit Mirror(int64_t element_bytes) : element_bytes_(element_bytes) {}

  ~Mirror() {
    const std::string guard(kGuardBytes, kGuardValue);
    const size_t bytes = output_.size() - 2 * kGuardBytes;
    if (output_.substr(0, kGuardBytes) != guard || output_.substr(kGuardBytes + bytes) != guard) {
      std::fputs("a kernel wrote outside its output\n", stderr);
      std::abort();
    }
    Send('w', remote_output_, bytes, &output_[kGuardBytes]);
  }

  template <typename Void>
  void Input(Void* const& pointer, int64_t elems) {
    if (pointer == nullptr) return;
    Send('r', pointer, elems * element_bytes_);
    const_cast<Void*&>(pointer) = inputs_.emplace_back(Receive()).data();
  }
  void Input(const PackedTensor& x) {
    int64_t before_bytes = 0;  // that negative strides reach
    for (int64_t dim = 0; dim < x.rank; ++dim) {
      if (x.strides()[dim] < 0)
        before_bytes -= (x.sizes()[dim] - 1) * x.strides()[dim] * element_bytes_;
    }
    void* lowest = static_cast<char*>(x.data) - before_bytes;
    Input(lowest, SpanElems(x));
    const_cast<void*&>(x.data) = static_cast<char*>(lowest) + before_bytes;
  }

  void Output(void* const& pointer, int64_t elems) {
    remote_output_ = pointer;
    output_.assign(elems * element_bytes_ + 2 * kGuardBytes, kGuardValue);
    const_cast<void*&>(pointer) = &output_[kGuardBytes];
  }

 private:
  static constexpr size_t kGuardBytes = 256;
  static constexpr char kGuardValue = '\xff';

  int64_t element_bytes_;
  std::list<std::string> inputs_;
  std::string output_;
  void* remote_output_ = nullptr;
};

bool Add(const AddCall& call) {
  Mirror mirror(call.dtype == DType::kFloat16 || call.dtype == DType::kBFloat16 ? 2 : 4);
  mirror.Input(call.a());
  mirror.Input(call.b());
  mirror.Output(call.out().data, SpanElems(call.out()));
  ascend_cpu_add(&call);
  return true;
}

bool Transpose(const TransposeCall& call) {
  Mirror mirror(call.element_bytes);
  int64_t elems = 1;
  for (int64_t dim = 0; dim < call.x().rank; ++dim) elems *= call.x().sizes()[dim];
  mirror.Input(call.x());
  mirror.Output(call.out, elems);
  return ascend_cpu_transpose(&call);
}

void MirrorInputs(const ConvCall& call, Mirror& mirror) {
  const ConvProblem& p = call.problem;
  const int64_t channels = p.groups * p.group_channels;
  mirror.Input(call.x, SpanElems({p.images, channels, p.rows.in_size, p.columns.in_size}, p.x));
  mirror.Input(call.weight,
               SpanElems({p.filters(), p.group_channels, p.rows.taps, p.columns.taps}, p.weight));
  mirror.Input(call.bias, (p.filters() - 1) * p.bias_stride + 1);
}

bool Convolve(const ConvCall& call) {
  const ConvProblem& p = call.problem;
  Mirror mirror(p.element_bytes());
  MirrorInputs(call, mirror);
  mirror.Output(call.out, p.images * p.filters() * p.rows.out_size * p.columns.out_size);
  return ascend_cpu_conv2d_maxpool(&call);
}

const char* Describe(const ConvCall& call) {
  Mirror mirror(call.problem.element_bytes());
  MirrorInputs(call, mirror);
  mirror.Output(call.out, 0);
  return ascend_cpu_describe_conv2d_maxpool(&call);
}

template <typename T>
const T& As(std::string& bytes) {
  return *reinterpret_cast<const T*>(bytes.data());
}

void Serve(const std::string& name, std::string argument) {
  if (name == "ascend_cpu_instruction_set") {
    SendText(ascend_cpu_instruction_set(As<int64_t>(argument)));
  } else if (name == "ascend_cpu_selected") {
    Send('n', nullptr, ascend_cpu_selected());
  } else if (name == "ascend_cpu_select") {
    ascend_cpu_select(As<int64_t>(argument));
    Send('n', nullptr, 0);
  } else if (name == "ascend_cpu_add") {
    Send('n', nullptr, Add(As<AddCall>(argument)));
  } else if (name == "ascend_cpu_transpose") {
    Send('n', nullptr, Transpose(As<TransposeCall>(argument)));
  } else if (name == "ascend_cpu_conv2d_maxpool") {
    Send('n', nullptr, Convolve(As<ConvCall>(argument)));
  } else if (name == "ascend_cpu_describe_conv2d_maxpool") {
    SendText(Describe(As<ConvCall>(argument)));
  } else {
    std::abort();
  }
}

}  // namespace
}  // namespace ascend_ops::cpu

int main() {
  while (true) {
    const std::string name = ascend_ops::cpu::Receive();
    ascend_ops::cpu::Serve(name, ascend_ops::cpu::Receive());
  }
}
