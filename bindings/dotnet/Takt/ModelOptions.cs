using Takt.Native;

namespace Takt;

/// <summary>How a model is loaded. Null leaves an option at the library's default.</summary>
public sealed class ModelOptions
{
    /// <summary>
    /// A depth of drafts: as deep as measured acceptance and cost make worthwhile.
    /// </summary>
    public const int AutomaticDrafts = -1;

    /// <summary>
    /// The longest prompt plus answer. The default is 4,096, or fewer if the model or the budget
    /// allows no more.
    /// </summary>
    public int? ContextTokens { get; set; }

    /// <summary>Requests that are computed at once. Default 1.</summary>
    public int? Streams { get; set; }

    /// <summary>Requests that can be open beyond the streams, waiting for one. Default 0.</summary>
    public int? QueueRequests { get; set; }

    /// <summary>The most tokens in one step. Default 64.</summary>
    public int? ChunkTokens { get; set; }

    /// <summary>How keys and values are stored.</summary>
    public KvType KvType { get; set; }

    /// <summary>
    /// The type to pack weights to, such as "q4_0". The default packs float weights to q8_0 and
    /// leaves quantised ones as they are.
    /// </summary>
    public string? Weights { get; set; }

    /// <summary>
    /// Told while a model is packed, which only its first load does, on the loading thread. What it
    /// throws stops the load and comes out of it.
    /// </summary>
    public IProgress<PackProgress>? Progress { get; set; }

    /// <summary>
    /// The pool of keys and values that requests and the prefix cache share. The default is a whole
    /// context for each stream.
    /// </summary>
    public int? KvTokens { get; set; }

    /// <summary>Room beyond that for <see cref="TaktModel.Pin"/>. Default 0.</summary>
    public int? PinnedTokens { get; set; }

    /// <summary>Room for <see cref="RequestOptions.ReuseReply"/>. Default 0.</summary>
    public int? ReplyCacheTokens { get; set; }

    /// <summary>A cached prefix or reply is dropped this long after its last use.</summary>
    public TimeSpan? CacheLifetime { get; set; }

    /// <summary>
    /// A request that more urgent ones have kept waiting this long becomes as urgent as any.
    /// Default 5 s.
    /// </summary>
    public TimeSpan? AgeingTime { get; set; }

    /// <summary>To fit, shrink the pool to one context before shortening an open context.</summary>
    public bool ShrinkKv { get; set; }

    /// <summary>Make the whole pool resident at load, not as requests need it.</summary>
    public bool TouchKv { get; set; }

    /// <summary>
    /// The path of a smaller model with the same vocabulary, to draft for this one.
    /// </summary>
    public string? DraftModel { get; set; }

    /// <summary>
    /// The requests' default depth of drafts. Default <see cref="AutomaticDrafts"/>.
    /// </summary>
    public int? DraftDepth { get; set; }

    /// <summary>Room for the phrases of earlier replies, to draft from. Default 256 KiB.</summary>
    public int? PhraseBytes { get; set; }

    /// <summary>
    /// Room for compiled formats; 8 MiB is ample. By default they take what the runtime's budget
    /// has free.
    /// </summary>
    public long? FormatBytes { get; set; }

    /// <summary>
    /// Room for all the pictures or transcriptions that are open, and for decoding one. The default
    /// is 160 MiB for a model that takes pictures, and 64 MiB for one that takes speech.
    /// </summary>
    public long? MediaBytes { get; set; }

    /// <summary>
    /// For a model with recurrent layers or sliding windows: the places at which a cached prefix
    /// can be continued. The default is two more than the streams, or as many as fit.
    /// </summary>
    public int? KeptStates { get; set; }

    /// <summary>
    /// "cpu" keeps this model off the runtime's GPU, as one that takes pictures or speech must be.
    /// The default is the runtime's device.
    /// </summary>
    public string? Device { get; set; }

    internal ModelOptions Snapshot()
    {
        var copy = (ModelOptions)MemberwiseClone();
        copy.DraftModel = Require.FullPathOrNull(DraftModel);
        return copy;
    }

    internal unsafe void PassTo(Call call, CancellationToken cancellation)
    {
        var native = call.PassDefaults<takt_model_options>(Functions.ModelOptionsInit);
        Members.Set(ref native->context_tokens, ContextTokens);
        Members.Set(ref native->streams, Streams);
        Members.Set(ref native->queue_requests, QueueRequests);
        Members.Set(ref native->chunk_tokens, ChunkTokens);
        native->kv_type = KvType;
        call.SetString(ref native->weights, Weights);
        call.SetProgress(ref native->progress, ref native->progress_user, Progress, cancellation);
        Members.Set(ref native->kv_tokens, KvTokens);
        Members.Set(ref native->pinned_tokens, PinnedTokens);
        Members.Set(ref native->reply_cache_tokens, ReplyCacheTokens);
        Members.Set(ref native->cache_ttl_ms, CacheLifetime);
        Members.Set(ref native->ageing_ms, AgeingTime);
        native->shrink_kv = ShrinkKv.ToByte();
        native->touch_kv = TouchKv.ToByte();
        call.SetString(ref native->draft_model, DraftModel);
        Members.SetDraftDepth(ref native->draft_depth, DraftDepth);
        Members.Set(ref native->phrase_bytes, PhraseBytes);
        Members.Set(ref native->format_bytes, FormatBytes);
        Members.Set(ref native->media_bytes, MediaBytes);
        Members.Set(ref native->kept_states, KeptStates);
        call.SetString(ref native->device, Device);
    }
}
