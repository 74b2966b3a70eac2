"""Texts to tokenize, and a small trained tokenizer of each kind."""

import functools
import io
import json
import random
import unicodedata

import sentencepiece
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre
from transformers.tokenization_utils_base import generate_merges

MARK = "\u2581"

AWKWARD = [
    "",
    " ",
    "  two  spaces  ",
    "\n",
    "a \n\n \r\n\t\n b\r",
    "I'M sure he'LL say it's 'ſ and we've 'Re-done'",
    "1 22 333  4444\t55555 3.14159 ½ Ⅷ ٣٤٥",
    "nul\0and\x04control\x1c\x1f\x7f",
    "a\u180e\u180eb \u180e c\x85\x85d\xa0\xa0e\u2028\u2029\u3000\u3000f\u200b\ufeff",
    "温度正常🔧，请继续。",
    "👩‍👩‍👧‍👦 🇩🇪 \U0010ffff \ufffd",
    "e\u0301 \u212b \u0301a a\u0307\u0323\u0301 \u0344 \u0958 \uf900 \u2000",
    "\u1112\u1161\u11ab 하\u11ab 하\u11a7 \u1112\u1161\u11a7",
    "नमस्ते दुनिया ภาษาไทย",
    f"{MARK}marks{MARK}{MARK}and {MARK} spaces{MARK}",
    "<0x41> <unk <s <|im_ |>",
    "if (a != b) {\n\treturn -1;\n}\n\n\n",
]

WORDS = (
    "the pump was replaced after its seal failed and the operator's log shows that it's running "
    "within limits I'll check pressure temperature bearing valve 12 345 2024 6789 0.5 kPa rpm "
    "café naïve 温度 正常 泵 한국어 работает ... -- (ok) !"
)


def prose(seed, words):
    rng = random.Random(seed)
    gaps = [" "] * 12 + ["", "  ", "    ", "\n", "\n\n", ", ", ". ", "\t"]
    choices = WORDS.split()
    return "".join(rng.choice(choices) + rng.choice(gaps) for _ in range(words))


@functools.cache
def old_characters():
    """Those of Unicode 3.2, on which libraries of every later version agree."""
    characters = map(chr, range(0x20000))
    return [c for c in characters if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Cs", "Co")]


def random_texts(count, extras=()):
    rng = random.Random(1)
    old = old_characters()
    pools = [
        old,
        [c for c in old if c < "\u3400"],
        [c for c in old if unicodedata.combining(c)],
        [c for c in old if c.isspace()],
        [chr(code) for code in range(128)],
        [" ", "  ", "\n", "'s", "'LL", "7", MARK],
        WORDS.split(),
        [" ", *extras],
    ]

    def text():
        chosen = rng.sample(pools, rng.randint(2, len(pools)))
        return "".join(rng.choice(rng.choice(chosen)) for _ in range(rng.randint(1, 40)))

    return [text() for _ in range(count)]


CORPUS = [prose(seed, 60) for seed in range(100)]

LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN2_PATTERN = LLAMA3_PATTERN.replace("{1,3}", "")
QWEN35_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}"
    r"| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def split_by(pattern):
    split = pre.Split(Regex(pattern), "isolated")
    return pre.Sequence([split, pre.ByteLevel(add_prefix_space=False, use_regex=False)])


def with_markers(tokenizer, template):
    markers = [(name, tokenizer.token_to_id(name)) for name in template.split() if name != "$A"]
    tokenizer.post_processor = processors.TemplateProcessing(template, special_tokens=markers)
    return tokenizer


def byte_level(pre_tokenizer, normalizer=None, every_byte=True, **options):
    """Trained on unsplit text, so that a piece cut in the wrong place merges differently."""
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = trainers.BpeTrainer(
        vocab_size=1500,
        initial_alphabet=pre.ByteLevel.alphabet() if every_byte else [],
        special_tokens=["<s>", "<|im_end|>", "<unk>"],
        show_progress=False,
    )
    awkward = AWKWARD[:-2] * 20 if every_byte else []
    tokenizer.train_from_iterator(CORPUS + awkward, trainer)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.normalizer = normalizer
    tokenizer.add_tokens([AddedToken("<think>", normalized=False)])
    return tokenizer


