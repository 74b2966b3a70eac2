using Takt.Native;

namespace Takt;

/// <summary>
/// What a model's scheduler is doing, and has done since the load or a worker's restart.
/// </summary>
public sealed class ModelStats
{
    internal ModelStats(in takt_stats native)
    {
        RunningRequests = (int)native.running_requests;
        WaitingRequests = (int)native.waiting_requests;
        UsedKvTokens = (long)native.used_kv_tokens;
        CachedKvTokens = (long)native.cached_kv_tokens;
        PinnedKvTokens = (long)native.pinned_kv_tokens;
        ReplyCacheTokens = (long)native.reply_cache_tokens;
        StartWait = Members.Duration(native.start_wait_ms);
        EndWait = Members.Duration(native.end_wait_ms);
        Steps = (long)native.steps;
        LateSteps = (long)native.late_steps;
        StepTime = Members.Duration(native.step_ms);
        MaskTime = Members.Duration(native.mask_ms);
        Pauses = (long)native.pauses;
        PromptTokens = (long)native.prompt_tokens;
        CachedTokens = (long)native.cached_tokens;
        GeneratedTokens = (long)native.generated_tokens;
        ReusedReplies = (long)native.reused_replies;
        DraftedTokens = (long)native.drafted_tokens;
        AcceptedTokens = (long)native.accepted_tokens;
        FormatBytes = (long)native.format_bytes;
        SavedPrefixBytes = (long)native.saved_prefix_bytes;
    }

    /// <summary>Requests that have a stream.</summary>
    public int RunningRequests { get; }

    /// <summary>Requests not yet started, or paused.</summary>
    public int WaitingRequests { get; }

    /// <summary>Room that open requests hold in the pool, in whole pages.</summary>
    public long UsedKvTokens { get; }

    /// <summary>Room that the prefix cache holds.</summary>
    public long CachedKvTokens { get; }

    /// <summary>Room that pinned prompts hold.</summary>
    public long PinnedKvTokens { get; }

    /// <summary>Tokens of the replies that are kept, and of their prompts.</summary>
    public long ReplyCacheTokens { get; }

    /// <summary>About how long a new request of priority 0 would wait to start.</summary>
    public TimeSpan StartWait { get; }

    /// <summary>About how long until a running request ends.</summary>
    public TimeSpan EndWait { get; }

    /// <summary>Forward passes.</summary>
    public long Steps { get; }

    /// <summary>Steps longer than <see cref="RuntimeOptions.StepTime"/>.</summary>
    public long LateSteps { get; }

    /// <summary>Of all the steps together.</summary>
    public TimeSpan StepTime { get; }

    /// <summary>The part of <see cref="StepTime"/> that went into formats' masks.</summary>
    public TimeSpan MaskTime { get; }

    /// <summary>Times that a request gave up its stream or its pages.</summary>
    public long Pauses { get; }

    /// <summary>Of the requests that have started.</summary>
    public long PromptTokens { get; }

    /// <summary>Of those, the ones that a cache gave.</summary>
    public long CachedTokens { get; }

    /// <summary>Of all answers.</summary>
    public long GeneratedTokens { get; }

    /// <summary>Answers that came whole from the reply cache.</summary>
    public long ReusedReplies { get; }

    /// <summary>Tokens that were guessed ahead.</summary>
    public long DraftedTokens { get; }

    /// <summary>Of those, the right ones.</summary>
    public long AcceptedTokens { get; }

    /// <summary>Memory that compiled formats take now.</summary>
    public long FormatBytes { get; }

    /// <summary>Of the pages that <see cref="TaktModel.SavePrefixes"/> has written.</summary>
    public long SavedPrefixBytes { get; }
}
