"""torch tensors, in and out."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from harness import assert_same
from problems import make_problem, problem

import linsparse
from linsparse import testing

__all__ = ["make_problem", "problem"]

torch = pytest.importorskip("torch", reason="torch is not installed")


@pytest.fixture
def tensors(problem):
    inputs = {**problem.inputs, "deq_scale": problem.deq_scale.view(np.int64)}
    return {name: torch.tensor(array) for name, array in inputs.items()}


def assert_tensor(actual, expected):
    assert type(actual) is torch.Tensor
    assert_same(actual.numpy(), expected)


def test_tensors_give_tensors(problem, tensors):
    x, weight, bias, deq_scale, index = tensors.values()
    assert_tensor(problem.run(**tensors), problem.output)
    assert_tensor(linsparse.Layer(weight, bias, deq_scale, index, 300)(x), problem.output)
    padded = torch.cat([deq_scale, deq_scale[:10]])
    output = linsparse.npu_matmul_compress_dequant(x, weight, index, bias[None], padded[None])
    assert_tensor(output, problem.output)
    accumulators = linsparse.accumulate(x, weight, bias, index)
    assert_tensor(linsparse.dequantize(accumulators, deq_scale), problem.output)
    dense = linsparse.decompress(weight, index, 150, 300)
    assert_tensor(dense, problem.dense)
    assert_tensor(linsparse.compress(dense)[0], problem.weight)
    assert_tensor(linsparse.reference.linear(x, dense, bias, deq_scale), problem.output)


def test_uint64_scales(make_problem):
    problem = make_problem(2, 128, 320)
    x, weight, bias, deq_scale, index = map(torch.tensor, problem.inputs.values())
    assert deq_scale.dtype == torch.uint64
    inputs = (x, weight, index, bias[None], deq_scale[None])
    assert_tensor(linsparse.npu_matmul_compress_dequant(*inputs, strict=True), problem.output)
    assert_same(problem.run(deq_scale=torch.stack([deq_scale] * 2, 1)[:, 0]), problem.output)


def test_float16_activations(problem, tensors):
    x = torch.linspace(-3, 3, 1800).reshape(2, 3, 300).half().requires_grad_()
    scale, offset = torch.tensor([0.03]).half(), torch.tensor([4.0])
    quantized = linsparse.reference.quantize(x.detach().numpy(), 0.03, 4)
    assert_tensor(linsparse.quantize(x, scale, offset), quantized)
    layer = linsparse.Layer.from_dense(
        torch.tensor(problem.dense),
        tensors["bias"],
        tensors["deq_scale"],
        input_scale=scale,
        input_offset=offset,
    )
    expected = problem.run(x=quantized)
    assert_tensor(layer(x), expected)
    assert_tensor(layer(x.transpose(0, 1), threads=2), expected.swapaxes(0, 1))


def test_x_alone_decides_the_kind(problem, tensors):
    assert_tensor(problem.run(x=tensors.pop("x")), problem.output)
    assert type(problem.run(**tensors)) is np.ndarray


def test_scales(problem):
    multipliers = torch.nn.Parameter(torch.tensor(problem.multipliers))
    words = linsparse.make_deq_scale(multipliers)
    assert_tensor(words, problem.deq_scale.view(np.int64))
    assert_tensor(linsparse.read_deq_scale(words), problem.multipliers)


def test_strides(problem, tensors):
    x = tensors["x"]
    assert_tensor(problem.run(x=x.T.contiguous().T), problem.output)
    assert_tensor(problem.run(x=x[1::2]), problem.output[1::2])
    uneven = x.reshape(2, 3, -1).transpose(0, 1)
    assert_tensor(problem.run(x=uneven), problem.output.reshape(2, 3, -1).swapaxes(0, 1))
    assert_same(problem.run(bias=tensors["bias"].repeat_interleave(2)[::2]), problem.output)


def test_tensors_are_saved(tmp_path):
    values = torch.linspace(-3, 3, 12).reshape(3, 4).bfloat16().T
    linsparse.files.save_safetensors(tmp_path / "a.safetensors", {"v": values, "b": values > 0})
    assert b"BF16" in (tmp_path / "a.safetensors").read_bytes()
    loaded = linsparse.files.load_safetensors(tmp_path / "a.safetensors")
    assert_same(loaded["v"], values.float().numpy())
    assert_same(loaded["b"], (values > 0).numpy())


@pytest.mark.skipif(not torch.backends.openmp.is_available(), reason="torch has no OpenMP")
def test_torch_s_threads_are_borrowed_except_after_a_fork():
    script = """
