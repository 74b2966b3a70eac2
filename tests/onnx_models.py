"""ONNX Runtime's library, and models for it: MiniLM, and a tiny BERT with random weights."""

import importlib.util
import json
import string
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from onnx import TensorProto, helper, numpy_helper, save_model
from support import BUILD, run
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

MINILM = "Xenova/all-MiniLM-L6-v2"
PROBE = BUILD / "tests" / "encoder_probe"
TINY_LABELS = ["Leak", "Overheating", "Other"]
TINY_TOKENS = 64
WIDTH, HEADS, INNER = 32, 2, 48

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WORDS = "the is oil water pump valve motor bearing leak hot smoke noise ##ing ##ed 泵 漏 油 过 热"
CHARACTERS = string.ascii_lowercase + string.digits
VOCABULARY = [
    *SPECIAL_TOKENS,
    *WORDS.split(),
    *CHARACTERS,
    *string.punctuation,
    *(f"##{character}" for character in CHARACTERS),
]


def find_library():
    """From the makers' wheel. Importing that would start its telemetry."""
    package = Path(importlib.util.find_spec("onnxruntime").origin).parent
    return next((package / "capi").glob("libonnxruntime.so.*"))


def tiny_tokenizer():
    ids = {token: number for number, token in enumerate(VOCABULARY)}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(
        ("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"])
    )
    return tokenizer


