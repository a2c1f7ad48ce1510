#include "sim/core/instruction.h"

#include "sim/base/text.h"

namespace ascend_sim {

const char* Name(pipe_t pipe) {
  static constexpr const char* kNames[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"};
  return kNames[pipe];
}

const char* Name(Buffer buffer) {
  static constexpr const char* kNames[] = {
      "GM", "UB", "L1", "L0A", "L0B", "L0C", "the bias table", "the Fixpipe buffer", "no buffer"};
  return kNames[static_cast<int>(buffer)];
}

const char* Name(DType dtype) {
  static constexpr const char* kNames[] = {"int8_t",   "uint8_t",
                                           "int16_t",  "uint16_t",
                                           "half",     "bfloat16_t",
                                           "int32_t",  "uint32_t",
                                           "float",    "int64_t",
                                           "uint64_t", "double",
                                           "int4b_t",  "int4b_t or other such types"};
  return kNames[static_cast<int>(dtype)];
}

std::string EventName(pipe_t source, pipe_t destination) {
  return Text(Name(source), "_", Name(destination));
}

uint64_t BytesPerElement(DType dtype) {
  static constexpr uint8_t kBytes[] = {1, 1, 2, 2, 2, 2, 4, 4, 4, 8, 8, 8, 1, 1};
  return kBytes[static_cast<int>(dtype)];
}

bool HasEvent(bool is_cube, pipe_t source, pipe_t destination) {
  const unsigned pipes = 1u << source | 1u << destination;
  if (source == destination) return false;
  if (!is_cube) return !(pipes & (1u << PIPE_M | 1u << PIPE_MTE1 | 1u << PIPE_FIX));
  return !(pipes & (1u << PIPE_S | 1u << PIPE_V)) && pipes != (1u << PIPE_M | 1u << PIPE_MTE3);
}

void Append(std::string& text, const Site& site) { text += Text(site.file, ":", site.line); }

void Append(std::string& text, const CoreId& core) {
  text += Text(core.is_cube ? "AIC " : "AIV ", core.index);
}

void Append(std::string& text, const Span& span) {
  text += Text("[", static_cast<int64_t>(span.begin), ", ", static_cast<int64_t>(span.end), ")");
}

}  // namespace ascend_sim
