"""An encoder's tokenizer, against the `tokenizers` package."""

import json

import pytest
from onnx_models import probe, tiny_tokenizer
from tokenizer_cases import AWKWARD, CORPUS, random_texts
from tokenizers import (
    AddedToken,
    Tokenizer,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from tokenizing import save

TEXTS = [
    *AWKWARD,
    "Café CRÈME naïve İstanbul ΟΔΟΣ Straße ẞ ǅ",
    "3号泵的轴承过热，温度85℃（报警）。𠀀 豈",
    "un-believ'able $5^2 «x» ¿qué? a…b ##ing",
    "x" * 100 + " " + "x" * 101 + " " + "é" * 100,
    "[CLS] a [SEP] b [MASK][UNK] <s></s> <mask>",
]
# Unicode has since moved these to another class, and `tokenizers` has not followed.
RECLASSED = dict.fromkeys(map(ord, "\u166d\u1734\u1885\u1886"))
# These accents are never stripped, and takt does not sort them.
SPACING_ACCENTS = dict.fromkeys([0x302E, 0x302F, *range(0x1D165, 0x1D173)])


def assert_same_tokens(tokenizer, folder, extras=()):
    made_up = random_texts(400, extras)
    texts = TEXTS + [text.translate(RECLASSED | SPACING_ACCENTS) for text in made_up]
    tokenizer.encode_special_tokens = True
    tokenizer.no_padding()
    tokenizer.no_truncation()
    loaded, *found = probe(folder, texts, tokens=True)
    assert loaded == {}
    for text, ids in zip(texts, found, strict=True):
        assert ids == tokenizer.encode(text).ids, ascii(text)


def test_minilm(minilm):
    assert_same_tokens(Tokenizer.from_file(str(minilm / "tokenizer.json")), minilm, ["[SEP]"])


@pytest.mark.parametrize(
    "normalizer",
    [
        None,
        normalizers.BertNormalizer(lowercase=False),
        normalizers.BertNormalizer(strip_accents=False),
        normalizers.BertNormalizer(strip_accents=True, lowercase=False),
        normalizers.BertNormalizer(clean_text=False, handle_chinese_chars=False),
    ],
)
def test_the_normalizers_options_and_added_tokens(normalizer, tmp_path):
    tokenizer = Tokenizer(models.WordPiece(unk_token="?", max_input_chars_per_word=12))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordPieceTrainer(continuing_subword_prefix="@", show_progress=False)
    corpus = [*CORPUS, *TEXTS, *random_texts(200), "?"]
    tokenizer.train_from_iterator((text.replace("\0", "") for text in corpus), trainer)
    added = [
        AddedToken("PLC-Ré", normalized=True),
        AddedToken("变频器", normalized=True),
        AddedToken("<Raw>", normalized=False, lstrip=True, rstrip=True),
        AddedToken("kP", single_word=True),
    ]
    tokenizer.add_tokens(added)
    extras = [token.content for token in added] + ["plc-re", "<raw>"]
    assert_same_tokens(tokenizer, save(tmp_path, tokenizer), extras)


def test_robertas_bpe(tmp_path):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        special_tokens=["<s>", "<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    assert_same_tokens(tokenizer, save(tmp_path, tokenizer), ["</s>"])


def test_a_text_that_spells_a_marker_stays_text(tmp_path):
    tokenizer = tiny_tokenizer()
    _, ids = probe(save(tmp_path, tokenizer), ["oil [SEP]"], tokens=True)
    spelled = ["[CLS]", "oil", "[", "s", "##e", "##p", "]", "[SEP]"]
    assert [tokenizer.id_to_token(token) for token in ids] == spelled


@pytest.mark.parametrize(
    ("stage", "change", "message"),
    [
        ("model", {"type": "Unigram"}, 'model "Unigram" is not supported'),
        ("model", {"unk_token": "nothing"}, '"nothing" is not a token'),
        ("model", {"max_input_chars_per_word": 0}, "max_input_chars_per_word"),
        ("normalizer", {"type": "NFKC"}, 'normalizer "NFKC" is not supported'),
        ("pre_tokenizer", {"type": "Whitespace"}, 'pre-tokenizer "Whitespace" is not supported'),
        ("post_processor", {"sep": ["[SEP]", 9999]}, "an id in the post-processor"),
    ],
)
def test_others_are_refused_by_name(stage, change, message, tmp_path):
    document = json.loads(tiny_tokenizer().to_str())
    document[stage] |= change
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    assert message in probe(tmp_path, tokens=True)[0]["error"]
