"""The structs of takt.h, member for member."""

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)


class Error(Structure):
    _fields_ = (
        ("status", c_int),
        ("message", c_char * 508),
    )


class Text(Structure):
    _fields_ = (
        ("bytes", POINTER(c_char)),
        ("size", c_size_t),
    )


class RuntimeOptions(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("threads", c_uint32),
        ("memory_bytes", c_uint64),
        ("host_bytes", c_uint64),
        ("isa", c_char_p),
        ("cache_folder", c_char_p),
        ("cpus", c_char_p),
        ("cpu_priority", c_int),
        ("step_ms", c_uint32),
        ("lock_memory", c_bool),
        ("device", c_char_p),
        ("gpu_memory_bytes", c_uint64),
    )


class RuntimeInfo(Structure):
    _fields_ = (
        ("isa", c_char_p),
        ("threads", c_uint32),
        ("memory_bytes", c_uint64),
        ("cache_folder", c_char_p),
        ("gpu", c_char_p),
        ("gpu_memory_bytes", c_uint64),
        ("runtime_bytes", c_uint64),
    )


class GpuInfo(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("kind", c_int),
        ("name", c_char * 256),
        ("driver", c_char * 256),
        ("memory_bytes", c_uint64),
        ("free_bytes", c_uint64),
        ("lacks", c_char_p),
        ("uses_matrices", c_bool),
    )


class ModelOptions(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("context_tokens", c_uint32),
        ("streams", c_uint32),
        ("chunk_tokens", c_uint32),
        ("kv_type", c_int),
        ("weights", c_char_p),
        ("progress", c_void_p),
        ("progress_user", c_void_p),
        ("queue_requests", c_uint32),
        ("kv_tokens", c_uint32),
        ("pinned_tokens", c_uint32),
        ("reply_cache_tokens", c_uint32),
        ("cache_ttl_ms", c_uint32),
        ("ageing_ms", c_uint32),
        ("shrink_kv", c_bool),
        ("touch_kv", c_bool),
        ("draft_model", c_char_p),
        ("draft_depth", c_uint32),
        ("phrase_bytes", c_uint32),
        ("format_bytes", c_uint64),
        ("media_bytes", c_uint64),
        ("kept_states", c_uint32),
        ("device", c_char_p),
    )


class Plan(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("context_tokens", c_uint32),
        ("streams", c_uint32),
        ("total_bytes", c_uint64),
        ("weight_bytes", c_uint64),
        ("kv_bytes", c_uint64),
        ("scratch_bytes", c_uint64),
        ("tokenizer_bytes", c_uint64),
        ("request_bytes", c_uint64),
        ("runtime_bytes", c_uint64),
        ("host_bytes", c_uint64),
        ("first_load_bytes", c_uint64),
        ("kv_tokens", c_uint64),
        ("draft_bytes", c_uint64),
        ("format_bytes", c_uint64),
        ("state_bytes", c_uint64),
        ("media_bytes", c_uint64),
        ("states", c_uint64),
        ("gpu_bytes", c_uint64),
        ("gpu_weight_bytes", c_uint64),
        ("gpu_kv_bytes", c_uint64),
        ("gpu_scratch_bytes", c_uint64),
    )


class ModelInfo(Structure):
    _fields_ = (
        ("architecture", c_char_p),
        ("weights", c_char_p),
        ("parameters", c_uint64),
        ("vocabulary_tokens", c_uint32),
        ("trained_context_tokens", c_uint32),
        ("kv_type", c_int),
        ("cache_use", c_int),
        ("cache_note", c_char_p),
        ("plan", POINTER(Plan)),
        ("layer_weights", c_uint64),
        ("head_weights", c_uint64),
        ("step_weight_bytes", c_uint64),
        ("kv_token_bytes", c_uint64),
        ("dimensions", c_uint32),
        ("weights_hash", c_uint64),
        ("takes_pictures", c_bool),
        ("takes_speech", c_bool),
        ("has_draft_head", c_bool),
    )


class Stats(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("running_requests", c_uint32),
        ("waiting_requests", c_uint32),
        ("used_kv_tokens", c_uint64),
        ("cached_kv_tokens", c_uint64),
        ("pinned_kv_tokens", c_uint64),
        ("reply_cache_tokens", c_uint64),
        ("start_wait_ms", c_double),
        ("end_wait_ms", c_double),
        ("steps", c_uint64),
        ("late_steps", c_uint64),
        ("step_ms", c_double),
        ("pauses", c_uint64),
        ("prompt_tokens", c_uint64),
        ("cached_tokens", c_uint64),
        ("generated_tokens", c_uint64),
        ("reused_replies", c_uint64),
        ("drafted_tokens", c_uint64),
        ("accepted_tokens", c_uint64),
        ("mask_ms", c_double),
        ("format_bytes", c_uint64),
        ("saved_prefix_bytes", c_uint64),
    )


class Checkup(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("token", c_int32),
        ("weights_hash", c_uint64),
        ("logits_hash", c_uint64),
        ("ran_reference", c_bool),
    )


class Message(Structure):
    _fields_ = (
        ("role", c_char_p),
        ("content", Text),
        ("members_json", c_char_p),
    )


class Chat(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("messages", POINTER(Message)),
        ("message_count", c_size_t),
        ("variables_json", c_char_p),
        ("date", c_char_p),
        ("add_generation_prompt", c_bool),
        ("flags", c_uint64),
    )


class PictureInfo(Structure):
    _fields_ = (
        ("width", c_uint32),
        ("height", c_uint32),
        ("tiles", c_uint32),
        ("tokens", c_uint32),
    )


