"""The contestants. Each may convert a row's model ahead of time, and then loads what to time."""

import functools
import importlib.metadata
import importlib.util
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import ascend_ops

from .rows import Layer, Row, as_list, stock_function

Work = Callable[[], Any]


@dataclass(frozen=True)
class Converter:
    write: Callable[[Row, Path], float | None]  # ours returns the seconds that `optimize` took
    packages: tuple[str, ...] = ()
    is_specific: bool = False  # to the batch, the dtype and the processor


@dataclass(frozen=True)
class Contestant:
    """A library at one of its settings. The fastest of those with one `name` stands for it."""

    name: str
    load: Callable[[Row, Path], Work]
    setting: str = ""
    converter: Converter | None = None
    runtime: str = ""  # the package that runs it, if that is not torch
    takes: Callable[[Row], bool] = bool

    @property
    def packages(self) -> tuple[str, ...]:
        own = (self.runtime,) if self.runtime else ()
        return own + (self.converter.packages if self.converter else ())

    def is_installed(self) -> bool:
        return all(map(importlib.util.find_spec, self.packages))


def _convolves(row: Row) -> bool:
    return not isinstance(row, Layer) or row.convolves


def _is_float32(row: Row) -> bool:
    return row.dtype == torch.float32


def _laid_out(row: Row, tensors: Any, channels_last: bool) -> list[Tensor]:
    layout = torch.channels_last if channels_last else torch.contiguous_format
    return [
        x.to(row.dtype, memory_format=layout if x.dim() == 4 else torch.preserve_format)
        for x in tensors
    ]


def _optimize(row: Row, directory: Path) -> float:
    model, example = row.model().to(row.dtype), tuple(_laid_out(row, row.inputs(), False))
    start = time.perf_counter()
    fast = ascend_ops.optimize(model, example, fast_math=row.fast_math)
    seconds = time.perf_counter() - start
    torch.save(fast, directory / "fast.pt")
    return seconds


def _optimized(row: Row, directory: Path) -> Work:
    fast = torch.load(directory / "fast.pt", weights_only=False)
    return functools.partial(fast, *_laid_out(row, row.inputs(), False))


def _our_call(row: Layer, _: Path, channels_last: bool = False) -> Work:
    call = row.call()
    options = call.kwargs | ({"fast_math": True} if row.fast_math else {})
    tensors = _laid_out(row, call.args, channels_last)
    return functools.partial(getattr(ascend_ops, call.op), *tensors, **options)


def _eager(row: Row, _: Path, channels_last: bool = False) -> Work:
    if isinstance(row, Layer):
        call = row.call()
        return functools.partial(stock_function(call), *_laid_out(row, call.args, channels_last))
    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = row.model().to(row.dtype).to(memory_format=layout)
    return functools.partial(model, *_laid_out(row, row.inputs(), channels_last))


def _copy(row: Layer, _: Path) -> Work:
    """As many bytes as the result, into memory that is already mapped."""
    (answer,) = row.answer()
    return functools.partial(torch.zeros_like(answer).copy_, answer)


def _compile(row: Row, directory: Path) -> None:
    """Ahead of time, which spares each call Dynamo's guards and a wrapper in Python."""
    model = row.model().to(row.dtype).to(memory_format=torch.channels_last)
    exported = torch.export.export(model, tuple(_laid_out(row, row.inputs(), True)))
    # It cannot take CXX="ccache g++", and its trial builds of each instruction set are slow.
    settings = {"freezing": True, "cpp.cxx": ("g++",), "cpp.vec_isa_ok": True}
    torch._inductor.aoti_compile_and_package(
        exported, package_path=str(directory / "model.pt2"), inductor_configs=settings
    )


def _compiled(row: Row, directory: Path) -> Work:
    """aoti_load_package would first import the compiler, and make its trial builds."""
    path = str(directory / "model.pt2")
    loader = torch._C._aoti.AOTIModelPackageLoader(path, "model", False, 1, -1)
    return functools.partial(loader.run, _laid_out(row, row.inputs(), True))


