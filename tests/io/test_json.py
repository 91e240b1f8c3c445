import json

from checkpoints import make_model


def test_a_rewritten_file_keeps_its_order_and_its_text(cli, tmp_path):
    make_model().write(tmp_path / "source")
    file = tmp_path / "source" / "config.json"
    # The same keys stand in another order in each object.
    extra = {
        "z": {"a": 1, "名": "权重\x9b"},
        "名": [{"b": 1, "a": 2}, 3, {"a": 1, "b": 2}],
        "a": [],
    }
    config = extra | json.loads(file.read_text())
    saved = json.dumps(config | {"quantization_config": {}}, indent=4).replace("\n", "\r\n")
    file.write_bytes(saved.encode("utf-8-sig"))

    cli("checkpoint", "compress", file.parent, "-o", tmp_path / "vllm", "--layout", "vllm")
    written = (tmp_path / "vllm" / "config.json").read_text("utf-8")
    config.pop("quantization_config", None)
    assert json.dumps(json.loads(written)) == json.dumps(config)
    assert r'"名": "权重\u009b"' in written
