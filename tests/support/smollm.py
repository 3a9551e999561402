"""A real model that is small enough for tests, and behaves badly. It is published as safetensors only."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
GGUF = Path(__file__).parents[2] / ".tools/smollm2-135m-instruct-q8_0.gguf"


def prepare(outer_environment):
    """The GGUF file, made on first use. The hub's client reads its variables at import, hence the process."""
    wanted = ("HF_HUB_", "SSL_", "REQUESTS_CA", "CURL_CA", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    network = {name: value for name, value in outer_environment.items() if name.upper().startswith(wanted)}
    GGUF.parent.mkdir(exist_ok=True)
    with FileLock(GGUF.with_suffix(".lock")):
        if not GGUF.exists():
            subprocess.run([sys.executable, __file__], env=os.environ | network, check=True)
    return GGUF


def _describe(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def _add_tokenizer(writer, tokenizer, template):
    from gguf import TokenType

    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([TokenType.CONTROL if token in special else TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(template)


def _add_weights(writer, config, data):
    import gguf
    import numpy
    import safetensors

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in sorted(safetensors.deserialize(data)):
        # numpy has no bfloat16, which is the upper half of a float32.
        weights = (numpy.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4").reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows of a head; the published weights pair its two halves.
            weights = weights.reshape(-1, 2, head // 2, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weights, kind), raw_dtype=kind)


def _convert(folder):
    from gguf import GGUFWriter
    from huggingface_hub import hf_hub_download

    def fetch(name):
        return Path(hf_hub_download(REPOSITORY, name, cache_dir=folder, token=False)).read_bytes()

    config, template = json.loads(fetch("config.json")), json.loads(fetch("tokenizer_config.json"))["chat_template"]
    writer = GGUFWriter(folder / GGUF.name, "llama")
    _describe(writer, config)
    _add_tokenizer(writer, json.loads(fetch("tokenizer.json")), template)
    _add_weights(writer, config, fetch("model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    (folder / GGUF.name).replace(GGUF)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=GGUF.parent) as scratch:
        _convert(Path(scratch))
