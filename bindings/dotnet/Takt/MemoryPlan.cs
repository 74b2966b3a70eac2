using Takt.Native;

namespace Takt;

/// <summary>
/// Where a model's bytes go. The parts add up to <see cref="TotalBytes"/>; the GPU's are apart.
/// </summary>
public sealed class MemoryPlan
{
    internal MemoryPlan(in takt_plan native)
    {
        ContextTokens = (int)native.context_tokens;
        Streams = (int)native.streams;
        KvTokens = (long)native.kv_tokens;
        TotalBytes = (long)native.total_bytes;
        WeightBytes = (long)native.weight_bytes;
        KvBytes = (long)native.kv_bytes;
        ScratchBytes = (long)native.scratch_bytes;
        TokenizerBytes = (long)native.tokenizer_bytes;
        RequestBytes = (long)native.request_bytes;
        RuntimeBytes = (long)native.runtime_bytes;
        HostBytes = (long)native.host_bytes;
        FirstLoadBytes = (long)native.first_load_bytes;
        DraftBytes = (long)native.draft_bytes;
        FormatBytes = (long)native.format_bytes;
        StateBytes = (long)native.state_bytes;
        MediaBytes = (long)native.media_bytes;
        States = (long)native.states;
        GpuBytes = (long)native.gpu_bytes;
        GpuWeightBytes = (long)native.gpu_weight_bytes;
        GpuKvBytes = (long)native.gpu_kv_bytes;
        GpuScratchBytes = (long)native.gpu_scratch_bytes;
    }

    /// <summary>The longest prompt plus answer.</summary>
    public int ContextTokens { get; }

    /// <summary>Requests that are computed at once.</summary>
    public int Streams { get; }

    /// <summary>What <see cref="KvBytes"/> holds, pinned prompts included.</summary>
    public long KvTokens { get; }

    /// <summary>All the parts together.</summary>
    public long TotalBytes { get; }

    /// <summary>The packed weights.</summary>
    public long WeightBytes { get; }

    /// <summary>The pool of keys and values.</summary>
    public long KvBytes { get; }

    /// <summary>Activations, logits and the sampler's tables.</summary>
    public long ScratchBytes { get; }

    /// <summary>The tokenizer's tables, and the model's description.</summary>
    public long TokenizerBytes { get; }

    /// <summary>Prompts being rendered, open requests, kept replies and phrases.</summary>
    public long RequestBytes { get; }

    /// <summary>Thread stacks and the library's own code.</summary>
    public long RuntimeBytes { get; }

    /// <summary>As in <see cref="RuntimeOptions.HostBytes"/>.</summary>
    public long HostBytes { get; }

    /// <summary>What packing needs beyond the other parts. Usually 0.</summary>
    public long FirstLoadBytes { get; }

    /// <summary>All of a draft model.</summary>
    public long DraftBytes { get; }

    /// <summary>As in <see cref="ModelOptions.FormatBytes"/>.</summary>
    public long FormatBytes { get; }

    /// <summary>Recurrent state, sliding windows, or what has been heard.</summary>
    public long StateBytes { get; }

    /// <summary>Pictures and recordings.</summary>
    public long MediaBytes { get; }

    /// <summary>What <see cref="StateBytes"/> holds: each stream's, and the kept ones.</summary>
    public long States { get; }

    /// <summary>
    /// On a GPU, the sum of its three parts, a draft model's included. <see cref="WeightBytes"/> is
    /// then only those on their way there, and <see cref="KvBytes"/> and <see cref="StateBytes"/>
    /// are 0.
    /// </summary>
    public long GpuBytes { get; }

    /// <summary>The packed weights on the GPU.</summary>
    public long GpuWeightBytes { get; }

    /// <summary>The keys, values and states on the GPU.</summary>
    public long GpuKvBytes { get; }

    /// <summary>Activations and logits on the GPU.</summary>
    public long GpuScratchBytes { get; }
}
