#pragma once

#include "platform/soc_spec.h"
#include "register/op_impl_registry.h"

namespace Ops::Base {

// Whether the chip has the register-level API, as the 950 does.
bool IsRegbaseSocVersion(const gert::ExtendedKernelContext* context);
// A shape of (1) in place of a scalar's.
const gert::Shape& EnsureNotScalar(const gert::Shape& inShape);

}  // namespace Ops::Base