def _export_onnx(row: Row, directory: Path) -> None:
    """The tracing exporter keeps GlobalAveragePool, which ONNX Runtime has in its own layout."""
    inputs = [x[:1] for x in row.inputs()]
    names = [f"x{index}" for index in range(len(inputs))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            row.model(),
            tuple(inputs),
            directory / "model.onnx",
            input_names=names,
            dynamic_axes={name: {0: "batch"} for name in names},
            dynamo=False,
        )


def _feed(row: Row) -> dict[str, Any]:
    return {f"x{index}": x.numpy() for index, x in enumerate(row.inputs())}


def _onnx_runtime(row: Row, directory: Path) -> Work:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_free_dimension_override_by_name("batch", row.batch)
    session = onnxruntime.InferenceSession(
        directory / "model.onnx", options, providers=["CPUExecutionProvider"]
    )
    return functools.partial(session.run, None, _feed(row))


def _openvino(row: Row, directory: Path) -> Work:
    import openvino

    core, feed = openvino.Core(), _feed(row)
    model = core.read_model(directory / "model.onnx")
    model.reshape({name: list(x.shape) for name, x in feed.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "INFERENCE_PRECISION_HINT": "f32" if row.dtype == torch.float32 else "bf16",
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer(feed, share_inputs=True, share_outputs=True).to_tuple()


def _export_ncnn(row: Row, directory: Path) -> None:
    import pnnx

    image = row.inputs()[0][:1]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.jit.trace(row.model(), image, check_trace=False).save(f"{scratch}/model.pt")
        options = [f"inputshape=[{','.join(map(str, image.shape))}]", "fp16=0"]
        options += [f"ncnn{kind}={directory}/model.{kind}" for kind in ("param", "bin")]
        command = [pnnx.EXEC_PATH, "model.pt", *options]
        subprocess.run(command, cwd=scratch, check=True, capture_output=True)


def _ncnn(row: Row, directory: Path) -> Work:
    """Image by image, which is faster than its own batches."""
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = torch.get_num_threads()
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_packed = net.opt.use_bf16_storage = row.dtype == torch.bfloat16
    net.load_param(str(directory / "model.param"))
    net.load_model(str(directory / "model.bin"))
    names, images = sorted(net.output_names()), row.inputs()[0].numpy()

    def run(image: Any) -> list[Any]:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image))
            return [extractor.extract(name)[1].numpy()[None] for name in names]

    return lambda: list(zip(*map(run, images), strict=True))


def tensors_of(result: Any) -> list[Tensor]:
    """Whatever a contestant returns, in float32. A tuple in its list holds an output's images."""
    outputs = [each if isinstance(each, tuple) else (each,) for each in as_list(result)]
    return [torch.cat([torch.as_tensor(x) for x in parts]).float() for parts in outputs]


def _in_both_layouts(name: str, load: Callable[..., Work]) -> list[Contestant]:
    last = functools.partial(load, channels_last=True)
    return [
        Contestant(name, load, "NCHW"),
        Contestant(name, last, "channels_last", takes=_convolves),
    ]


_ONNX = Converter(_export_onnx, ("onnx",))
_PNNX = Converter(_export_ncnn, ("pnnx",))

OPTIMIZED = Contestant("ours", _optimized, converter=Converter(_optimize))
OUR_CALLS = _in_both_layouts("ours, eager", _our_call)
COPY = Contestant("copy", _copy)
EAGER = _in_both_layouts("torch", _eager)
PEERS = {
    "onnxruntime": [
        # It has no bfloat16 convolution.
        Contestant(
            "ONNX Runtime",
            _onnx_runtime,
            converter=_ONNX,
            runtime="onnxruntime",
            takes=_is_float32,
        )
    ],
    "openvino": [Contestant("OpenVINO", _openvino, converter=_ONNX, runtime="openvino")],
    "ncnn": [Contestant("ncnn", _ncnn, converter=_PNNX, runtime="ncnn", takes=_convolves)],
    "inductor": [
        Contestant("Inductor", _compiled, converter=Converter(_compile, is_specific=True))
    ],
    "torch": EAGER,
}


def versions(packages: tuple[str, ...]) -> list[str]:
    return [f"{name} {importlib.metadata.version(name)}" for name in packages]
