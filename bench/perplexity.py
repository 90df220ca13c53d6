"""A Hugging Face model's perplexity on a text, before and after tilegemm_torch.quantize."""

import sys
from pathlib import Path
from typing import Any

import torch
import transformers

import tilegemm_torch as tg

WINDOW = 1024


def perplexity(model: Any, tokens: torch.Tensor) -> float:
    windows = tokens[: len(tokens) // WINDOW * WINDOW].view(-1, 1, WINDOW)
    return float(torch.stack([model(window, labels=window).loss for window in windows]).mean().exp())


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit("usage: perplexity.py MODEL TEXT")
    torch.set_grad_enabled(False)
    name, text = sys.argv[1], Path(sys.argv[2]).read_text()
    tokens = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids[0].cuda()

    def load() -> Any:
        return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float16).cuda()

    print(f"{len(tokens)} tokens. In half: {perplexity(load(), tokens):.2f}")
    for size in (128, 32):
        model, decoded = tg.quantize(load(), size), load()
        for path, layer in model.named_modules():
            if isinstance(layer, tg.QuantizedLinear):
                plain = decoded.get_submodule(path)
                plain.weight.data = layer.weight if isinstance(plain, torch.nn.Linear) else layer.weight.mT
        ours, theirs = perplexity(model, tokens), perplexity(decoded, tokens)
        print(f"Four bits in groups of {size}: {ours:.2f}; those weights decoded to half, on PyTorch: {theirs:.2f}")


if __name__ == "__main__":
    main()