class TinyBert:
    """A graph of one layer, whose weights have the names and shapes that transformers uses."""

    def __init__(self):
        self.random = np.random.default_rng(8)
        self.weights = {}
        self.nodes = []

    def apply(self, operation, *inputs, name=None, **attributes):
        name = name or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, inputs, [name], **attributes))
        return name

    def constant(self, value, dtype=np.float32):
        return self.apply("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def weight(self, name, *shape, mean=0.0):
        self.weights[name] = self.random.normal(mean, 0.3, shape).astype(np.float32)
        return name

    def linear(self, x, prefix, outputs=WIDTH, inputs=WIDTH, name=None):
        matrix = self.apply("Transpose", self.weight(f"{prefix}.weight", outputs, inputs))
        product = self.apply("MatMul", x, matrix)
        return self.apply("Add", product, self.weight(f"{prefix}.bias", outputs), name=name)

    def add_and_norm(self, x, y, prefix, name=None):
        scale = self.weight(f"{prefix}.LayerNorm.weight", WIDTH, mean=1.0)
        bias = self.weight(f"{prefix}.LayerNorm.bias", WIDTH)
        total = self.apply("Add", x, y)
        return self.apply("LayerNormalization", total, scale, bias, epsilon=1e-12, name=name)

    def embed(self):
        def table(name, rows):
            return self.weight(f"bert.embeddings.{name}_embeddings.weight", rows, WIDTH)

        words = self.apply("Gather", table("word", len(VOCABULARY)), "input_ids")
        segments = self.apply("Gather", table("token_type", 2), "token_type_ids")
        length = self.apply("Shape", "input_ids", start=1)
        zero = self.constant([0], np.int64)
        positions = self.apply("Slice", table("position", TINY_TOKENS), zero, length)
        return self.add_and_norm(self.apply("Add", words, segments), positions, "bert.embeddings")

    def attend(self, x, prefix):
        def heads(name, order):
            shape = self.constant([1, -1, HEADS, WIDTH // HEADS], np.int64)
            split = self.apply("Reshape", self.linear(x, f"{prefix}.self.{name}"), shape)
            return self.apply("Transpose", split, perm=order)

        scores = self.apply("MatMul", heads("query", [0, 2, 1, 3]), heads("key", [0, 2, 3, 1]))
        scores = self.apply("Mul", scores, self.constant((WIDTH // HEADS) ** -0.5))
        is_seen = self.apply("Cast", "attention_mask", to=TensorProto.BOOL)
        shares = self.apply("Softmax", self.apply("Where", is_seen, scores, self.constant(-1e9)))
        mixed = self.apply("MatMul", shares, heads("value", [0, 2, 1, 3]))
        mixed = self.apply("Transpose", mixed, perm=[0, 2, 1, 3])
        mixed = self.apply("Reshape", mixed, self.constant([1, -1, WIDTH], np.int64))
        return self.add_and_norm(
            x, self.linear(mixed, f"{prefix}.output.dense"), f"{prefix}.output"
        )

    def encode(self):
        layer = "bert.encoder.layer.0"
        x = self.attend(self.embed(), f"{layer}.attention")
        inner = self.apply("Relu", self.linear(x, f"{layer}.intermediate.dense", outputs=INNER))
        fed = self.linear(inner, f"{layer}.output.dense", inputs=INNER)
        return self.add_and_norm(x, fed, f"{layer}.output", name="last_hidden_state")

    def pool(self, states):
        first = self.apply("Gather", states, self.constant(0, np.int64), axis=1)
        pooled = self.linear(first, "bert.pooler.dense")
        return self.apply("Tanh", pooled, name="sentence_embedding")

    def model(self, outputs, length, input_type):
        inputs = ["input_ids", "attention_mask", "token_type_ids"]
        graph = helper.make_graph(
            self.nodes,
            "bert",
            [helper.make_tensor_value_info(name, input_type, [1, length]) for name in inputs],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            [numpy_helper.from_array(values, name) for name, values in self.weights.items()],
        )
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def write_tiny_bert(
    folder,
    outputs=("last_hidden_state",),
    labels=TINY_LABELS,
    length="tokens",
    input_type=TensorProto.INT64,
    **config,
):
    """Writes a folder that takt loads, and returns the weights. With the outputs ["logits"] it is a
    classifier. `length` may be a number, and `config` adds to config.json."""
    bert = TinyBert()
    bert.linear(bert.pool(bert.encode()), "classifier", outputs=len(labels), name="logits")
    folder.mkdir(parents=True, exist_ok=True)
    save_model(bert.model(outputs, length, input_type), folder / "model.onnx")
    tiny_tokenizer().save(str(folder / "tokenizer.json"))
    usual = {
        "model_type": "bert",
        "vocab_size": len(VOCABULARY),
        "hidden_size": WIDTH,
        "intermediate_size": INNER,
        "num_attention_heads": HEADS,
        "num_hidden_layers": 1,
        "hidden_act": "relu",
        "max_position_embeddings": TINY_TOKENS,
        "id2label": dict(enumerate(labels)),
    }
    (folder / "config.json").write_text(json.dumps(usual | config))
    return bert.weights


def probe_input(texts):
    encoded = (text.encode() if isinstance(text, str) else text for text in texts)
    return "".join(f"{text.hex()}\n" for text in encoded)


def probe(path, texts=(), env=None, **options):
    """What encoder_probe says of the load, and then of each text. Nothing else is printed."""
    done = run(PROBE, path, json.dumps(options), stdin=probe_input(texts), env=env)
    assert done.stderr == ""
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="session")
def onnx_library():
    """The library's path, which the programs that tests start then find by themselves."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAKT_ONNXRUNTIME", str(find_library()))
        yield find_library()


@pytest.fixture(scope="session")
def minilm(onnx_library):
    """The folder of a real encoder: 384 dimensions, and 512 tokens."""
    return Path(snapshot_download(MINILM, allow_patterns=["*.json", "onnx/model.onnx"]))


@pytest.fixture(scope="session")
def tiny_encoder(onnx_library, tmp_path_factory):
    """A folder. Texts that share words come out closer than others do."""
    folder = tmp_path_factory.mktemp("tiny-encoder")
    write_tiny_bert(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_classifier(onnx_library, tmp_path_factory):
    """A folder. Its labels are TINY_LABELS, and its answers mean nothing."""
    folder = tmp_path_factory.mktemp("tiny-classifier")
    write_tiny_bert(folder, outputs=["logits"])
    return folder
