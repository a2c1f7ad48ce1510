"""The steps that take layers with weights on Ascend, where those are packed for the cube."""

from typing import Any

from . import layers
from .lowering import Lowering
from .program import Call, references
from .steps import Place
from .weights import Recipe

_BOUNDED = ("relu6", "sigmoid", "hardsigmoid")  # they make an infinity finite


class AscendLowering(Lowering):
    def _add_product(self, call: Call, given: dict[str, Any], out: Place, flops: int) -> bool:
        if call.function is layers.product_layer:
            self._steps.add("matmul", given, out, call.label, flops)
        elif _suits_matmul(given):
            self._steps.add(*self._linear(call, given), out, call.label, flops)
        else:
            return False
        return True

    def _linear(self, call: Call, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        arguments = {"a": given["x"], "activation": given.get("activation")}
        if names := self._frozen_names(call):
            return "linear_layer", arguments | {"packed": Recipe("linear", names)}
        plain = {"b": given["weight"], "bias": given["bias"], "transpose_b": True}
        return "matmul", arguments | plain

    def _frozen_filters(
        self, call: Call, given: dict[str, Any], names: tuple[Any, ...]
    ) -> dict[str, Any]:
        if call.function is layers.transposed_layer:
            return {"bias": None, "packed": Recipe("transposed", names)}
        how = (given.get("groups", 1), given.get("dilation", (1, 1)), self._is_only_mixed(call))
        return {"bias": None, "packed": Recipe("convolution", names, how)}

    def _is_only_mixed(self, call: Call) -> bool:
        """Whether a grouped result only feeds sums of all its channels, which one NaN spoils."""
        return (
            call.kwargs.get("groups", 1) > 1
            and call.kwargs.get("activation") not in _BOUNDED
            and all(
                user.function is layers.conv_layer
                and user.kwargs["groups"] == 1
                and call.name not in references({**user.kwargs, "x": None})
                for user in self._users[call.name]
            )
            and call.name not in self._outputs
        )


def _suits_matmul(given: dict[str, Any]) -> bool:
    """With any other epilogue, a linear layer is a 1x1 convolution."""
    is_plain = given.get("residual") is None and "scale" not in given
    return is_plain and given.get("activation") in (None, "relu")
