"""Loads a folder that GPTQ's or AWQ's tools have saved."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from tilegemm.words import require

from .forwards import CONV1D, LINEAR, name_of
from .four_bits import QuantizedLinear
from .quantizing import weight_of
from .tensors import HALVES

# AutoGPTQ and early AutoAWQ keep the settings in a file of their own, whose name says which method they are for.
OWN_FILES = {"quantize_config.json": "gptq", "quant_config.json": "awq"}
# Older releases of transformers saved these buffers, which a model now computes.
COMPUTED = r"\.(rotary_emb\.inv_freq|position_ids|attn\.(masked_)?bias|attention\.(masked_)?bias)$"


class Format(NamedTuple):
    method: str
    group_size: int | None  # None if layers differ in it
    version: int = 1
    borrows: bool = False  # its writer is known to let a zero point of 0 borrow from the next


@contextlib.contextmanager
def blaming(what: str) -> Iterator[None]:
    """Each library has errors of its own for a bad file, and few of them name it."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        cause = str(error).removeprefix("tilegemm: ") if isinstance(error, ValueError) else repr(error)
        raise ValueError(f"tilegemm: {what}: {cause}") from error


def read_json(path: Path) -> dict[str, Any]:
    with blaming(f"{path} cannot be read"):
        content = json.loads(path.read_bytes())
    require(isinstance(content, dict), f"{path} does not hold a JSON object")
    return dict(content)


def format_of(folder: Path, config: dict[str, Any]) -> Format:
    settings = config.get("quantization_config")
    for name, method in OWN_FILES.items():
        if not settings and (folder / name).exists():
            settings = {"quant_method": method} | read_json(folder / name)
    if not isinstance(settings, dict):
        raise ValueError(f"tilegemm: {folder} has no quantization_config, so it is no GPTQ or AWQ checkpoint")

    def setting(*names: str) -> Any:
        return next((settings[name] for name in names if settings.get(name) is not None), None)

    method, bits, size = (
        str(setting("quant_method")).lower(),
        setting("bits", "w_bit"),
        setting("group_size", "q_group_size"),
    )
    require(method in ("gptq", "awq"), f"{folder} is quantised by {method!r}, and only GPTQ and AWQ can be loaded")
    require(bits == 4, f"{folder} has codes of {bits!r} bits, and only those of 4 can be loaded")
    require(type(size) is int, f"{folder} has the group size {size!r}, which is no whole number")
    size = None if setting("dynamic") else size
    if method == "awq":
        layout = str(setting("version", "format") or "gemm").lower()
        require(layout == "gemm", f"{folder} has AWQ's layout {layout!r}, and only 'gemm' can be loaded")
        return Format(method, size)
    layout = "marlin" if setting("is_marlin_format") else str(setting("checkpoint_format", "format") or "gptq").lower()
    require(
        layout in ("gptq", "gptq_v2"),
        f"{folder} has GPTQ's layout {layout!r}, and only 'gptq' and 'gptq_v2' can be loaded",
    )
    return Format(method, size, 1 if layout == "gptq" else 2, "gptqmodel" in str(setting("meta")).lower())


def weight_files(folder: Path) -> list[Path]:
    for suffix in ("safetensors", "bin"):
        for index in sorted(folder.glob(f"*.{suffix}.index.json")):
            names = read_json(index).get("weight_map")
            if not isinstance(names, dict) or any(Path(str(name)).name != name for name in names.values()):
                raise ValueError(f"tilegemm: {index} must have a weight_map that names files in its own folder")
            return sorted({folder / name for name in names.values()})
        # A trainer leaves its own state beside the weights.
        if files := sorted(set(folder.glob(f"[!.]*.{suffix}")) - {folder / "training_args.bin"}):
            return files
    raise ValueError(f"tilegemm: {folder} has no weights, in .safetensors or .bin files")


def read_tensors(folder: Path) -> dict[str, Tensor]:
    from safetensors.torch import load_file

    tensors: dict[str, Tensor] = {}
    for path in weight_files(folder):
        with blaming(f"{path} cannot be read"):
            more = dict(torch.load(path, "cpu", weights_only=True) if path.suffix == ".bin" else load_file(path))
        repeated = sorted(more.keys() & tensors.keys())
        require(not repeated, f"{path} has {repeated[:1]}, and so has another file in its folder")
        tensors |= more
    return tensors


