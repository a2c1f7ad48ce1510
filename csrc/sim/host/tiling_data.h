#pragma once

#include <map>
#include <string>

#include "sim/include/register/tilingdata_base.h"

namespace ascend_sim {

// An object of each class that REGISTER_TILING_DATA_CLASS has named, by its first argument.
std::map<std::string, const optiling::TilingDef*>& RegisteredTilingData();

const optiling::TilingDef& NestedTiling(const optiling::TilingDef& tiling,
                                        const TilingField& field);

}  // namespace ascend_sim
