"""`ACLRT_LAUNCH_KERNEL(name)` and its header, which CANN's CMake rules generate for each kernel.

It takes the block count, the stream and the kernel's arguments, with a struct by its address.
"""

from collections.abc import Iterator

from .declarations import Outline

PREFIX = "aclrtlaunch_"


def launchers(outline: Outline) -> Iterator[tuple[str, str, str]]:
    """Each header's name and text, and the definition that must follow its kernel's source."""
    for kernel in outline.kernels:
        if kernel.template or not all(name.isidentifier() for name in kernel.parameters):
            continue
        declared, defined, values = [], [], []
        for text, name in zip(kernel.declared_parameters, kernel.parameters, strict=True):
            star = "*" * bool(outline.field_names([text]))
            declared.append(f"void* {name}" if star or "*" in text else text)
            defined.append(text.removesuffix(name) + star + name)
            values.append(star + name)
        head = f'extern "C" uint32_t {PREFIX}{kernel.own_name}(uint32_t blocks_, void* stream_'
        header = (
            '#pragma once\n#include "acl/acl_base.h"\n'
            f"#define ACLRT_LAUNCH_KERNEL(name) {PREFIX}##name\n{', '.join([head, *declared])});\n"
        )
        launch = f"{kernel.own_name}<<<blocks_, nullptr, stream_>>>({', '.join(values)});"
        definition = kernel.in_own_scope(f"{', '.join([head, *defined])}) {{ {launch} return 0; }}")
        yield f"{PREFIX}{kernel.own_name}.h", header, kernel.on_own_line(definition)
