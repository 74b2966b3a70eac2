// The structs of takt.h, under their own names. A pointer is an IntPtr and a bool is a byte.
#pragma warning disable CS0649 // The library assigns many of the fields.

namespace Takt.Native;

internal unsafe struct takt_error
{
    public TaktStatus status;
    public fixed byte message[508];
}

internal struct takt_text
{
    public IntPtr bytes;
    public nuint size;
}

internal struct takt_runtime_options
{
    public uint struct_size;
    public uint threads;
    public ulong memory_bytes;
    public ulong host_bytes;
    public IntPtr isa;
    public IntPtr cache_folder;
    public IntPtr cpus;
    public CpuPriority cpu_priority;
    public uint step_ms;
    public byte lock_memory;
    public IntPtr device;
    public ulong gpu_memory_bytes;
}

internal struct takt_runtime_info
{
    public IntPtr isa;
    public uint threads;
    public ulong memory_bytes;
    public IntPtr cache_folder;
    public IntPtr gpu;
    public ulong gpu_memory_bytes;
    public ulong runtime_bytes;
}

internal unsafe struct takt_gpu_info
{
    public uint struct_size;
    public GpuKind kind;
    public fixed byte name[256];
    public fixed byte driver[256];
    public ulong memory_bytes;
    public ulong free_bytes;
    public IntPtr lacks;
    public byte uses_matrices;
}

internal struct takt_model_options
{
    public uint struct_size;
    public uint context_tokens;
    public uint streams;
    public uint chunk_tokens;
    public KvType kv_type;
    public IntPtr weights;
    public IntPtr progress;
    public IntPtr progress_user;
    public uint queue_requests;
    public uint kv_tokens;
    public uint pinned_tokens;
    public uint reply_cache_tokens;
    public uint cache_ttl_ms;
    public uint ageing_ms;
    public byte shrink_kv;
    public byte touch_kv;
    public IntPtr draft_model;
    public uint draft_depth;
    public uint phrase_bytes;
    public ulong format_bytes;
    public ulong media_bytes;
    public uint kept_states;
    public IntPtr device;
}

internal struct takt_plan
{
    public uint struct_size;
    public uint context_tokens;
    public uint streams;
    public ulong total_bytes;
    public ulong weight_bytes;
    public ulong kv_bytes;
    public ulong scratch_bytes;
    public ulong tokenizer_bytes;
    public ulong request_bytes;
    public ulong runtime_bytes;
    public ulong host_bytes;
    public ulong first_load_bytes;
    public ulong kv_tokens;
    public ulong draft_bytes;
    public ulong format_bytes;
    public ulong state_bytes;
    public ulong media_bytes;
    public ulong states;
    public ulong gpu_bytes;
    public ulong gpu_weight_bytes;
    public ulong gpu_kv_bytes;
    public ulong gpu_scratch_bytes;
}

internal struct takt_model_info
{
    public IntPtr architecture;
    public IntPtr weights;
    public ulong parameters;
    public uint vocabulary_tokens;
    public uint trained_context_tokens;
    public KvType kv_type;
    public CacheUse cache_use;
    public IntPtr cache_note;
    public IntPtr plan;
    public ulong layer_weights;
    public ulong head_weights;
    public ulong step_weight_bytes;
    public ulong kv_token_bytes;
    public uint dimensions;
    public ulong weights_hash;
    public byte takes_pictures;
    public byte takes_speech;
    public byte has_draft_head;
}

internal struct takt_stats
{
    public uint struct_size;
    public uint running_requests;
    public uint waiting_requests;
    public ulong used_kv_tokens;
    public ulong cached_kv_tokens;
    public ulong pinned_kv_tokens;
    public ulong reply_cache_tokens;
    public double start_wait_ms;
    public double end_wait_ms;
    public ulong steps;
    public ulong late_steps;
    public double step_ms;
    public ulong pauses;
    public ulong prompt_tokens;
    public ulong cached_tokens;
    public ulong generated_tokens;
    public ulong reused_replies;
    public ulong drafted_tokens;
    public ulong accepted_tokens;
    public double mask_ms;
    public ulong format_bytes;
    public ulong saved_prefix_bytes;
}

internal struct takt_rates
{
    public uint struct_size;
    public double read_bytes_per_second;
    public double multiply_adds_per_second;
}

internal struct takt_quantize_options
{
    public uint struct_size;
    public IntPtr weights;
    public IntPtr progress;
    public IntPtr progress_user;
}

internal struct takt_checkup
{
    public uint struct_size;
    public int token;
    public ulong weights_hash;
    public ulong logits_hash;
    public byte ran_reference;
}

internal struct takt_message
{
    public IntPtr role;
    public takt_text content;
    public IntPtr members_json;
}

