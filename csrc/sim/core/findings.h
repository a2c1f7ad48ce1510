// The findings of one launch or one host copy.
#pragma once

#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "sim/base/text.h"
#include "sim/core/instruction.h"

namespace ascend_sim {

enum class FindingKind {
  kRace,
  kOutOfBounds,
  kCapacity,
  kMisaligned,
  kUninitialized,
  kDeadlock,
  kUnpairedFlag,
  kBadParameter,
  kUnsupported,
};

// Defined by the run, which keeps and reports them.
void RecordFinding(FindingKind kind, std::string message);
// A likely bug that breaks no rule. A run gives one for each `key`.
void RecordWarning(FindingKind kind, const std::string& key, std::string message);

class Findings {
 public:
  explicit Findings(std::string context) : context_(std::move(context)) {}

  // Every core and every trip of a loop would repeat a finding: one per `key` is enough.
  bool IsNew(const std::string& key) {
    return keys_.size() < kMostPerLaunch && keys_.insert(key).second;
  }

  void Add(FindingKind kind, const std::string& message) {
    any_ = true;
    RecordFinding(kind, context_.empty() ? message : Text(message, " [", context_, "]"));
  }

  // Begins the message with the instruction's place.
  template <typename... Pieces>
  void AddOnce(FindingKind kind, const Instruction& at, const Pieces&... pieces) {
    if (!IsNew(Text(at.site, at.name, static_cast<int>(kind)))) return;
    Add(kind, Text(at.site, ": ", at.name, " on ", at.core, ": ", pieces...));
  }

  // Once for each line. `pieces` follow its place.
  template <typename... Pieces>
  void Warn(FindingKind kind, Site site, const Pieces&... pieces) {
    if (!warned_at_.insert({site.file, site.line, kind}).second) return;
    RecordWarning(kind, Text(site, static_cast<int>(kind), context_),
                  Text(site, ": ", pieces..., " [", context_, "]"));
  }

  bool any() const { return any_; }

 private:
  static constexpr size_t kMostPerLaunch = 20;

  std::string context_;
  std::set<std::string> keys_;
  std::set<std::tuple<const char*, int, FindingKind>> warned_at_;
  bool any_ = false;
};

}  // namespace ascend_sim
