"""Seeded prompts and models."""

import numpy as np
import torch
from checkpoints import make_model

GRID = (4, 6)


def make_inputs(config):
    """Random text, with an image in it for a model that can see."""
    rng = np.random.default_rng(5)
    ids = rng.integers(10, 40, 20)
    if not (vision := config.get("vision_config")):
        return ids, None, {}
    ids[4:10] = config["image_token_id"]
    size = vision["in_channels"] * vision["temporal_patch_size"] * vision["patch_size"] ** 2
    patches = rng.uniform(-1, 1, (GRID[0] * GRID[1], size)).astype(np.float32)
    extras = {
        "pixel_values": torch.from_numpy(patches),
        "image_grid_thw": torch.tensor([[1, *GRID]]),
        "mm_token_type_ids": torch.from_numpy(ids == config["image_token_id"])[None].long(),
    }
    return ids, patches, extras


def make_qwen3_5(**options):
    """Its text norms add 1 to their weights, which would drive the int8 inputs out of range."""
    model = make_model("Qwen3.5", **options)
    for name, tensor in model.tensors.items():
        if name.endswith("norm.weight") and "language" in name and "linear_attn" not in name:
            tensor -= 1
    return model