internal struct takt_chat
{
    public uint struct_size;
    public IntPtr messages;
    public nuint message_count;
    public IntPtr variables_json;
    public IntPtr date;
    public byte add_generation_prompt;
    public ulong flags;
}

internal struct takt_picture_info
{
    public uint width;
    public uint height;
    public uint tiles;
    public uint tokens;
}

internal struct takt_logit_bias
{
    public int token;
    public float bias;
}

internal struct takt_request_options
{
    public uint struct_size;
    public IntPtr chat;
    public takt_text prompt;
    public uint prompt_flags;
    public IntPtr tokens;
    public nuint token_count;
    public uint max_tokens;
    public byte ignore_eos;
    public IntPtr stop;
    public nuint stop_count;
    public IntPtr logit_bias;
    public nuint logit_bias_count;
    public float repetition_penalty;
    public float presence_penalty;
    public float frequency_penalty;
    public float temperature;
    public uint top_k;
    public float top_p;
    public float min_p;
    public ulong seed;
    public byte logprobs;
    public uint top_logprobs;
    public uint score_from;
    public byte hash_logits;
    public ulong cache_scope;
    public byte reuse_prefix;
    public byte reuse_reply;
    public byte pin;
    public byte separate_reasoning;
    public uint choice;
    public int priority;
    public uint deadline_ms;
    public takt_text format_source;
    public FormatKind format;
    public uint draft_depth;
    public Pooling pooling;
    public IntPtr pictures;
    public nuint picture_count;
}

internal struct takt_result
{
    public FinishReason finish;
    public uint prompt_tokens;
    public uint cached_tokens;
    public uint generated_tokens;
    public ulong seed;
    public ulong logits_hash;
    public double prefill_ms;
    public double decode_ms;
    public double queue_ms;
    public uint queue_steps;
    public uint pauses;
    public uint reasoning_tokens;
    public byte reused_reply;
    public uint drafted_tokens;
    public uint accepted_tokens;
    public IntPtr embedding;
    public uint dimensions;
}

internal struct takt_logprob
{
    public int token;
    public float logprob;
}

internal struct takt_event
{
    public EventKind kind;
    public int token;
    public takt_text text;
    public float logprob;
    public uint top_count;
    public IntPtr top;
    public IntPtr result;
    public byte is_reasoning;
}

internal struct takt_transcription_options
{
    public uint struct_size;
    public IntPtr path;
    public takt_text file;
    public IntPtr samples;
    public nuint sample_count;
    public uint sample_rate;
    public uint channels;
    public IntPtr language;
    public takt_text prompt;
    public byte translate;
    public float temperature;
    public ulong seed;
    public int priority;
    public uint most_seconds;
}

internal struct takt_segment
{
    public takt_text text;
    public double start_seconds;
    public double end_seconds;
    public float mean_logprob;
    public float no_speech_probability;
    public float temperature;
}

internal struct takt_transcription_info
{
    public IntPtr language;
    public double seconds;
    public double done_seconds;
}

internal struct takt_encoder_options
{
    public uint struct_size;
    public uint max_tokens;
    public IntPtr provider;
    public IntPtr provider_options_json;
    public IntPtr library;
    public Pooling pooling;
    public uint threads;
}

internal struct takt_encoder_info
{
    public IntPtr provider;
    public IntPtr runtime_version;
    public IntPtr labels;
    public uint dimensions;
    public uint max_tokens;
    public ulong memory_bytes;
}

internal struct takt_task_options
{
    public uint struct_size;
    public uint jobs;
    public IntPtr json;
    public IntPtr classifier;
    public IntPtr onnx_library;
    public uint rungs;
    public uint text_bytes;
}

internal struct takt_task_info
{
    public IntPtr name;
    public IntPtr labels;
    public uint label_count;
    public uint rungs;
    public IntPtr schema;
    public IntPtr model;
    public IntPtr messages;
    public uint message_count;
    public uint deadline_ms;
    public uint text_bytes;
    public byte is_private;
    public ulong memory_bytes;
}

internal struct takt_drift
{
    public double distance;
    public double p_value;
}

internal unsafe struct takt_task_stats
{
    public uint struct_size;
    public uint open_jobs;
    public fixed ulong answers[RungSet.Count];
    public ulong unsure_answers;
    public ulong deadlines;
    public takt_drift length_drift;
    public takt_drift confidence_drift;
}

internal struct takt_job_options
{
    public uint struct_size;
    public uint deadline_ms;
    public takt_text text;
    public ulong cache_scope;
    public int priority;
}

internal struct takt_verdict
{
    public IntPtr label;
    public IntPtr fields;
    public Rung rung;
    public float confidence;
    public byte is_sure;
    public byte met_deadline;
    public IntPtr why;
    public double elapsed_ms;
}
