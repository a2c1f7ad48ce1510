// The report's `chip` has the cores, clock, L2 size, bandwidths, peak rates and the model's
// `parameters`. Each launch has these fields:
//
// - time_us: As msprof's Task Duration. If it is null, untimed says why and the rest is absent.
// - sustained_us: That of the same call, repeated on fresh data.
// - gap_us, fetch_us: The gap before the launch, and the part of time_us spent on fetching its
//   code.
// - cube_cores, vector_cores: The physical cores used.
// - cube_us, vector_us: The mean time of a core of that kind.
// - pipes.cube, pipes.vector: The mean busy time of each pipe. As in msprof, a pipe is busy from an
//   instruction's start to its result, even while it stalls on the unit flag.
// - cube_flops, vector_flops: Two for each product of an Mmad; one for each element of an
//   elementwise call.
// - gm_read_bytes, gm_write_bytes, hbm_read_bytes, hbm_write_bytes: What the cores moved, and what
//   that took of HBM.
// - l2_hit_rate: Of read requests.
// - profile: cores has these counters for each core, lines for each call in the source, and slices
//   is a list of (core, line, start, duration).
#include "sim/timing/report.h"

#include <cmath>

#include "sim/base/text.h"

namespace ascend_sim::timing {
namespace {

// As msprof names them, in the order of pipe_t.
constexpr const char* kPipeNames[kPipeCount] = {"scalar", "vec",  "mac",    "mte1",
                                                "mte2",   "mte3", "fixpipe"};
constexpr const char* kBufferNames[kBufferCount] = {"GM",  "UB",  "L1",   "L0A",
                                                    "L0B", "L0C", "BIAS", "FIXBUF"};

class List {
 public:
  List& Add(const std::string& json) {
    if (!text_.empty()) text_ += ", ";
    text_ += json;
    return *this;
  }
  List& Add(std::string_view key, const std::string& json) {
    return Add(JsonString(key) + ": " + json);
  }
  List& Add(std::string_view key, uint64_t count) { return Add(key, std::to_string(count)); }

  const std::string& Members() const { return text_; }
  std::string Object() const { return '{' + text_ + '}'; }
  std::string Array() const { return '[' + text_ + ']'; }

 private:
  std::string text_;
};

class Writer {
 public:
  Writer(const Program& program, const Parameters& parameters, double start)
      : program_(program), cycles_per_us_(parameters.clock_mhz), start_(start) {}

  std::string Launch(double end, double gap, double fetch) const {
    List launch, pipes;
    launch.Add("time_us", Us(end - start_)).Add("gap_us", Us(gap)).Add("fetch_us", Us(fetch));
    AddKind(true, launch, pipes);
    AddKind(false, launch, pipes);
    launch.Add("pipes", pipes.Object());
    AddTraffic(launch);
    if (program_.profile) launch.Add("profile", ProfileJson(*program_.profile));
    return launch.Members();
  }

 private:
  std::string Us(double cycles) const { return Number(cycles / cycles_per_us_); }

  void AddKind(bool is_cube, List& launch, List& pipes) const {
    const std::string kind = is_cube ? "cube" : "vector";
    uint64_t cores = 0, flops = 0;
    double cycles = 0, busy[kPipeCount] = {};
    for (const CoreProgram& core : program_.cores) {
      if (core.is_cube != is_cube) continue;
      ++cores;
      flops += core.counters.flops;
      cycles += core.counters.end - core.counters.start;
      for (int pipe = 0; pipe < kPipeCount; ++pipe) busy[pipe] += core.counters.busy[pipe];
    }
    launch.Add(kind + "_cores", cores).Add(kind + "_us", Us(cores ? cycles / cores : 0));
    launch.Add(kind + "_flops", flops);
    if (cores == 0) return;
    List times;
    for (const pipe_t pipe : {PIPE_S, PIPE_MTE2, PIPE_MTE1, PIPE_M, PIPE_V, PIPE_FIX, PIPE_MTE3}) {
      const bool is_cube_only = pipe == PIPE_MTE1 || pipe == PIPE_M || pipe == PIPE_FIX;
      if (is_cube ? pipe != PIPE_V : !is_cube_only)
        times.Add(kPipeNames[pipe], Us(busy[pipe] / cores));
    }
    pipes.Add(kind, times.Object());
  }

