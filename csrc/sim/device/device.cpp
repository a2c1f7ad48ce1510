#include "sim/device/device.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

#include "sim/check/checkers.h"
#include "sim/check/mutation.h"
#include "sim/core/call.h"
#include "sim/core/execution.h"
#include "sim/core/global_memory.h"
#include "sim/timing/model.h"

namespace ascend_sim {
namespace {

// Filling touches every page, which a caching allocator's largest pools are spared.
constexpr uint64_t kMostJunkBytes = uint64_t{256} << 20;

std::mutex device_mutex;
std::atomic<LaunchHandler> launch_handler;
uint32_t task_count;

// While a launch is being described, where EnterKernel leaves the kernel's attributes.
thread_local Kernel* described_kernel;

StreamTask StartTask(Stream& stream) {
  stream.order.Add(stream.id, ++task_count);
  return {stream, task_count};
}

struct DeviceRange {
  DeviceRange(const void* device, uint64_t bytes) {
    const auto address = reinterpret_cast<uintptr_t>(device);
    Allocation* found = FindAllocation(address);
    if (!found || !found->Holds(address, bytes)) return;
    allocation = found;
    span = {address - found->Address(), address - found->Address() + bytes};
    memory = found->At(span.begin);
  }
  explicit operator bool() const { return allocation != nullptr; }

  void Check(const char* call, StreamTask task, Access access) const {
    if (!CurrentSettings().check || span.begin == span.end) return;
    Findings findings("");
    CheckHostAccess(call, task, *allocation, span, access, findings);
  }