import os, numpy as np, torch, linsparse

def starts_a_thread():
    before = len(os.listdir("/proc/self/task"))
    assert (layer(x, threads=2).numpy() == 1024).all()
    return len(os.listdir("/proc/self/task")) > before

dense, x = np.ones((1024, 1024), np.int8), torch.ones(64, 1024, dtype=torch.int8)
layer = linsparse.Layer.from_dense(dense, None, linsparse.make_deq_scale(1.0), threads=1)
torch.set_num_threads(2)
torch.ones(1 << 20).exp()
assert not starts_a_thread()
if os.fork() == 0:
    os._exit(not starts_a_thread())
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_no_copy_is_made(make_problem):
    problem = make_problem(1024, 8, 1024)
    x = torch.tensor(problem.x.T).T
    tracemalloc.start()
    try:
        problem.run(x=x)
        assert tracemalloc.get_traced_memory()[1] < problem.x.nbytes / 10
    finally:
        tracemalloc.stop()
    out = torch.zeros(1024, 8, dtype=torch.int8).T
    assert linsparse.decompress(problem.weight, problem.index, 8, 1024, out=out) is out
    assert_tensor(out, problem.dense)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda x: x.to(torch.bfloat16), "expected int8, found torch.bfloat16"),
        (lambda x: x.bool(), "expected int8, found torch.bool"),
        (lambda x: x.to("meta"), "on meta"),
        (lambda x: x.to_sparse(), "sparse_coo"),
        (lambda x: x[:0], "at least one element"),
    ],
)
def test_wrong_tensor_is_named(problem, tensors, spoil, fault):
    with pytest.raises(linsparse.Error, match=f"^x: .*{fault}"):
        problem.run(x=spoil(tensors["x"]))


def test_torch_tensors_are_compared_and_checked():
    case = testing.make_case("ragged_edges")
    actual = torch.from_numpy(case.expected())
    assert case.check(actual)
    assert not testing.compare(-actual, case.expected())


def test_a_lazily_negated_tensor_is_read_with_its_sign(problem, tensors):
    x = tensors["x"].clamp(min=-127)
    lazy = (-x)._neg_view()
    assert lazy.is_neg()
    assert_tensor(problem.run(x=lazy), problem.run(x=x.numpy()))
    assert_same(problem.run(bias=(-tensors["bias"])._neg_view()), problem.output)
    out = torch.zeros(problem.dense.shape, dtype=torch.int8)._neg_view()
    with pytest.raises(linsparse.Error, match="lazily negated"):
        linsparse.decompress(problem.weight, problem.index, *problem.dense.shape, out=out)


def test_a_lazily_conjugated_tensor_is_saved_with_its_sign(tmp_path):
    lazy = torch.tensor([1 + 2j, 3 - 4j]).conj()
    linsparse.files.save_safetensors(tmp_path / "a.safetensors", {"z": lazy, "y": lazy.imag})
    saved = linsparse.files.load_safetensors(tmp_path / "a.safetensors")
    assert (saved["z"].tolist(), saved["y"].tolist()) == ([1 - 2j, 3 + 4j], [-2, 4])


def test_a_case_s_scales_can_become_a_tensor():
    words = testing.make_case("scale_bits").deq_scale
    assert_tensor(torch.from_numpy(words), words)