def train_sentencepiece(**options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS),
        model_writer=model,
        model_type="bpe",
        vocab_size=480,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        minloglevel=2,
        num_threads=1,
        **{"byte_fallback": True, "hard_vocab_limit": False, **options},
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def sentencepiece_style(normalizer, pre_tokenizer=None, **options):
    """As `transformers` converts one: every way to spell a piece is a merge, in order of score."""
    trained = train_sentencepiece(**options)
    ids = {trained.id_to_piece(i): i for i in range(trained.get_piece_size())}
    pairs = [(piece[:cut], piece[cut:]) for piece in ids for cut in range(1, len(piece))]
    merges = [(left, right) for left, right in pairs if left in ids and right in ids]
    fallback = "<0x00>" in ids
    model = models.BPE(ids, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=fallback)
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    tokenizer.add_tokens([AddedToken("<think>", normalized=False)])
    return with_markers(tokenizer, "<s> $A")


def metaspace(scheme, split=False, **options):
    return sentencepiece_style(None, pre.Metaspace(prepend_scheme=scheme, split=split), **options)


GEMMA_MARKERS = ["<start_of_turn>", "<end_of_turn>", "<start_of_image>"]
GEMMA_SYMBOLS = [
    *GEMMA_MARKERS,
    "<table>",
    *("\n" * length for length in range(1, 6)),
    *(MARK * length for length in range(2, 8)),
]


def train_gemma3():
    return train_sentencepiece(
        add_dummy_prefix=False, split_digits=True, user_defined_symbols=GEMMA_SYMBOLS
    )


def gemma3():
    """As the converter in `transformers` makes it, with the last token that Gemma 3 adds."""
    trained = train_gemma3()
    ids = {trained.id_to_piece(i): i for i in range(trained.get_piece_size())}
    merges = generate_merges(ids, {piece: trained.get_score(i) for piece, i in ids.items()})
    model = models.BPE(ids, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = MARK_SPACES
    tokenizer.pre_tokenizer = pre.Split(" ", "merged_with_previous")
    tokenizer.add_tokens([AddedToken(symbol, normalized=False) for symbol in GEMMA_SYMBOLS])
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>", *GEMMA_MARKERS, "<image_soft_token>"])
    return with_markers(tokenizer, "<s> $A")


def without_tokens(tokenizer, *spellings):
    """Renames tokens, so that their characters have none."""
    text = tokenizer.to_str()
    for number, spelling in enumerate(spellings):
        text = text.replace(json.dumps(spelling), f'"<gone{number}>"')
    return Tokenizer.from_str(text)


MARK_SPACES = normalizers.Replace(" ", MARK)
LLAMA2_NORMALIZER = normalizers.Sequence([normalizers.Prepend(MARK), MARK_SPACES])
GPT2 = pre.ByteLevel(add_prefix_space=False)

KINDS = {
    "gpt2": lambda: byte_level(GPT2),
    "gpt2-prefix-space": lambda: byte_level(pre.ByteLevel(add_prefix_space=True)),
    "gpt2-dropped-bytes": lambda: byte_level(GPT2, every_byte=False),
    "gpt2-unknown-bytes": lambda: byte_level(GPT2, every_byte=False, unk_token="<unk>"),
    "smollm": lambda: byte_level(pre.Sequence([pre.Digits(individual_digits=True), GPT2])),
    "llama3": lambda: with_markers(
        byte_level(split_by(LLAMA3_PATTERN), ignore_merges=True), "<s> $A"
    ),
    "lfm2": lambda: with_markers(byte_level(split_by(LLAMA3_PATTERN)), "<s> $A"),
    "qwen2": lambda: byte_level(split_by(QWEN2_PATTERN), normalizers.NFC()),
    "qwen35": lambda: with_markers(
        byte_level(split_by(QWEN35_PATTERN), normalizers.NFC()), "$A <|im_end|>"
    ),
    "llama2": lambda: sentencepiece_style(LLAMA2_NORMALIZER),
    "llama2-no-fallback": lambda: sentencepiece_style(LLAMA2_NORMALIZER, byte_fallback=False),
    "llama2-some-fallback": lambda: without_tokens(
        sentencepiece_style(LLAMA2_NORMALIZER), "<0xE2>", "<0x0D>", "<0xCC>"
    ),
    "gemma": lambda: sentencepiece_style(
        MARK_SPACES, pre.Split(" ", "merged_with_previous"), split_by_whitespace=False
    ),
    "gemma3": gemma3,
    "metaspace-first": lambda: metaspace("first"),
    "metaspace-always": lambda: metaspace("always"),
    "metaspace-never": lambda: metaspace("never"),
    "metaspace-split": lambda: metaspace("always", split=True, split_by_whitespace=False),
}