class LogitBias(Structure):
    _fields_ = (
        ("token", c_int32),
        ("bias", c_float),
    )


class RequestOptions(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("chat", POINTER(Chat)),
        ("prompt", Text),
        ("prompt_flags", c_uint32),
        ("tokens", POINTER(c_int32)),
        ("token_count", c_size_t),
        ("max_tokens", c_uint32),
        ("ignore_eos", c_bool),
        ("stop", POINTER(Text)),
        ("stop_count", c_size_t),
        ("logit_bias", POINTER(LogitBias)),
        ("logit_bias_count", c_size_t),
        ("repetition_penalty", c_float),
        ("presence_penalty", c_float),
        ("frequency_penalty", c_float),
        ("temperature", c_float),
        ("top_k", c_uint32),
        ("top_p", c_float),
        ("min_p", c_float),
        ("seed", c_uint64),
        ("logprobs", c_bool),
        ("top_logprobs", c_uint32),
        ("score_from", c_uint32),
        ("hash_logits", c_bool),
        ("cache_scope", c_uint64),
        ("reuse_prefix", c_bool),
        ("reuse_reply", c_bool),
        ("pin", c_bool),
        ("separate_reasoning", c_bool),
        ("choice", c_uint32),
        ("priority", c_int32),
        ("deadline_ms", c_uint32),
        ("format_source", Text),
        ("format", c_int),
        ("draft_depth", c_uint32),
        ("pooling", c_int),
        ("pictures", POINTER(c_void_p)),
        ("picture_count", c_size_t),
    )


class Result(Structure):
    _fields_ = (
        ("finish", c_int),
        ("prompt_tokens", c_uint32),
        ("cached_tokens", c_uint32),
        ("generated_tokens", c_uint32),
        ("seed", c_uint64),
        ("logits_hash", c_uint64),
        ("prefill_ms", c_double),
        ("decode_ms", c_double),
        ("queue_ms", c_double),
        ("queue_steps", c_uint32),
        ("pauses", c_uint32),
        ("reasoning_tokens", c_uint32),
        ("reused_reply", c_bool),
        ("drafted_tokens", c_uint32),
        ("accepted_tokens", c_uint32),
        ("embedding", POINTER(c_float)),
        ("dimensions", c_uint32),
    )


class Logprob(Structure):
    _fields_ = (
        ("token", c_int32),
        ("logprob", c_float),
    )


class Event(Structure):
    _fields_ = (
        ("kind", c_int),
        ("token", c_int32),
        ("text", Text),
        ("logprob", c_float),
        ("top_count", c_uint32),
        ("top", POINTER(Logprob)),
        ("result", POINTER(Result)),
        ("is_reasoning", c_bool),
    )


class TranscriptionOptions(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("path", c_char_p),
        ("file", Text),
        ("samples", POINTER(c_float)),
        ("sample_count", c_size_t),
        ("sample_rate", c_uint32),
        ("channels", c_uint32),
        ("language", c_char_p),
        ("prompt", Text),
        ("translate", c_bool),
        ("temperature", c_float),
        ("seed", c_uint64),
        ("priority", c_int32),
        ("most_seconds", c_uint32),
    )


class Segment(Structure):
    _fields_ = (
        ("text", Text),
        ("start_seconds", c_double),
        ("end_seconds", c_double),
        ("mean_logprob", c_float),
        ("no_speech_probability", c_float),
        ("temperature", c_float),
    )


class TranscriptionInfo(Structure):
    _fields_ = (
        ("language", c_char_p),
        ("seconds", c_double),
        ("done_seconds", c_double),
    )


class EncoderOptions(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("max_tokens", c_uint32),
        ("provider", c_char_p),
        ("provider_options_json", c_char_p),
        ("library", c_char_p),
        ("pooling", c_int),
        ("threads", c_uint32),
    )


class EncoderInfo(Structure):
    _fields_ = (
        ("provider", c_char_p),
        ("runtime_version", c_char_p),
        ("labels", POINTER(c_char_p)),
        ("dimensions", c_uint32),
        ("max_tokens", c_uint32),
        ("memory_bytes", c_uint64),
    )


class TaskOptions(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("jobs", c_uint32),
        ("json", c_char_p),
        ("classifier", c_char_p),
        ("onnx_library", c_char_p),
        ("rungs", c_uint32),
        ("text_bytes", c_uint32),
    )


class TaskInfo(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("labels", POINTER(c_char_p)),
        ("label_count", c_uint32),
        ("rungs", c_uint32),
        ("schema", c_char_p),
        ("model", c_char_p),
        ("messages", POINTER(Message)),
        ("message_count", c_uint32),
        ("deadline_ms", c_uint32),
        ("text_bytes", c_uint32),
        ("is_private", c_bool),
        ("memory_bytes", c_uint64),
    )


class Drift(Structure):
    _fields_ = (
        ("distance", c_double),
        ("p_value", c_double),
    )


class TaskStats(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("open_jobs", c_uint32),
        ("answers", c_uint64 * 6),
        ("unsure_answers", c_uint64),
        ("deadlines", c_uint64),
        ("length_drift", Drift),
        ("confidence_drift", Drift),
    )


class JobOptions(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("deadline_ms", c_uint32),
        ("text", Text),
        ("cache_scope", c_uint64),
        ("priority", c_int32),
    )


class Verdict(Structure):
    _fields_ = (
        ("label", c_char_p),
        ("fields", c_char_p),
        ("rung", c_int),
        ("confidence", c_float),
        ("is_sure", c_bool),
        ("met_deadline", c_bool),
        ("why", c_char_p),
        ("elapsed_ms", c_double),
    )
