#include "core/chain_reader.h"

#include <cstring>
#include <deque>
#include <iomanip>

namespace ascend_ops {
namespace {

constexpr int64_t kArena = -1;

class ChainReader {
 public:
  ChainReader(const char* text, const ChainSlots& slots) : text_(text), slots_(slots) {}

  int64_t Read(const std::function<void(const ChainStep&)>& plan) {
    const int64_t whole_bytes = Number();
    if (whole_bytes < 0 || whole_bytes >= kMaxSlotBytes) {
      Refuse("arena_bytes must be in [0, ", kMaxSlotBytes, "), got ", whole_bytes);
    }
    for (int64_t step = 0, count = Number(); step < count; ++step) {
      const std::string name = String();
      try {
        arena_bytes_ = Number();
        if (arena_bytes_ < 0 || arena_bytes_ > whole_bytes) {
          Refuse("busy_bytes must be in [0, ", whole_bytes, "], got ", arena_bytes_);
        }
        ReadStep(name, plan);
      } catch (Failure& failure) {
        failure.message = Text("step ", step, " (", name, "): ", failure.message);
        throw;
      }
    }
    return whole_bytes;
  }

 private:
  struct View {
    int64_t slot;
    TensorView tensor;
  };

  // An argument, and all that it can point to.
  struct Given {
    std::string name, text;
    Sizes integers;
    View view;
  };

  void ReadStep(const std::string& name, const std::function<void(const ChainStep&)>& plan) {
    const View out_view = ReadView();
    std::deque<Given> given;
    std::vector<aclnnAscendOpsArgument> arguments;
    for (int64_t left = Number(); left > 0; --left) {
      arguments.push_back(ReadArgument(given.emplace_back()));
    }
    std::vector<TensorView> tensors;
    const Arguments::TensorReader read = [&](const void* view, const char* argument) {
      return tensors.emplace_back(Placed(*static_cast<const View*>(view), argument));
    };
    const auto checked_out = [&](const Results& results, bool writes_views) {
      if (results.size() != 1) Refuse("a step must have one result, got ", results.size());
      TensorView out = Placed(out_view, "out");
      if (out_view.slot != kArena && out_view.slot < slots_.input_count) {
        Refuse("out must lie in an output or the arena, got input ", out_view.slot);
      }
      RequireHolds(out, results[0]);
      if (!writes_views) RequireContiguousAndApart(out, tensors);
      return out;
    };
    plan({name.c_str(), arena_bytes_, {arguments.data(), arguments.size(), read}, checked_out});
  }

  TensorView Placed(const View& view, const char* name) const {
    const int64_t count = slots_.all.size();
    if (view.slot < kArena || view.slot >= count) {
      Refuse(name, "'s slot must be the arena or below ", count, ", got ", view.slot);
    }
    TensorView tensor = view.tensor;
    tensor.name = name;
    const int64_t offset_bytes = tensor.address.offset_bytes;
    const int64_t span_bytes = CheckLayout(tensor, offset_bytes);
    if (span_bytes == 0) return tensor;

    const auto [data, bytes] =
        view.slot == kArena ? ChainSlot{nullptr, arena_bytes_} : slots_.all[view.slot];
    if (offset_bytes > bytes - span_bytes) {
      Refuse(name, " must lie inside the ", bytes, " bytes of ",
             view.slot == kArena ? "the arena" : Text("slot ", view.slot), ", got ", span_bytes,
             " bytes at offset ", offset_bytes);
    }
    if ((LineOffset(data) + offset_bytes) % tensor.elem_bytes != 0) {
      Refuse(name, " must start at a multiple of ", tensor.elem_bytes, " bytes, got offset ",
             offset_bytes);
    }
    tensor.address.base = view.slot == kArena ? slots_.arena : StandIn(view.slot, data);
    return tensor;
  }

  aclnnAscendOpsArgument ReadArgument(Given& given) {
    aclnnAscendOpsArgument argument{};
    argument.name = (given.name = String()).c_str();
    argument.kind = Number();
    if (argument.kind == ASCEND_OPS_ARGUMENT_TENSOR) {
      argument.tensor = &(given.view = ReadView());
      return argument;
    }
    argument.dtype = Number();
    argument.integer = Number();
    const int64_t real_bits = Number();
    std::memcpy(&argument.real, &real_bits, sizeof real_bits);
    argument.integers = (given.integers = List()).data();
    argument.count = given.integers.size();
    argument.text = (given.text = String()).c_str();
    return argument;
  }

  View ReadView() {
    View view{Number(), {}};
    view.tensor.address.offset_bytes = Number();
    view.tensor.dtype = static_cast<DType>(Number());
    view.tensor.sizes = List();
    view.tensor.strides = List();
    return view;
  }

  Sizes List() {
    Sizes values;
    for (int64_t left = Number(); left > 0; --left) values.push_back(Number());
    return values;
  }

  int64_t Number() {
    int64_t value = 0;
    if (!(text_ >> value)) Refuse("the text must have a 64-bit integer, and has none");
    return value;
  }

  std::string String() {
    std::string value;
    if (!(text_ >> std::quoted(value))) Refuse("the text must have a string, and has none");
    return value;
  }

  std::istringstream text_;
  const ChainSlots& slots_;
  int64_t arena_bytes_ = 0;  // the part that is busy during this step
};

}  // namespace

int64_t ReadChain(const char* text, const ChainSlots& slots,
                  const std::function<void(const ChainStep&)>& plan) {
  return ChainReader(text, slots).Read(plan);
}

}  // namespace ascend_ops
