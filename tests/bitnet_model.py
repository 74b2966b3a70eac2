"""Small random BitNets, run by the ternary layers of `transformers` and saved as publishers do."""

import copy

import numpy as np
import torch
import transformers
from oracle import SMALL, edit_json, randomize, save_model
from safetensors.torch import save_file
from transformers.integrations.bitnet import AutoBitLinear, BitLinear, pack_weights

SIZES = {
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_attention_heads": 8,
    "tie_word_embeddings": True,
}

# The quantization_config of each way to publish one.
STYLES = {
    "multiplied": {"linear_class": "autobitlinear", "quantization_mode": "offline"},
    "divided": {},
    "online": {"linear_class": "autobitlinear", "quantization_mode": "online"},
}


def make_master(model_type="bitnet", **changes):
    """A model with the float weights that training keeps."""
    torch.manual_seed(158)
    config = transformers.AutoConfig.for_model(model_type, **{**SMALL, **SIZES, **changes})
    return randomize(transformers.AutoModelForCausalLM.from_config(config).eval())


def projections(model):
    return [(name, module) for name, module in model.named_modules() if name.endswith("_proj")]


def levels_and_magnitude(weights):
    """The magnitude is a bfloat16, as in the published model."""
    weights = torch.as_tensor(weights)
    magnitude = weights.abs().mean().bfloat16().float()
    return (weights / magnitude).round().clamp(-1, 1), magnitude.reshape(1)


def ternary_layer(linear, style):
    """The layer that runs these master weights, and the tensors that its checkpoint holds."""
    weights = linear.weight.data
    sizes = (linear.in_features, linear.out_features)
    if style == "online":
        layer = AutoBitLinear(*sizes, bias=False, online_quant=True)
        layer.weight.data = weights
        return layer, {"weight": weights}

    levels, magnitude = levels_and_magnitude(weights)
    packed = pack_weights(levels.clone())
    if style == "multiplied":
        layer = AutoBitLinear(*sizes, bias=False, dtype=torch.float32)
        layer.weight.data, layer.weight_scale = levels, magnitude
        return layer, {"weight": packed, "weight_scale": magnitude.bfloat16()}
    layer = BitLinear(*sizes, bias=False, dtype=torch.float32)
    layer.weight, layer.weight_scale = packed, 1 / magnitude
    return layer, {"weight": packed, "weight_scale": 1 / magnitude}


def save_ternary(master, style, folder):
    """Writes the folder, and returns the model that it stands for."""
    save_model(master, folder)
    model = copy.deepcopy(master)
    tensors = {name: parameter.data for name, parameter in master.named_parameters()}
    for name, linear in projections(master):
        layer, saved = ternary_layer(linear, style)
        model.set_submodule(name, layer)
        tensors |= {f"{name}.{part}": tensor for part, tensor in saved.items()}
    save_file(tensors, folder / "model.safetensors")
    quantization = {"quant_method": "bitnet", **STYLES[style]}
    edit_json(folder / "config.json", quantization_config=quantization)
    return model


def i2_s_bytes(levels, magnitude):
    codes = (np.asarray(levels) + 1).astype(np.uint8).reshape(-1, 4, 32)
    packed = codes[:, 0] << 6 | codes[:, 1] << 4 | codes[:, 2] << 2 | codes[:, 3]
    return packed.tobytes() + np.float32(magnitude).tobytes() + bytes(28)