  void AddTraffic(List& launch) const {
    constexpr int kGm = static_cast<int>(Buffer::GM);
    Traffic sum;
    uint64_t read_bytes = 0, written_bytes = 0;
    for (const CoreProgram& core : program_.cores) {
      const Counters& counters = core.counters;
      for (int buffer = 0; buffer < kBufferCount; ++buffer) {
        read_bytes += counters.moved_bytes[kGm][buffer];
        written_bytes += counters.moved_bytes[buffer][kGm];
      }
      sum.read_hits += counters.traffic.read_hits;
      sum.read_misses += counters.traffic.read_misses;
      sum.hbm_read_bytes += counters.traffic.hbm_read_bytes;
      sum.hbm_write_bytes += counters.traffic.hbm_write_bytes;
    }
    launch.Add("gm_read_bytes", read_bytes).Add("gm_write_bytes", written_bytes);
    launch.Add("hbm_read_bytes", sum.hbm_read_bytes).Add("hbm_write_bytes", sum.hbm_write_bytes);
    launch.Add("l2_hit_rate",
               Number(sum.read_hits / std::max<double>(sum.read_hits + sum.read_misses, 1)));
  }

  std::string ProfileJson(const Profile& profile) const {
    List cores, lines, slices;
    for (const CoreProgram& core : program_.cores) cores.Add(CoreJson(core));
    std::vector<uint32_t> line_of;
    uint32_t line_count = 0;
    for (const Source& source : profile.sources) {
      line_of.push_back(line_count);
      if (source.count == 0) continue;
      ++line_count;
      lines.Add(SourceJson(source));
    }
    for (const Slice& slice : profile.slices) {
      slices.Add(Text("[", slice.core, ",", line_of[slice.source], ",", Us(slice.start - start_),
                      ",", Us(slice.cycles), "]"));
    }
    List json;
    json.Add("cores", cores.Array()).Add("lines", lines.Array()).Add("slices", slices.Array());
    json.Add("slices_until_us",
             std::isinf(profile.slices_until) ? "null" : Us(profile.slices_until - start_));
    return json.Object();
  }

  std::string SourceJson(const Source& source) const {
    List json;
    json.Add("file", JsonString(source.site.file)).Add("line", source.site.line);
    json.Add("name", JsonString(source.name)).Add("kind", JsonString(source.kind));
    json.Add("core_kind", JsonString(source.is_cube ? "cube" : "vector"));
    json.Add("pipe", JsonString(kPipeNames[source.pipe])).Add("count", source.count);
    json.Add("busy_us", Us(source.busy)).Add("wait_us", Us(source.wait)).Add("bytes", source.bytes);
    return json.Object();
  }

  std::string CoreJson(const CoreProgram& core) const {
    const Counters& c = core.counters;
    List busy, stall, wait, instructions, moved, arithmetic, l2, json;
    for (int pipe = 0; pipe < kPipeCount; ++pipe) {
      if (c.busy[pipe] > 0) busy.Add(kPipeNames[pipe], Us(c.busy[pipe]));
      if (c.stall[pipe] > 0) stall.Add(kPipeNames[pipe], Us(c.stall[pipe]));
      if (c.wait[pipe] > 0) wait.Add(kPipeNames[pipe], Us(c.wait[pipe]));
      if (c.instructions[pipe] > 0) instructions.Add(kPipeNames[pipe], c.instructions[pipe]);
    }
    for (int from = 0; from < kBufferCount; ++from) {
      for (int to = 0; to < kBufferCount; ++to) {
        if (const uint64_t bytes = c.moved_bytes[from][to])
          moved.Add(Text(kBufferNames[from], ">", kBufferNames[to]), bytes);
      }
    }
    for (int dtype = 0; dtype < kDTypeCount; ++dtype) {
      if (c.arithmetic[dtype] > 0)
        arithmetic.Add(Name(static_cast<DType>(dtype)), Us(c.arithmetic[dtype]));
    }
    l2.Add("read_hits", c.traffic.read_hits).Add("read_misses", c.traffic.read_misses);
    l2.Add("write_hits", c.traffic.write_hits).Add("write_misses", c.traffic.write_misses);
    const auto read = [&](Buffer buffer) { return c.read_bytes[static_cast<int>(buffer)]; };
    const auto written = [&](Buffer buffer) { return c.written_bytes[static_cast<int>(buffer)]; };

    json.Add("kind", JsonString(core.is_cube ? "cube" : "vector")).Add("core", core.physical);
    json.Add("block", c.first_block).Add("sub_block", c.sub_block).Add("blocks", c.blocks);
    json.Add("start_us", Us(c.start - start_)).Add("time_us", Us(c.end - c.start));
    json.Add("busy_us", busy.Object()).Add("stall_us", stall.Object());
    json.Add("wait_us", wait.Object());
    json.Add("instructions", instructions.Object()).Add("bytes", moved.Object());
    json.Add("cube_flops", core.is_cube ? c.flops : 0)
        .Add("vector_flops", core.is_cube ? 0 : c.flops);
    json.Add("mac_us", core.is_cube ? arithmetic.Object() : "{}");
    json.Add("vec_us", core.is_cube ? "{}" : arithmetic.Object());
    json.Add("vec_read_bytes", read(Buffer::UB)).Add("vec_write_bytes", written(Buffer::UB));
    json.Add("l0a_read_bytes", read(Buffer::L0A)).Add("l0b_read_bytes", read(Buffer::L0B));
    json.Add("l0c_write_bytes", written(Buffer::L0C)).Add("l2", l2.Object());
    json.Add("bank_group_conflict_us", Us(c.group_conflicts));
    return json.Add("bank_conflict_us", Us(c.bank_conflicts)).Object();
  }

