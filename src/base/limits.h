/* Every limit on input. docs/limits.md lists them for users. */
#ifndef TAKT_BASE_LIMITS_H
#define TAKT_BASE_LIMITS_H

enum {
    /* Files. */
    TAKT_MAX_PATH_BYTES = 4096,
    TAKT_MAX_MODEL_FILES = 256, /* Parts of a split GGUF, or safetensors shards. */
    TAKT_MAX_TENSORS = 16384,
    TAKT_MAX_GGUF_KEYS = 4096,
    TAKT_MAX_NAME_BYTES = 256,              /* Of a tensor or a key. */
    TAKT_MAX_JSON_BYTES = 64 * 1024 * 1024, /* The largest tokenizer.json in use is half this. */

    /* Model shapes. Together they keep every product of sizes far inside 64 bits. */
    TAKT_MAX_LAYERS = 512,
    TAKT_MAX_WIDTH = 131072, /* Of the hidden state, the feed-forward layer, or all heads. */
    TAKT_MAX_HEADS = 256,
    TAKT_MAX_HEAD_SIZE = 256,
    TAKT_MAX_VOCABULARY = 1048576,

    /* Options. */
    TAKT_MAX_THREADS = 256,
    TAKT_MAX_CONTEXT = 1048576,
    TAKT_MAX_STREAMS = 256,
    TAKT_MAX_CHUNK_TOKENS = 1024,
    TAKT_MAX_QUEUE = 4096,
    TAKT_MAX_KEPT_STATES = 1024,
    TAKT_MAX_REPLY_CACHE_TOKENS = 4 * 1024 * 1024,

    /* Requests. */
    TAKT_MAX_STOP_STRINGS = 16,
    TAKT_MAX_STOP_BYTES = 256,
    TAKT_MAX_LOGIT_BIASES = 1024,
    TAKT_MAX_TOP_LOGPROBS = 20,
    TAKT_MAX_TEMPERATURE = 100,
    TAKT_MAX_PENALTY = 100,
    TAKT_MAX_LOGIT_BIAS = 1000000,
    TAKT_MAX_DRAFT_DEPTH = 15,
    TAKT_MAX_PICTURES = 16,
    TAKT_MAX_PRIORITY = 1000000, /* Of either sign. */

    /* Recordings. */
    TAKT_MAX_RECORDING_SECONDS = 4 * 60 * 60,
    TAKT_MAX_RECORDING_CHANNELS = 32,
    TAKT_MIN_RECORDING_RATE = 1000,
    TAKT_MAX_RECORDING_RATE = 768000,
    TAKT_MAX_RECORDING_LEVEL = 256, /* Of a floating-point sample, where full scale is 1. */

    /* Pictures. */
    TAKT_MAX_PICTURE_BYTES = 256 * 1024 * 1024,
    TAKT_MAX_PICTURE_PIXELS = 25000000, /* A camera's "24 megapixels" is up to 24.6 million. */
    TAKT_MAX_PICTURE_SIDE = 16384,
    TAKT_MAX_JPEG_SCANS = 64, /* Each is a pass over the picture. Encoders write up to 18. */

    /* Tokenizers. */
    TAKT_MAX_MERGES = 4 * 1024 * 1024,
    TAKT_MAX_TOKEN_BYTES = 4096,                       /* As the file spells it. */
    TAKT_MAX_ADDED_TOKEN_BYTES = 256,                  /* Once normalised. */
    TAKT_MAX_TOKENIZER_VALUE_BYTES = 64 * 1024 * 1024, /* A GGUF value, or a template's file. */
    TAKT_MAX_TEXT_BYTES = 1024 * 1024 * 1024,          /* Given to the tokenizer at once. */

    /* Chat templates. */
    TAKT_MAX_TEMPLATE_BYTES = 1024 * 1024,
    TAKT_MAX_TEMPLATE_DEPTH = 160,      /* Of nested syntax, macro calls and values together. */
    TAKT_MAX_TEMPLATE_STEPS = 20000000, /* An operation, an item, a character or 16 bytes each. */
    TAKT_MAX_TEMPLATE_VARIABLES = 1024, /* Alive at once, the arguments of calls included. */
    TAKT_MAX_TEMPLATE_RANGE = 100000,   /* Items in a range(), as in Jinja's sandbox. */
    TAKT_MAX_TEMPLATE_TEXT_BYTES = 64 * 1024 * 1024, /* Of the prompt, or any other string. */