  Allocation* allocation = nullptr;
  Span span = {};
  Memory memory;
};

// Bytes that nobody ever wrote are no finding: copying an empty tensor is legal.
void ReportUninitialized(const DeviceRange& range) {
  const uint8_t* begin = range.memory.shadow;
  const uint8_t* end = begin + (range.span.end - range.span.begin);
  const auto was_stored = [](uint8_t shadow) {
    return shadow != kNeverWritten && shadow != kInitialized;
  };
  if (AllInitialized(begin, end - begin)) return;
  const uint8_t* first = std::find_if(begin, end, was_stored);
  if (first == end) return;
  const uint8_t* last = std::find_if(first, end, [&](uint8_t shadow) { return shadow != *first; });
  const Span span{range.span.begin + (first - begin), range.span.begin + (last - begin)};
  RecordFinding(
      FindingKind::kUninitialized,
      Text(StoreThatLeft(*first), " stored uninitialised data to bytes ", span, " of ",
           *range.allocation, ", and the host copied it (", std::count_if(first, end, was_stored),
           " such bytes in all). Initialise the source, or store only its valid part"));
}

}  // namespace

void* Allocate(uint64_t bytes, bool is_sparse) {
  std::lock_guard lock(device_mutex);
  const Allocation* allocation = CreateAllocation(bytes);
  if (!allocation) return nullptr;
  const Settings settings = CurrentSettings();
  if (is_sparse) {
    allocation->data.AvoidHugePages();
    allocation->shadow.AvoidHugePages();
  } else if (settings.strict && settings.compute && bytes <= kMostJunkBytes) {
    FillJunk({allocation->data.data(), nullptr}, bytes);
  }
  return allocation->data.data();
}

uint64_t CountUnwritten(const void* device, uint64_t bytes, uint64_t& first) {
  std::lock_guard lock(device_mutex);
  const DeviceRange range(device, bytes);
  const Settings settings = CurrentSettings();
  if (!range || !settings.check || !settings.compute) return 0;
  const uint8_t* shadow = range.memory.shadow;
  first = std::find(shadow, shadow + bytes, kNeverWritten) - shadow;
  return std::count(shadow + first, shadow + bytes, kNeverWritten);
}

bool Free(void* device) {
  std::lock_guard lock(device_mutex);
  const DeviceRange range(device, 0);
  if (!range || range.span.begin != 0) return false;
  ForgetInL2(range.allocation);
  DestroyAllocation(range.allocation);
  return true;
}

bool IsDeviceMemory(const void* address, uint64_t bytes) {
  std::lock_guard lock(device_mutex);
  return static_cast<bool>(DeviceRange(address, bytes));
}

bool CopyToDevice(void* device, const void* host, uint64_t bytes, Stream& stream) {
  std::lock_guard lock(device_mutex);
  const DeviceRange to(device, bytes);
  if (!to) return false;
  to.Check("copy to the device", StartTask(stream), Access::kWrite);
  std::memmove(device, host, bytes);
  SetShadow(to.memory, kInitialized, bytes);
  return true;
}

bool CopyToHost(void* host, const void* device, uint64_t bytes, Stream& stream) {
  std::lock_guard lock(device_mutex);
  const DeviceRange from(device, bytes);
  if (!from) return false;
  from.Check("copy from the device", StartTask(stream), Access::kRead);
  if (const Settings settings = CurrentSettings(); settings.check && settings.compute) {
    ReportUninitialized(from);
  }
  std::memmove(host, device, bytes);
  return true;
}

bool CopyOnDevice(void* destination, const void* source, uint64_t bytes, Stream& stream) {
  std::lock_guard lock(device_mutex);
  const DeviceRange to(destination, bytes), from(source, bytes);
  if (!to || !from) return false;
  const StreamTask task = StartTask(stream);
  from.Check("copy within the device", task, Access::kRead);
  to.Check("copy within the device", task, Access::kWrite);
  CopyBytes(to.memory, from.memory, bytes);
  return true;
}

bool Memset(void* device, uint8_t value, uint64_t bytes, Stream& stream) {
  std::lock_guard lock(device_mutex);
  const DeviceRange to(device, bytes);
  if (!to) return false;
  to.Check("memset", StartTask(stream), Access::kWrite);
  FillElements(to.memory, value, 1, bytes);
  return true;
}

bool Run(const Launch& launch, Stream& stream) {
  std::lock_guard lock(device_mutex);
  Settings settings = CurrentSettings();
  settings.strict |= launch.kernel.is_strict;
  const StreamTask task = StartTask(stream);
  Findings findings(Text("kernel ", launch.kernel.name));
  std::vector<std::unique_ptr<Observer>> observers;
  if (settings.check) {
    observers.push_back(MakeBarrierChecker(launch, task, *settings.chip, findings));
    observers.push_back(MakeRaceChecker(launch.kernel, task, settings, findings));
    if (settings.strict) observers.push_back(MakeHouseRules(findings));
    for (auto& checker : observers) checker = Mutate(launch.kernel.name, std::move(checker));
  }
  observers.push_back(
      timing::MakeModel(settings, CurrentTimeline(), launch.kernel.name, stream.is_replaying));
  try {
    RecordLaunch(Execution(launch, settings, findings, std::move(observers)).Run());
  } catch (const std::bad_alloc&) {  // The observers have freed theirs by now.
    findings.Add(FindingKind::kUnsupported, "the host has too little memory for this launch");
  }
  return !findings.any();
}

void SetLaunchHandler(LaunchHandler handler) { launch_handler = handler; }

bool EnterKernel(const Kernel& kernel, Site site) {
  if (!described_kernel) {
    RequireCore(kernel.name, site);
    return true;
  }
  *std::exchange(described_kernel, nullptr) = kernel;
  return false;
}

void Submit(const KernelCall* call, int64_t block_dim, void* stream, Site site) {
  Launch launch{{}, block_dim, site, std::shared_ptr<const KernelCall>(call)};
  if (current_core)
    Call("<<<>>>", site).Fail(FindingKind::kUnsupported, "a kernel cannot launch one");
  described_kernel = &launch.kernel;
  call->Invoke();
  if (std::exchange(described_kernel, nullptr)) {
    RecordFinding(FindingKind::kBadParameter,
                  Text(site, ": the function launched is not __global__"));
  } else {
    launch_handler.load()(std::move(launch), stream);
  }
}

}  // namespace ascend_sim
