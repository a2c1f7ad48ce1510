#include "sim/include/ascendc/debug.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sim/core/call.h"

namespace ascend_sim {
namespace {

template <typename Value>
std::string Formatted(const std::string& specifier, Value value) {
  std::string text(std::max(0, std::snprintf(nullptr, 0, specifier.c_str(), value)), '\0');
  std::snprintf(text.data(), text.size() + 1, specifier.c_str(), value);
  return text;
}

// `flags` runs from the percent sign to before any length modifier, which the argument's type
// replaces.
std::string FormatOne(const std::string& flags, char conversion, const PrintArgument& argument) {
  const long long integer = argument.integer;
  if (std::strchr("di", conversion)) return Formatted(flags + "lld", integer);
  if (std::strchr("uxXo", conversion)) {
    return Formatted(flags + "ll" + conversion,
                     argument.is_narrow ? integer & UINT32_MAX : integer);
  }
  if (std::strchr("fFeEgGaA", conversion)) return Formatted(flags + conversion, argument.real);
  if (conversion == 'c') return Formatted(flags + 'c', static_cast<int>(integer));
  if (conversion == 'p') return Formatted("0x%llx", integer);
  if (conversion == 's' && argument.is_pointer && integer != 0) {
    return Formatted(flags + 's', reinterpret_cast<const char*>(integer));
  }
  return flags + conversion;
}

std::string Format(const char* format, const PrintArgument* arguments, int count) {
  std::string text;
  while (const char* percent = std::strchr(format, '%')) {
    text.append(format, percent);
    const char* modifier = percent + 1 + std::strspn(percent + 1, "-+ #0123456789.");
    const char* conversion = modifier + std::strspn(modifier, "hlLzjt");
    if (*conversion == '\0') return text + percent;
    format = conversion + 1;
    if (*conversion == '%') {
      text += '%';
    } else if (count-- > 0) {
      text += FormatOne({percent, modifier}, *conversion, *arguments++);
    } else {
      text.append(percent, format);
    }
  }
  return text + format;
}

template <typename T>
std::string ElementText(const uint8_t* data) {
  T value;
  std::memcpy(&value, data, sizeof value);
  if constexpr (std::is_integral_v<T>) {
    return Text(value);
  } else {
    return Formatted("%f", static_cast<double>(value));
  }
}

// By DType.
constexpr struct {
  const char* name;
  std::string (*text)(const uint8_t*);
} kDumpTypes[] = {
    {"int8", ElementText<int8_t>},     {"uint8", ElementText<uint8_t>},
    {"int16", ElementText<int16_t>},   {"uint16", ElementText<uint16_t>},
    {"float16", ElementText<Half>},    {"bfloat16", ElementText<BFloat16>},
    {"int32", ElementText<int32_t>},   {"uint32", ElementText<uint32_t>},
    {"float32", ElementText<float>},   {"int64", ElementText<int64_t>},
    {"uint64", ElementText<uint64_t>},
};

}  // namespace

void Print(const char* format, const PrintArgument* arguments, int count) {
  // As a call it cannot be abandoned while it holds stdout's lock.
  std::optional<Call> call;
  if (current_core) call.emplace("printf", current_core->instruction.site);
  std::fputs(Format(format, arguments, count).c_str(), stdout);
  std::fflush(stdout);
}

void FailForLackOfTiling(Site site) {
  Call("GET_TILING_DATA", site)
      .Fail(FindingKind::kOutOfBounds, "there is none. The tiling function must call SetDataSize");
}

void FailAssertion(const char* name, const char* condition, const char* format,
                   const PrintArgument* arguments, int count, Site site) {
  if (!current_core && condition) {
    std::fprintf(stderr, "%s:%d: assertion `%s` failed\n", site.file, site.line, condition);
    std::abort();
  }
  Call call(name, site);
  if (!condition) call.Fail(FindingKind::kBadParameter, "the kernel stopped itself");
  std::string message = Format(format, arguments, count);
  message.erase(message.find_last_not_of('\n') + 1);
  // The macro can only give all its arguments as one text.
  const char* end = *format ? std::strstr(condition, ", \"") : nullptr;
  call.Fail(FindingKind::kBadParameter, "`", end ? std::string(condition, end) : condition,
            "` is false", message.empty() ? "" : ": ", message);
}

void Dump(const TensorRef& tensor, uint32_t tag, uint32_t count, Site site) {
  Call call("DumpTensor", site);
  call.RequirePlace({"the tensor", tensor}, {Buffer::GM, Buffer::UB, Buffer::L1, Buffer::L0C});
  const size_t type = static_cast<size_t>(tensor.dtype);
  call.RequireSupport(type < std::size(kDumpTypes), "it cannot print ", Name(tensor.dtype));
  if (count == 0 ||
      (tensor.buffer != Buffer::GM && (tensor.buffer == Buffer::UB) == call.core.id.is_cube))
    return;
  // Never issued: looking must not hide a race by ordering anything, nor be one.
  const uint64_t elem_bytes = BytesPerElement(tensor.dtype);
  const Memory memory = call.Read({"the tensor", tensor}, {0, count * elem_bytes});
  std::string text =
      Text("DumpTensor: desc=", tag, ", addr=",
           Formatted("%llx", static_cast<long long>(call.instruction.operands[0].region.offset)),
           ", data_type=", kDumpTypes[type].name, ", position=", Name(tensor.buffer),
           ", dump_size=", count, "\n[");
  for (uint64_t i = 0; i < count; ++i)
    text += Text(i ? ", " : "", kDumpTypes[type].text(memory.data + i * elem_bytes));
  std::puts((text + "]").c_str());
  std::fflush(stdout);
}

}  // namespace ascend_sim
