// What the device compiler provides without any #include. Every .asc file starts with this.
#pragma once

#include "ascend_sim/launch.h"