def layer_from(parts: dict[str, Tensor], saved: Format) -> QuantizedLinear:
    for name in ("qzeros", "scales"):
        require(name in parts, f"it has no {name}")
    qweight, qzeros, scales, bias = parts["qweight"], parts["qzeros"], parts["scales"], parts.get("bias")
    require(scales.dim() == 2 and scales.is_floating_point(), "its scales are no matrix of floating-point numbers")
    if saved.method == "awq":
        return QuantizedLinear.from_awq(qweight, qzeros, scales, bias, group_size=saved.group_size)
    # Some writers leave g_idx as zeros if the inputs are in order.
    g_idx = parts["g_idx"] if "g_idx" in parts and parts["g_idx"].any() else None
    version = saved.version
    if version == 1 and saved.borrows:
        qzeros, version = qzeros + 0x11111111, 2
    if saved.group_size is not None and saved.group_size > 0:
        groups = -(-8 * len(qweight) // saved.group_size)
        require(
            len(scales) == groups,
            f"it has {len(scales)} groups, but the config's size of {saved.group_size} makes {groups}",
        )
    return QuantizedLinear.from_gptq(qweight, qzeros, scales, g_idx, bias, version=version, group_size=saved.group_size)


def put_layer(model: torch.nn.Module, name: str, parts: dict[str, Tensor], saved: Format) -> None:
    old: Any = dict(model.named_modules()).get(name)
    require(name_of(type(old)) in (LINEAR, CONV1D), f"{type(model).__name__} has no linear layer of that name")
    # AutoGPTQ saves a bias of zeros for a layer that has none.
    if old.bias is None and "bias" in parts and not parts["bias"].any():
        del parts["bias"]
    require(old.bias is None or "bias" in parts, "it has no bias")
    layer = layer_from(parts, saved)
    found, expected = (layer.out_features, layer.in_features), tuple(weight_of(old).shape)
    require(found == expected, f"it is {found}, but the config makes it {expected}")
    model.set_submodule(name, layer)


def empty_model(folder: Path, config: dict[str, Any], dtype: torch.dtype | None) -> Any:
    import accelerate
    import transformers

    with blaming(f"transformers cannot use {folder / 'config.json'}"):
        settings = transformers.AutoConfig.for_model(**{k: v for k, v in config.items() if k != "quantization_config"})
        kind = getattr(transformers, str((settings.architectures or [""])[0]), None)
        if not isinstance(kind, type) or not issubclass(kind, transformers.PreTrainedModel):
            raise LookupError(f"it has no model for the architectures {settings.architectures}")
        dtype = dtype or (settings.dtype if settings.dtype in HALVES else torch.float16)
        with accelerate.init_empty_weights():
            model = cast(Any, kind)._from_config(settings, dtype=dtype)
    if (folder / "generation_config.json").exists():
        model.generation_config = transformers.GenerationConfig.from_dict(read_json(folder / "generation_config.json"))
    return model


def load_quantized(
    folder: str | os.PathLike[str], *, device: str | torch.device = "cuda", dtype: torch.dtype | None = None
) -> Any:
    """The Hugging Face model of a GPTQ or AWQ checkpoint, with QuantizedLinear layers, ready for inference.

    `dtype` is half or bfloat16, by default the config's. No code in the folder is run.
    """
    require(dtype is None or dtype in HALVES, f"the type is torch.float16 or torch.bfloat16, and not {dtype}")
    path = Path(folder).expanduser()
    config = read_json(path / "config.json")
    saved = format_of(path, config)
    model = empty_model(path, config, dtype)
    tensors = read_tensors(path)
    names = [key.removesuffix(".qweight") for key in tensors if key.endswith(".qweight")]
    require(bool(names), f"{path} has no quantised layer")
    expected = model.state_dict()
    for name in names:
        keys = (part for part in ("qweight", "qzeros", "scales", "g_idx", "bias") if f"{name}.{part}" in tensors)
        parts = {part: tensors.pop(f"{name}.{part}").to(device) for part in keys}
        with blaming(f"the layer {name} of {path}"):
            put_layer(model, name, parts, saved)
        for part in ("weight", "bias"):
            expected.pop(f"{name}.{part}", None)

    for key, tensor in tensors.items():
        require(key in expected or bool(re.search(COMPUTED, key)), f"{path} has {key}, which the model does not")
        if key in expected:
            wanted = tuple(expected[key].shape)
            require(
                tensor.shape == wanted, f"{key} of {path} is {tuple(tensor.shape)}, but the config makes it {wanted}"
            )
    rest = {key: tensor.to(device, expected[key].dtype) for key, tensor in tensors.items() if key in expected}
    model.load_state_dict(rest, strict=False, assign=True)
    if not isinstance(model.get_output_embeddings(), QuantizedLinear):
        model.tie_weights()
    missing = [key for key, parameter in model.named_parameters() if parameter.is_meta]
    require(not missing, f"{path} lacks {', '.join(missing[:3])}")
    return model.to(device).eval()
