// Serves the CPU library over a pipe, so that a Python on one architecture can test kernels built
// for another. rebuilt.py sends a function's name and its arguments. This asks for the memory that
// they point to ('r'), sends the outputs back ('w'), and ends with text ('t') or a number ('n').
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <string>
#include <vector>

#include "bindings/cpu/library.h"
#include "core/dtype.h"

namespace ascend_ops::cpu {
namespace {

std::string Receive() {
  int64_t size = 0;
  if (std::fread(&size, sizeof size, 1, stdin) != 1) std::exit(0);
  std::string data(size, '\0');
  if (std::fread(data.data(), 1, size, stdin) != data.size()) std::exit(1);
  return data;
}

int64_t ReceiveNumber() {
  int64_t number;
  std::memcpy(&number, Receive().data(), sizeof number);
  return number;
}

void Send(char kind, const void* address, int64_t size, const char* data = nullptr) {
  std::fputc(kind, stdout);
  std::fwrite(&address, sizeof address, 1, stdout);
  std::fwrite(&size, sizeof size, 1, stdout);
  if (data != nullptr) std::fwrite(data, 1, size, stdout);
  std::fflush(stdout);
}

void SendText(const char* text) { Send('t', nullptr, text ? std::strlen(text) : 0, text); }

// Local copies of all that one call points to.
class Mirror {
 public:
  // Turns a remote pointer into a local one. A count of -1 is for a string.
  template <typename T>
  T* Fetch(const T*& pointer, int64_t count) {
    if (pointer == nullptr) return nullptr;
    Send('r', pointer, count < 0 ? -1 : count * sizeof(T));
    T* local = reinterpret_cast<T*>(copies_.emplace_back(Receive()).data());
    pointer = local;
    return local;
  }

  // Returns the bytes from its first element to the end of its last.
  int64_t FetchLayout(Layout& x) {
    Fetch(x.sizes, x.rank);
    Fetch(x.strides, x.rank);
    int64_t elems = 1;
    for (uint64_t dim = 0; dim < x.rank; ++dim) {
      if (x.sizes[dim] == 0) return 0;
      elems += (x.sizes[dim] - 1) * x.strides[dim];
    }
    return elems * ElemBytes(static_cast<DType>(x.dtype));
  }

 private:
  std::list<std::string> copies_;
};

int32_t Run() {
  const Call* remote_call = reinterpret_cast<const Call*>(ReceiveNumber());
  std::string packed = Receive();
  const auto addresses = reinterpret_cast<const char**>(packed.data());
  const int threads = ReceiveNumber();

  Mirror mirror;
  Call& call = *mirror.Fetch(remote_call, 1);
  mirror.Fetch(call.name, -1);
  aclnnAscendOpsArgument* argument = mirror.Fetch(call.arguments, call.argument_count);
  for (; argument != call.arguments + call.argument_count; ++argument) {
    mirror.Fetch(argument->name, -1);
    mirror.Fetch(argument->text, -1);
    mirror.Fetch(argument->integers, argument->count);
    const Layout* remote_layout = static_cast<const Layout*>(argument->tensor);
    if (Layout* x = mirror.Fetch(remote_layout, 1)) {
      argument->tensor = x;
      mirror.Fetch(addresses[x->address_index], mirror.FetchLayout(*x));
    }
  }

  const std::string guard(256, '\xff');
  std::list<std::pair<const char*, std::string>> outputs;  // the remote address, and the bytes
  Layout* out = mirror.Fetch(call.outputs, call.output_count);
  for (; out != call.outputs + call.output_count; ++out) {
    const char*& address = addresses[out->address_index];
    outputs.emplace_back(address, guard + std::string(mirror.FetchLayout(*out), '\xff') + guard);
    address = &outputs.back().second[guard.size()];
  }
  const int32_t status = ascend_cpu_run(&call, reinterpret_cast<uint8_t**>(packed.data()), threads);
  for (const auto& [address, bytes] : outputs) {
    const size_t size = bytes.size() - 2 * guard.size();
    if (bytes.substr(0, guard.size()) != guard || bytes.substr(guard.size() + size) != guard) {
      std::fputs("a kernel wrote outside its output\n", stderr);
      std::abort();
    }
    Send('w', address, size, &bytes[guard.size()]);
  }
  return status;
}

int32_t RunChain() {
  Chains* const chains = reinterpret_cast<Chains*>(ReceiveNumber());
  const std::string text = Receive();
  const std::string shape_bytes = Receive(), sizes = Receive(), stretches = Receive(),
                    addresses = Receive();
  const auto& shape = *reinterpret_cast<const ChainShape*>(shape_bytes.data());
  const auto* const slot_bytes = reinterpret_cast<const int64_t*>(sizes.data());
  const auto* const remote = reinterpret_cast<char* const*>(addresses.data());
  const int threads = ReceiveNumber();
  Mirror mirror;
  std::vector<uint8_t*> slots;
  for (int i = 0; i < shape.slot_count; ++i) {
    const char* data = remote[i];
    slots.push_back(reinterpret_cast<uint8_t*>(mirror.Fetch(data, slot_bytes[i])));
  }
  const int32_t status = ascend_cpu_run_chain(chains, text.c_str(), &shape, slot_bytes,
                                              reinterpret_cast<const Stretch*>(stretches.data()),
                                              slots.data(), threads);
  for (int i = shape.input_count; i < shape.input_count + shape.output_count; ++i) {
    Send('w', remote[i], slot_bytes[i], reinterpret_cast<char*>(slots[i]));
  }
  return status;
}

void Serve(const std::string& name) {
  if (name == "ascend_cpu_instruction_set") {
    SendText(ascend_cpu_instruction_set(ReceiveNumber()));
  } else if (name == "ascend_cpu_selected") {
    Send('n', nullptr, ascend_cpu_selected());
  } else if (name == "ascend_cpu_select") {
    ascend_cpu_select(ReceiveNumber());
    Send('n', nullptr, 0);
  } else if (name == "ascend_cpu_run") {
    Send('n', nullptr, Run());
  } else if (name == "ascend_cpu_new_chains") {
    Send('n', nullptr, reinterpret_cast<intptr_t>(ascend_cpu_new_chains()));
  } else if (name == "ascend_cpu_delete_chains") {
    ascend_cpu_delete_chains(reinterpret_cast<Chains*>(ReceiveNumber()));
    Send('n', nullptr, 0);
  } else if (name == "ascend_cpu_run_chain") {
    Send('n', nullptr, RunChain());
  } else if (name == "ascend_cpu_last_error") {
    SendText(ascend_cpu_last_error());
  } else {
    std::abort();
  }
}

}  // namespace
}  // namespace ascend_ops::cpu

int main() {
  while (true) ascend_ops::cpu::Serve(ascend_ops::cpu::Receive());
}