    /* Grammars: what is compiled. */
    TAKT_MAX_GRAMMAR_SOURCE_BYTES = 256 * 1024,
    TAKT_MAX_GRAMMAR_SOURCE_DEPTH = 128,
    TAKT_MAX_GRAMMAR_SOURCE_VALUES = 32768,
    TAKT_MAX_GRAMMAR_STEPS = 3000000, /* Of compiling: each takes a few nanoseconds. */
    TAKT_MAX_GRAMMAR_BYTES = 2 * 1024 * 1024,
    TAKT_MAX_GRAMMAR_SCRATCH_BYTES = 4 * 1024 * 1024, /* Beside the parsed source. */
    TAKT_MAX_GRAMMAR_NODES = 8192,
    TAKT_MAX_GRAMMAR_LITERALS = 65535, /* In a list of choices, and bytes in each. */
    TAKT_MAX_GRAMMAR_COUNT = 16777215, /* Of characters, items or calls. */
    TAKT_MAX_SCHEMA_PARTS = 32,        /* Schemas that apply to one value at once. */
    TAKT_MAX_SCHEMA_PROPERTIES = 1024,
    TAKT_MAX_PATTERN_BYTES = 8192,
    TAKT_MAX_PATTERN_DEPTH = 32,
    TAKT_MAX_PATTERN_CONDITIONS = 32, /* Patterns, formats and lookaheads on one string. */
    TAKT_MAX_PATTERN_NODES = 16384,   /* Once counted repeats are written out. */
    TAKT_MAX_PATTERN_STATES = 4096,
    TAKT_MAX_PATTERN_CLASSES = 255, /* Kinds of character that a pattern tells apart. */
    TAKT_MAX_TRIGGER_BYTES = 64,

    /* Grammars: what is written. */
    TAKT_MAX_GRAMMAR_DEPTH = 32,    /* Arrays and objects around a value. */
    TAKT_MAX_GRAMMAR_READINGS = 64, /* Ways to read the text so far. */
    TAKT_MAX_GRAMMAR_FRAMES = 120,  /* Open arrays and objects, in all readings together. */
    TAKT_MAX_MASK_STEPS = 1000000,  /* A byte of a token for one reading: about 10 ms in all. */
    TAKT_MAX_WHOLE_DIGITS = 19,
    TAKT_MAX_FRACTION_DIGITS = 20,
    TAKT_MAX_EXPONENT_DIGITS = 2,
    TAKT_MAX_GRAMMAR_TOKEN_BYTES = 512,

    /* Tasks. */
    TAKT_MAX_TASK_BYTES = 1024 * 1024,
    TAKT_MAX_LABELS = 1000,
    TAKT_MAX_LABEL_BYTES = 200,
    TAKT_MAX_EXAMPLES = 1000,
    TAKT_MAX_RULES = 1000,
    TAKT_MAX_KEYWORDS = 5000,
    TAKT_MAX_RULE_GROUPS = 32,
    TAKT_MAX_RULE_STEPS = 100000,      /* Of all a task's patterns on one text: a few ms. */
    TAKT_MAX_RULE_STEPS_PER_BYTE = 64, /* On top of those. */
    TAKT_MAX_JOBS = 4096,
    TAKT_MAX_RECORD_BYTES = 1024 * 1024,
    TAKT_MAX_FIELDS_BYTES = 8192,

    /* Classifiers, and training them. */
    TAKT_MAX_CLASSIFIER_FEATURES = 262144,
    TAKT_MAX_CLASSIFIER_WEIGHTS = 16 * 1024 * 1024, /* Features times labels. */
    TAKT_MAX_CLASSIFIER_SAMPLES = 1024,             /* Of lengths, and of confidences. */
    TAKT_MAX_TRAINING_ROWS = 1000000,
    TAKT_MAX_TRAINING_BYTES = 64 * 1024 * 1024, /* Of all the texts in a file. */

    /* Tables. */
    TAKT_MAX_ROW_BYTES = 256 * 1024,
    TAKT_MAX_ROW_JSON_BYTES = 2 * 1024 * 1024, /* What parsing a row of JSON may take. */
    TAKT_MAX_COLUMNS = 1024,
    TAKT_MAX_TITLE_LINES = 32, /* Above a header. Blank ones do not count. */

    /* ONNX encoders. */
    TAKT_MAX_ENCODER_TOKENS = 32768,
    TAKT_MAX_PROVIDER_OPTIONS = 64,

    /* A Windows service. */
    TAKT_MAX_SERVICE_LOG_BYTES = 64 * 1024 * 1024,

    /* Benchmarks. */
    TAKT_MAX_WORKLOAD_LINE_BYTES = 4 * 1024 * 1024, /* Also of a line's messages, once repeated. */
    TAKT_MAX_WORKLOAD_LINES = 100000,               /* Blank ones do not count. */
    TAKT_MAX_WORKLOAD_ANSWER_TOKENS = 65536,
    TAKT_MAX_WORKLOAD_INPUT_TOKENS = 524288, /* Of a prompt that is made to a length. */
};

#endif