  const Program& program_;
  const double cycles_per_us_, start_;
};

}  // namespace

std::string Number(double value) {
  constexpr int64_t kScale = 100'000;
  const int64_t scaled = std::llround(std::max(value, 0.0) * kScale);
  std::string fraction = std::to_string(kScale + scaled % kScale).substr(1);
  while (fraction.size() > 1 && fraction.back() == '0') fraction.pop_back();
  return std::to_string(scaled / kScale) + '.' + fraction;
}

std::string ChipJson(const Settings& settings) {
  const ascend_ops::Chip& chip = *settings.chip;
  const Parameters p = *ParametersOf(chip, settings.parameters);
  const double tera_cycles = p.clock_mhz * 1e-6;
  const auto cube_tflops = [&](double macs) {
    return Number(2 * macs * chip.cube_cores * tera_cycles);
  };
  List cube, vector, parameters, json;
  for (const auto& [name, value] : p.Named()) parameters.Add(name, Number(value));
  cube.Add("float16", cube_tflops(chip.arch.macs_16bit))
      .Add("hf32", cube_tflops(chip.arch.macs_hf32));
  cube.Add("float32", cube_tflops(chip.arch.macs_float32));
  vector.Add("float16", Number(128 * chip.vector_cores * tera_cycles));
  vector.Add("float32", Number(64 * chip.vector_cores * tera_cycles));
  json.Add("arch", JsonString(chip.arch.name)).Add("cube_cores", chip.cube_cores);
  json.Add("vector_cores", chip.vector_cores).Add("clock_mhz", std::llround(p.clock_mhz));
  json.Add("l2_bytes", chip.l2_bytes).Add("hbm_gbps", Number(chip.hbm_gb_per_s));
  json.Add("hbm_read_gbps", Number(chip.hbm_gb_per_s * p.memory.hbm_efficiency));
  json.Add("l2_gbps", Number(p.memory.l2_bytes_per_cycle * chip.cube_cores * tera_cycles * 1e3));
  json.Add("parameters", parameters.Object());
  return json.Add("cube_tflops", cube.Object()).Add("vector_tflops", vector.Object()).Object();
}

std::string LaunchJson(const Program& program, const Parameters& parameters, double start,
                       double end, double gap, double fetch) {
  return Writer(program, parameters, start).Launch(end, gap, fetch);
}

std::string UntimedJson(const char* reason) {
  return List().Add("time_us", "null").Add("untimed", JsonString(reason)).Members();
}

const char* KindName(InstructionKind kind) {
  switch (kind) {
    case InstructionKind::kCopy:
    case InstructionKind::kCopyNdToNz:
      return "copy";
    case InstructionKind::kFill:
      return "fill";
    case InstructionKind::kLoad2d:
      return "load2d";
    case InstructionKind::kLoad3d:
      return "load3d";
    case InstructionKind::kMmad:
      return "mmad";
    case InstructionKind::kFixpipe:
      return "fixpipe";
    case InstructionKind::kSetFlag:
    case InstructionKind::kCrossCoreSet:
    case InstructionKind::kUnlock:
      return "set";
    case InstructionKind::kWaitFlag:
    case InstructionKind::kCrossCoreWait:
    case InstructionKind::kLock:
      return "wait";
    case InstructionKind::kBarrier:
      return "barrier";
    default:
      return kind < InstructionKind::kScalarAccess ? "vector" : "scalar";
  }
}

}  // namespace ascend_sim::timing
