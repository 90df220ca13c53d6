"""Folders in the layouts that GPTQ's and AWQ's tools save, written here from a small random model."""

import json

import pytest
import torch
from helpers import AWQ_ORDER, assert_near, packed

import tilegemm_torch as tg

transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")
GROUP = 32
FIRST = "model.layers.0.self_attn.q_proj"
SETTINGS = {
    "transformers": ("config.json", {"quant_method": "gptq", "bits": 4, "group_size": GROUP, "desc_act": True}),
    "GPTQModel": (
        "config.json",
        {"quant_method": "gptq", "bits": 4, "group_size": GROUP, "checkpoint_format": "gptq_v2"},
    ),
    "AutoGPTQ": ("quantize_config.json", {"bits": 4, "group_size": GROUP, "desc_act": False}),
    "AutoAWQ": ("config.json", {"quant_method": "awq", "bits": 4, "group_size": GROUP, "version": "gemm"}),
    "early AutoAWQ": ("quant_config.json", {"w_bit": 4, "q_group_size": GROUP, "zero_point": True, "version": "GEMM"}),
}


class Folder:
    """`model` is the float model whose weights the checkpoint stands for."""

    def __init__(self, tool, tied=True):
        config = transformers.Qwen2Config(
            vocab_size=40,
            hidden_size=64,
            intermediate_size=96,
            num_hidden_layers=1,
            num_attention_heads=2,
            num_key_value_heads=1,
            tie_word_embeddings=tied,
            architectures=["Qwen2ForCausalLM"],
        )
        self.model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float16).eval()
        self.tool, (self.file, settings) = tool, SETTINGS[tool]
        self.config, self.settings = json.loads(config.to_json_string()), dict(settings)
        self.tensors = dict(self.model.state_dict())
        if tied:
            del self.tensors["lm_head.weight"]
        for name, layer in self.model.model.named_modules(prefix="model"):
            if isinstance(layer, torch.nn.Linear):
                del self.tensors[f"{name}.weight"]
                self.tensors |= {f"{name}.{part}": tensor for part, tensor in self.quantized(layer).items()}

    def quantized(self, layer):
        outputs, inputs = layer.weight.shape
        codes, zeros = torch.randint(16, (inputs, outputs)), torch.randint(1, 16, (inputs // GROUP, outputs))
        scales = (torch.randint(1, 9, zeros.shape) / 512).half()
        groups = (torch.randperm if self.settings.get("desc_act") else torch.arange)(inputs) // GROUP
        layer.weight.data = ((codes - zeros[groups]) * scales[groups]).mT.contiguous()
        if "AWQ" in self.tool:
            return {"qweight": packed(codes, 1, AWQ_ORDER), "qzeros": packed(zeros, 1, AWQ_ORDER), "scales": scales}
        stored_zeros = packed(zeros if self.tool == "GPTQModel" else zeros - 1, 1, range(8))
        parts = {"qweight": packed(codes, 0, range(8)), "qzeros": stored_zeros, "scales": scales, "g_idx": groups.int()}
        return parts | ({"bias": torch.zeros(outputs).half()} if self.tool == "AutoGPTQ" and layer.bias is None else {})

    def save(self, path):
        own = {"quantization_config": self.settings} if self.file == "config.json" else {}
        (path / self.file).write_text(json.dumps(self.settings))
        (path / "config.json").write_text(json.dumps(self.config | own))
        names = list(self.tensors)
        if self.tool == "early AutoAWQ":
            torch.save(self.tensors, path / "pytorch_model.bin")
        elif self.tool == "transformers":
            files = {name: f"model-0000{i % 2}-of-00002.safetensors" for i, name in enumerate(names)}
            (path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
            for file in set(files.values()):
                safetensors.save_file({name: self.tensors[name] for name in names if files[name] == file}, path / file)
        else:
            safetensors.save_file(self.tensors, path / "gptq_model-4bit-32g.safetensors")
        return path


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("tool", SETTINGS)
def test_each_tools_folder_loads(tool, device, tmp_path):
    folder = Folder(tool, tied=tool != "AutoAWQ")
    model = tg.load_quantized(str(folder.save(tmp_path)), device=device)
    assert sum(isinstance(module, tg.QuantizedLinear) for module in model.modules()) == 7
    for name, expected in folder.model.state_dict().items():
        owner, _, attribute = name.rpartition(".")
        assert torch.equal(getattr(model.get_submodule(owner), attribute).cpu(), expected), name
    if device != "cpu":
        tokens = torch.arange(12, device=device)[None]
        assert_near(model(tokens).logits, folder.model.to(device)(tokens).logits)
        assert model.generate(tokens, max_new_tokens=2, do_sample=False, pad_token_id=0).shape[1] > 12


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda x: x.settings.update(bits=8), "8 bits"),
        (lambda x: x.settings.update(group_size=64), "the config's size of 64"),
        (lambda x: x.settings.update(group_size="32"), "no whole number"),
        (lambda x: x.settings.update(quant_method="bitsandbytes"), "'bitsandbytes'"),
        (lambda x: x.settings.update(checkpoint_format="marlin"), "'marlin'"),
        (lambda x: x.settings.update(quant_method="awq", version="gemv"), "'gemv'"),
        (lambda x: x.settings.update(quant_method="awq", checkpoint_format=None), "the layer model.layers.0"),
        (lambda x: x.settings.clear(), "quantised by"),
        (lambda x: x.config.update(intermediate_size=128), "the config makes it"),
        (lambda x: x.config.update(vocab_size=41), "embed_tokens.weight .* the config makes it"),
        (lambda x: x.config.update(model_type="unheard of"), "transformers cannot use"),
        (lambda x: x.config.update(hidden_act="Silu"), "config.json: .*Silu"),
        (lambda x: x.config.update(architectures=["pipeline"]), "no model for"),
        (lambda x: x.tensors.pop(f"{FIRST}.scales"), "q_proj .* no scales"),
        (lambda x: x.tensors.pop(f"{FIRST}.bias"), "q_proj .* no bias"),
        (lambda x: x.tensors.pop("model.norm.weight"), "lacks model.norm.weight"),
        (lambda x: x.tensors.update({"model.act.scales": torch.ones(2)}), "model.act.scales, which the model does not"),
        (lambda x: x.tensors[f"{FIRST}.g_idx"].add_(1), "q_proj .* g_idx"),
    ],
)
def test_a_folder_that_does_not_fit_is_refused(spoil, cause, tmp_path):
    folder = Folder("GPTQModel")
    spoil(folder)
    with pytest.raises(ValueError, match=f"^tilegemm: .*{cause}"):
        tg.load_quantized(folder.save(tmp_path), device="cpu")


@pytest.mark.parametrize("name", ["config.json", "model.safetensors.index.json", "model-00001-of-00002.safetensors"])
def test_a_file_that_is_cut_short_or_missing_is_named(name, tmp_path):
    file = Folder("transformers").save(tmp_path) / name
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"^tilegemm: .*{name} cannot be read"):
        tg.load_quantized(tmp_path, device="cpu")
    with pytest.raises(ValueError, match=r"^tilegemm: .*config\.json cannot be read"):
        tg.load_quantized(tmp_path / "elsewhere", device="cpu")
