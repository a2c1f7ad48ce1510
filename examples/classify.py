"""Names what an image shows, with a trained ResNet-50: by torch, and on our kernels.

    python examples/classify.py IMAGE                           on the NPU, or else on the CPU
    python -m ascend_ops simulate examples/classify.py IMAGE    on the simulated device

It needs `pip install pillow huggingface_hub safetensors`, and downloads 100 MB once.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy
import torch
from torch import Tensor, nn

import ascend_ops

WEIGHTS = "timm/resnet50.a1_in1k"
CLASS_NAMES = "microsoft/resnet-50"  # timm's repository does not list ImageNet's
# How those weights expect their input.
SIDE, CROP_SHARE = 224, 0.95
MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def conv_norm(channels: int, filters: int, size: int, stride: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(channels, filters, size, stride, size // 2, bias=False)
    return [conv, nn.BatchNorm2d(filters)]


class Bottleneck(nn.Module):
    def __init__(self, channels: int, inner: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv_norm(channels, inner, 1)
        self.conv2, self.bn2 = conv_norm(inner, inner, 3, stride)
        self.conv3, self.bn3 = conv_norm(inner, 4 * inner, 1)
        shortcut = conv_norm(channels, 4 * inner, 1, stride) if channels != 4 * inner else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())).relu()
        return (self.bn3(self.conv3(y)) + self.downsample(x)).relu()


def stage(channels: int, inner: int, depth: int, stride: int) -> nn.Module:
    rest = (Bottleneck(4 * inner, inner) for _ in range(depth - 1))
    return nn.Sequential(Bottleneck(channels, inner, stride), *rest)


class ResNet50(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv_norm(3, 64, 7, 2)
        self.layer1, self.layer2 = stage(64, 64, 3, 1), stage(256, 128, 4, 2)
        self.layer3, self.layer4 = stage(512, 256, 6, 2), stage(1024, 512, 3, 2)
        self.fc = nn.Linear(2048, 1000)

    def forward(self, x: Tensor) -> Tensor:
        x = nn.functional.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1)
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean((2, 3)))


def read_image(path: Path) -> Tensor:
    """Its middle, as a batch of one."""
    from PIL import Image, ImageOps

    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file).convert("RGB")
    middle = ImageOps.fit(image, (SIDE, SIDE), Image.Resampling.BICUBIC, (1 - CROP_SHARE) / 2)
    pixels = (torch.tensor(numpy.asarray(middle)) / 255 - MEAN) / DEVIATION
    return pixels.permute(2, 0, 1)[None].contiguous()


def download() -> tuple[nn.Module, dict[str, str]]:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    model = ResNet50().eval()
    model.load_state_dict(load_file(hf_hub_download(WEIGHTS, "model.safetensors")))
    config = json.loads(Path(hf_hub_download(CLASS_NAMES, "config.json")).read_bytes())
    return model, config["id2label"]


def top_five(title: str, logits: Tensor, names: dict[str, str]) -> list[int]:
    shares, classes = (each.tolist() for each in logits.cpu().float()[0].softmax(0).topk(5))
    print(title)
    for share, index in zip(shares, classes, strict=True):
        print(f"  {share:6.2%}  {names[str(index)].partition(',')[0]}")
    return classes


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("image", type=Path, help="a file in any format that Pillow reads")
    try:
        image = read_image(parser.parse_args(argv).image)
        model, names = download()
    except ImportError as error:
        parser.error(f"{error}: pip install pillow huggingface_hub safetensors")
    except OSError as error:
        parser.error(str(error))

    device = "npu" if hasattr(torch, "npu") and torch.npu.is_available() else "cpu"
    with torch.no_grad():
        expected = top_five("torch, in float32 on the CPU:", model(image), names)
        fast = ascend_ops.optimize(model.half(), (image.half(),)).to(device)
        print(fast.report)
        actual = top_five(
            f"ascend_ops, in float16 on {device}:", fast(image.half().to(device)), names
        )
    print("The top five agree." if actual == expected else "The top five DIFFER.")
    return int(actual != expected)


if __name__ == "__main__":
    sys.exit(main())
