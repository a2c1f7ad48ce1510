// The vendor's header for a plain `printf` in kernels.
#pragma once

#include <cstdio>
