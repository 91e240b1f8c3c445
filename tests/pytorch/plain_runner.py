"""A model's forward pass in NumPy, from an unsharded export's tensors.

It shares nothing with linsparse or Transformers. A float16 layer sums in float32, in the order of
k. Other sums are in float64. Each module's output is rounded to float16.
"""

import math

import numpy as np
from checkpoints import head_width, scales_of, to_float16
from layouts import heads_of

ROW_PARALLEL = ("o_proj", "out_proj", "down_proj", "attn.proj", "linear_fc2")


def wide(x):
    return x.astype(np.float64)


def half(x):
    return x.astype(np.float16)


def sigmoid(x):
    return (1 + np.tanh(wide(x) / 2)) / 2


def silu(x):
    return wide(x) * sigmoid(x)


def rotate(x, angles):
    """x is [tokens, heads, width], and angles [tokens, pairs]. Further columns stay as they are."""
    cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
    a, b, rest = np.split(wide(x), [angles.shape[1], 2 * angles.shape[1]], -1)
    return half(np.concatenate([a * cos - b * sin, b * cos + a * sin, rest], -1))


def attend(q, k, v, *, causal):
    k, v = (wide(each).repeat(q.shape[1] // k.shape[1], 1) for each in (k, v))
    scores = np.einsum("ihd,jhd->hij", wide(q), k) / math.sqrt(q.shape[-1])
    if causal:
        scores = np.where(np.tri(len(q), dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return half(np.einsum("hij,jhd->ihd", weights, v).reshape(len(q), -1))


def gelu(x):
    return half(wide(x) * (1 + np.vectorize(math.erf)(wide(x) / math.sqrt(2))) / 2)


def gelu_tanh(x):
    x = wide(x)
    return half(x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2)


class PlainRunner:
    def __init__(self, model, tp=1, runtime="vllm", scale_bits=32):
        self.config, self.text, self.tensors = model.config, model.text_config, model.tensors
        self.tp, self.runtime, self.scale_bits = tp, runtime, scale_bits
        self.root = "model.language_model" if "text_config" in self.config else "model"
        self.is_qwen3_5 = self.config["model_type"] == "qwen3_5"

    def floats(self, name):
        return wide(to_float16(self.tensors[name]))

    def bias(self, module):
        return self.floats(f"{module}.bias") if f"{module}.bias" in self.tensors else 0

    def is_int8(self, layer):
        return f"{layer}.deq_scale" in self.tensors

    def columns(self, layer, k):
        """Those of each rank."""
        if not layer.endswith(ROW_PARALLEL):
            return [np.arange(k)]
        if not layer.endswith("o_proj"):
            return np.split(np.arange(k), range(-(-k // self.tp), k, -(-k // self.tp)))
        q, kv = self.text["num_attention_heads"], self.text["num_key_value_heads"]
        head = np.arange(k) // head_width(self.text)
        ranks = (heads_of(q, rank, self.tp, q == kv) for rank in range(self.tp))
        return [np.flatnonzero(np.isin(head, heads)) for heads in ranks]

    def quantize(self, layer, x):
        scale, offset = (self.floats(f"{layer}.input_{part}") for part in ("scale", "offset"))
        scaled = wide(x) * wide(half(1 / scale.astype(np.float32)))
        if self.runtime == "mindie":
            with np.errstate(over="ignore"):
                return np.rint(wide(half(wide(half(scaled)) + offset)).clip(-128, 127))
        return np.rint(wide((scaled + offset).astype(np.float32)).clip(-128, 127))

    def product(self, layer, x, columns, rank):
        if not self.is_int8(layer):
            weight = self.floats(f"{layer}.weight")[:, columns].astype(np.float32)
            sums = (x[..., None, :] * weight).cumsum(-1)[..., -1]
            return half(sums + np.float32(self.bias(layer) if rank == 0 else 0))
        sums = self.quantize(layer, x) @ wide(self.tensors[f"{layer}.weight"][:, columns]).T
        sums += self.tensors[f"{layer}.quant_bias"] if rank == 0 else 0
        bits = scales_of(self.tensors[f"{layer}.deq_scale"]).view(np.uint32)
        scales = (bits >> (32 - self.scale_bits) << (32 - self.scale_bits)).view(np.float32)
        return half(((sums + 0.0).astype(np.float32) * scales).clip(-65504, 65504))

    def linear(self, layer, x):
        config = self.text if self.is_qwen3_5 else self.config
        if layer == "lm_head" and config.get("tie_word_embeddings"):
            layer = f"{self.root}.embed_tokens"
        shares = enumerate(self.columns(layer, x.shape[-1]))
        first, *others = (self.product(layer, x[..., cut], cut, rank) for rank, cut in shares)
        return sum(others, first)

    def rms_norm(self, norm, x, gate=None):
        if f"{norm}.module.weight" in self.tensors:
            norm += ".module"
        mean_square = np.square(wide(x)).mean(-1, keepdims=True)
        unit = wide(x) / np.sqrt(mean_square + self.text.get("rms_norm_eps", 1e-6))
        weight = self.floats(f"{norm}.weight")
        if gate is not None:
            return half(unit * weight) * half(silu(gate))
        scaled = unit * (half(1 + weight) if self.is_qwen3_5 else weight)
        return half((wide(half(scaled)) if self.runtime == "vllm" else scaled) + self.bias(norm))

    def layer_norm(self, norm, x):
        centred = wide(x) - wide(x).mean(-1, keepdims=True)
        unit = centred / np.sqrt(centred.var(-1, keepdims=True) + 1e-6)
        return half(unit * self.floats(f"{norm}.weight") + self.bias(norm))

    def attention_block(self, layer, x, angles):
        x = self.rms_norm(f"{layer}.input_layernorm", x)
        if f"{layer}.linear_attn.A_log" in self.tensors:
            return self.linear_attention(f"{layer}.linear_attn", x)
        block, shape = f"{layer}.self_attn", (len(x), -1, head_width(self.text))
        q, k, v = (self.linear(f"{block}.{part}_proj", x).reshape(shape) for part in "qkv")
        gate = 1
        if self.is_qwen3_5:
            q, gate = q[:, 0::2], half(sigmoid(q[:, 1::2])).reshape(len(x), -1)
        if f"{block}.q_norm.weight" in self.tensors:
            q, k = self.rms_norm(f"{block}.q_norm", q), self.rms_norm(f"{block}.k_norm", k)
        mixed = attend(rotate(q, angles), rotate(k, angles), v, causal=True)
        return self.linear(f"{block}.o_proj", mixed * gate)

    def linear_attention(self, block, x):
        mixed, z, a, b = (self.linear(f"{block}.in_proj_{part}", x) for part in ("qkv", *"zab"))
        taps = self.floats(f"{block}.conv1d.weight")[:, 0]
        padded = np.pad(wide(mixed), [(taps.shape[1] - 1, 0), (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, taps.shape[1], 0)
        mixed = wide(half(silu(half((windows * taps).sum(-1)))))

        heads, key_heads = a.shape[1], self.text["linear_num_key_heads"]
        width = self.text["linear_key_head_dim"]
        q, k, v = np.split(mixed, [key_heads * width, 2 * key_heads * width], -1)
        q, k = (each.reshape(len(x), -1, width).repeat(heads // key_heads, 1) for each in (q, k))
        q, k = (each / np.sqrt(np.square(each).sum(-1, keepdims=True) + 1e-6) for each in (q, k))
        v = v.reshape(len(x), heads, -1)
        steps = np.logaddexp(0, wide(a) + self.floats(f"{block}.dt_bias"))
        decays = np.exp(-np.exp(self.floats(f"{block}.A_log")) * steps)
        state, y = np.zeros((heads, width, v.shape[2])), np.empty_like(v)
        for t, beta in enumerate(half(sigmoid(b))):
            state *= decays[t, :, None, None]
            miss = v[t] - np.einsum("hk,hkv->hv", k[t], state)
            state += np.einsum("h,hk,hv->hkv", beta, k[t], miss)
            y[t] = np.einsum("hk,hkv->hv", q[t], state) / math.sqrt(width)
        gated = self.rms_norm(f"{block}.norm", half(y), z.reshape(y.shape))
        return self.linear(f"{block}.out_proj", gated.reshape(len(x), -1))

    def mlp_block(self, layer, x):
        x = self.rms_norm(f"{layer}.post_attention_layernorm", x)
        gate, up = (self.linear(f"{layer}.mlp.{part}_proj", x) for part in ("gate", "up"))
        return self.linear(f"{layer}.mlp.down_proj", half(silu(gate) * up))

    def angles(self, positions):
        """Positions are [tokens, 3]: time, row and column, which text has all equal."""
        rope = self.text | (self.text.get("rope_parameters") or self.text.get("rope_scaling") or {})
        pairs = int(head_width(self.text) * rope.get("partial_rotary_factor", 1)) // 2
        axis = np.zeros(pairs, int)
        if sections := rope.get("mrope_section"):
            axis[1 : 3 * sections[1] : 3], axis[2 : 3 * sections[2] : 3] = 1, 2
        default = 500000 if "text_config" in self.config else 10000
        return positions[:, axis] * rope.get("rope_theta", default) ** -(np.arange(pairs) / pairs)

    def logits(self, ids, patches=None, grid=None):
        """The ids may hold one image, with a `grid` of rows and columns of patches."""
        x = half(self.floats(f"{self.root}.embed_tokens.weight")[ids])
        positions = np.arange(len(ids)).repeat(3).reshape(-1, 3)
        deep_features = []
        if patches is not None:
            image = np.flatnonzero(ids == self.config["image_token_id"])
            *deep_features, x[image] = self.see(patches, *grid)
            rows, columns = (side // 2 for side in grid)
            positions[image] = image[0] + np.array(list(np.ndindex(1, rows, columns)))
            positions[image[-1] + 1 :] += max(rows, columns) - len(image)
        for number in range(self.text["num_hidden_layers"]):
            layer = f"{self.root}.layers.{number}"
            x = x + self.attention_block(layer, x, self.angles(positions))
            x = x + self.mlp_block(layer, x)
            if number < len(deep_features):
                x[image] += deep_features[number]
        return self.linear("lm_head", self.rms_norm(f"{self.root}.norm", x))

    def see(self, patches, rows, columns):
        """Each deep-stack merger's features, then the last merger's. Patches come 2 by 2."""
        vision, root = self.config["vision_config"], "model.visual"
        width, heads = vision["hidden_size"], vision["num_heads"]
        squares = np.ndindex(rows // 2, columns // 2, 2, 2)
        places = np.array([(2 * row + i, 2 * column + j) for row, column, i, j in squares])

        kernel = self.floats(f"{root}.patch_embed.proj.weight").reshape(width, -1)
        x = half(wide(half(patches)) @ kernel.T + self.bias(f"{root}.patch_embed.proj"))
        side = math.isqrt(vision["num_position_embeddings"])
        table = self.floats(f"{root}.pos_embed.weight").reshape(side, side, width)
        spots = places * (side - 1) / [rows - 1, columns - 1]
        tents = (1 - abs(spots[..., None] - np.arange(side))).clip(0)
        x = x + half(np.einsum("pr,pc,rcw->pw", tents[:, 0], tents[:, 1], table))
        count = width // heads // 4
        angles = (places[..., None] * 10000 ** -(np.arange(count) / count)).reshape(len(x), -1)

        def merge(merger, x):
            x = x.reshape(-1, len(self.tensors[f"{merger}.norm.weight"]))
            x = self.layer_norm(f"{merger}.norm", x).reshape(-1, 4 * width)
            return self.linear(f"{merger}.linear_fc2", gelu(self.linear(f"{merger}.linear_fc1", x)))

        features = []
        for number in range(vision["depth"]):
            block = f"{root}.blocks.{number}"
            qkv = self.linear(f"{block}.attn.qkv", self.layer_norm(f"{block}.norm1", x))
            q, k, v = qkv.reshape(len(x), 3, heads, -1).swapaxes(0, 1)
            mixed = attend(rotate(q, angles), rotate(k, angles), v, causal=False)
            x = x + self.linear(f"{block}.attn.proj", mixed)
            inner = self.linear(f"{block}.mlp.linear_fc1", self.layer_norm(f"{block}.norm2", x))
            x = x + self.linear(f"{block}.mlp.linear_fc2", gelu_tanh(inner))
            if number in vision["deepstack_visual_indexes"]:
                features.append(merge(f"{root}.deepstack_merger_list.{len(features)}", x))
        return [*features, merge(f"{root}.merger", x)]
