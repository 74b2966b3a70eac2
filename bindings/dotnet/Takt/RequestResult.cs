using Takt.Native;

namespace Takt;

/// <summary>How a request ended, and what it took.</summary>
public sealed class RequestResult
{
    internal RequestResult(in takt_result native, Call call)
    {
        Finish = native.finish;
        PromptTokens = (int)native.prompt_tokens;
        CachedTokens = (int)native.cached_tokens;
        GeneratedTokens = (int)native.generated_tokens;
        ReasoningTokens = (int)native.reasoning_tokens;
        Seed = native.seed;
        LogitsHash = native.logits_hash;
        PrefillTime = Members.Duration(native.prefill_ms);
        DecodeTime = Members.Duration(native.decode_ms);
        QueueTime = Members.Duration(native.queue_ms);
        QueueSteps = (int)native.queue_steps;
        Pauses = (int)native.pauses;
        ReusedReply = native.reused_reply != 0;
        DraftedTokens = (int)native.drafted_tokens;
        AcceptedTokens = (int)native.accepted_tokens;
        Embedding = call.ReadArray<float>(native.embedding, native.dimensions);
    }

    /// <summary>
    /// Why it ended. Only <see cref="FinishReason.EndOfTurn"/> makes a format whole.
    /// </summary>
    public FinishReason Finish { get; }

    /// <summary>The length of the prompt.</summary>
    public int PromptTokens { get; }

    /// <summary>Of the prompt: those kept from an earlier request.</summary>
    public int CachedTokens { get; }

    /// <summary>The length of the answer. An end-of-turn token counts.</summary>
    public int GeneratedTokens { get; }

    /// <summary>Of the generated tokens, those marked as reasoning.</summary>
    public int ReasoningTokens { get; }

    /// <summary>The seed that repeats the answer.</summary>
    public ulong Seed { get; }

    /// <summary>
    /// With <see cref="RequestOptions.HashLogits"/>, a hash of the logits behind every token.
    /// </summary>
    public ulong LogitsHash { get; }

    /// <summary>From submission to the first generated token.</summary>
    public TimeSpan PrefillTime { get; }

    /// <summary>From the first generated token to the last.</summary>
    public TimeSpan DecodeTime { get; }

    /// <summary>The part of <see cref="PrefillTime"/> before its first step began.</summary>
    public TimeSpan QueueTime { get; }

    /// <summary>Steps that ran without it in that time, wholly or in part.</summary>
    public int QueueSteps { get; }

    /// <summary>Times that it gave up its stream or its pages.</summary>
    public int Pauses { get; }

    /// <summary>The answer came whole from the reply cache.</summary>
    public bool ReusedReply { get; }

    /// <summary>Tokens that were guessed ahead.</summary>
    public int DraftedTokens { get; }

    /// <summary>Of those, the right ones.</summary>
    public int AcceptedTokens { get; }

    /// <summary>
    /// With <see cref="RequestOptions.Pooling"/>, unless the request was cut short: a vector of
    /// length 1. Otherwise null.
    /// </summary>
    public float[]? Embedding { get; }
}
