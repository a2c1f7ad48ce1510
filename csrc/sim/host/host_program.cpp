// The program that a project's op_host/ is linked into. Each run reads a request from standard
// input, runs one of the project's functions, and writes JSON to the file that argv[1] names.
// ascend_ops/_kernels/project/host.py is the other side.
#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <fstream>

#include "sim/base/options.h"
#include "sim/host/definitions.h"

namespace ascend_sim {
namespace {

constexpr size_t kTilingCapacityBytes = 1 << 20;
constexpr rlim_t kMemoryLimitBytes = rlim_t{4} << 30;
constexpr size_t kDeviceWindowBytes = size_t{1} << 30;

// Unreadable, as the device's memory is to the host.
char* device_window = nullptr;
const char* reply_path = nullptr;

// Unsafe in a handler, but the process is already lost.
void ReportSignal(int signal, siginfo_t* info, void*) {
  void* frames[64];
  const int count = backtrace(frames, 64);
  const char* address = static_cast<const char*>(info->si_addr);
  const bool is_on_device =
      signal == SIGSEGV && address >= device_window && address < device_window + kDeviceWindowBytes;
  if (FILE* reply = std::fopen(reply_path, "w")) {
    std::fprintf(reply, "{\"signal\": %d, \"is_on_device\": %d, \"frames\": [0", signal,
                 is_on_device);
    // After this handler and the kernel's return to it comes the instruction, and then its callers.
    for (int i = 2; i < count; ++i) {
      std::fprintf(reply, ", %zu", reinterpret_cast<size_t>(frames[i]) - (i > 2));
    }
    std::fputs("]}", reply);
  }
  std::fflush(nullptr);
  _exit(EXIT_FAILURE);
}

uint64_t ReadNumber() {
  uint64_t number = 0;
  if (std::fread(&number, sizeof number, 1, stdin) != 1) std::abort();
  return number;
}

// Followed by zeros, which end a string and widen a small attribute.
const char* ReadBytes() {
  const size_t bytes = ReadNumber();
  char* data = new char[bytes + sizeof(uint64_t)]();
  if (std::fread(data, 1, bytes, stdin) != bytes) std::abort();
  return data;
}

}  // namespace

struct HostCall {
  HostCall() {
    node.type_ = ReadBytes();
    Read(node.inputs_);
    Read(node.outputs_);
    for (uint64_t count = ReadNumber(); count > 0; --count) {
      node.attrs_.values_.push_back(ReadBytes());
    }
  }

  static void Read(gert::ComputeNodeInfo::Side& side) {
    for (uint64_t groups = ReadNumber(); groups > 0; --groups) {
      const uint64_t count = ReadNumber();
      side.groups.emplace_back(side.tensors.size(), count);
      for (uint64_t i = 0; i < count; ++i) {
        gert::Tensor& tensor = *side.tensors.emplace_back(new gert::Tensor);
        tensor.dtype_ = static_cast<ge::DataType>(ReadNumber());
        tensor.format_.format_ = static_cast<ge::Format>(ReadNumber());
        gert::Shape& shape = tensor.shape_.MutableOriginShape();
        for (uint64_t rank = ReadNumber(); rank > 0; --rank) shape.AppendDim(ReadNumber());
        tensor.shape_.MutableStorageShape() = shape;
        tensor.data_ = ReadNumber() ? ReadBytes() : device_window;
      }
    }
  }

  ge::graphStatus InferShapes(JsonObject& reply) {
    gert::InferShapeContext context(&node);
    const ge::graphStatus status = FunctionsOf(node.type_).infer_shape(&context);
    std::vector<std::vector<int64_t>> shapes;
    for (const gert::Tensor* output : node.outputs_.tensors) {
      const gert::Shape& shape = output->GetOriginShape();
      shapes.emplace_back(&shape[0], &shape[0] + std::min(shape.GetDimNum(), shape.kMaxDimNum));
    }
    reply.Set("shapes", Json(shapes));
    return status;
  }

  ge::graphStatus InferDTypes(JsonObject& reply) {
    gert::InferDataTypeContext context(&node);
    const ge::graphStatus status = FunctionsOf(node.type_).infer_dtype(&context);
    std::vector<ge::DataType> dtypes;
    for (const gert::Tensor* output : node.outputs_.tensors) dtypes.push_back(output->dtype_);
    reply.Set("dtypes", Json(dtypes));
    return status;
  }

  ge::graphStatus Tile(JsonObject& reply) {
    const HostFunctions& functions = FunctionsOf(node.type_);
    gert::TilingContext context(&node);
    context.is_deterministic_ = ReadNumber();
    void* compile_info = functions.parse ? functions.new_compile_info() : new char();
    if (functions.parse) {
      gert::TilingParseContext parsing(&node, compile_info);
      if (const ge::graphStatus status = functions.parse(&parsing)) return status;
    }
    context.compile_info_ = compile_info;
    char* data = context.data_.data_ = new char[kTilingCapacityBytes]();
    context.data_.capacity_ = kTilingCapacityBytes;
    const ge::graphStatus status = functions.tile(&context);

    std::string hex;
    for (size_t i = 0; i < std::min(context.data_.size_, kTilingCapacityBytes); ++i) {
      for (const int shift : {4, 0}) hex += "0123456789abcdef"[data[i] >> shift & 15];
    }
    const std::vector workspaces(context.workspaces_,
                                 context.workspaces_ + context.workspace_count_);
    reply.Set("data", Json(hex.c_str()));
    reply.Set("data_bytes", Json(context.data_.size_));
    reply.Set("key", Json(context.key_));
    reply.Set("blocks", Json(uint64_t{context.blocks_}));
    reply.Set("schedule_mode", Json(uint64_t{context.schedule_}));
    reply.Set("needs_atomic", Json(context.needs_atomic_));
    reply.Set("workspaces", Json(workspaces));
    return status;
  }

  gert::ComputeNodeInfo node;
};

// Runs before the project's static initialisers.
void GuardHostProgram(char** argv) {
  reply_path = argv[1];
  device_window = static_cast<char*>(
      mmap(nullptr, kDeviceWindowBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  void* frame;
  backtrace(&frame, 1);  // loads the unwinder while the heap is sound
  const stack_t stack = {new char[1 << 18], 0, 1 << 18};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = ReportSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGXCPU}) {
    sigaction(signal, &action, nullptr);
  }
  const rlimit memory = {kMemoryLimitBytes, kMemoryLimitBytes}, no_core_file = {0, 0};
  setrlimit(RLIMIT_DATA, &memory);
  setrlimit(RLIMIT_CORE, &no_core_file);
  if (const rlim_t seconds = SettingsFromEnvironment().core_timeout_s) {
    const rlimit time = {seconds, seconds + 2};
    setrlimit(RLIMIT_CPU, &time);
  }
}

void RunHostProgram() {
  std::string text = Definitions::Describe();
  if (const std::string step = ReadBytes(); step != "describe") {
    HostCall call;
    JsonObject reply;
    const ge::graphStatus status = step == "shapes"   ? call.InferShapes(reply)
                                   : step == "dtypes" ? call.InferDTypes(reply)
                                                      : call.Tile(reply);
    reply.Set("status", Json(uint64_t{status}));
    text = reply.Text();
  }
  std::ofstream(reply_path) << text;
  std::cout.flush();
  std::fflush(nullptr);
  _exit(EXIT_SUCCESS);
}

}  // namespace ascend_sim
