#pragma once

#include "exe_graph/runtime/infer_shape_context.h"

namespace Ops::Base {

// The first output gets the shape to which the first inputs broadcast.
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputNum);
bool BroadcastShape(const gert::Shape* in1Shape, const gert::Shape* in2Shape,
                    gert::Shape* outShape);
bool BroadcastShape(const std::vector<const gert::Shape*>& inShapes, gert::Shape* outShape);

}  // namespace Ops::Base
