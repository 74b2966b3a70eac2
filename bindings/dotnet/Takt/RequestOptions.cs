using Takt.Native;

namespace Takt;

/// <summary>How a prompt is answered. Null leaves an option at the model's default.</summary>
public sealed class RequestOptions
{
    /// <summary>The longest answer. By default it may fill the context.</summary>
    public int? MaxTokens { get; set; }

    /// <summary>Go on past the model's end-of-turn tokens.</summary>
    public bool IgnoreEos { get; set; }

    /// <summary>The answer ends before the first of these strings to appear.</summary>
    public IList<string> Stop { get; set; } = [];

    /// <summary>The shape that the answer is held to.</summary>
    public Format? Format { get; set; }

    /// <summary>Higher goes first, and pauses lower work if it must. Default 0.</summary>
    public int Priority { get; set; }

    /// <summary>
    /// From submission. A request whose first token is not expected in time is refused with
    /// <see cref="TaktDeadlineException"/>, and one that runs out ends then.
    /// </summary>
    public TimeSpan? Deadline { get; set; }

    /// <summary>By token, what is added to its logit. Negative infinity bans the token.</summary>
    public IDictionary<int, float> LogitBias { get; set; } = new Dictionary<int, float>();

    /// <summary>Scales down tokens of the prompt and the answer. 1 is off.</summary>
    public float? RepetitionPenalty { get; set; }

    /// <summary>Subtracted once from each token of the answer so far.</summary>
    public float? PresencePenalty { get; set; }

    /// <summary>Subtracted for each time that a token is in the answer.</summary>
    public float? FrequencyPenalty { get; set; }

    /// <summary>0 always takes the likeliest token.</summary>
    public float? Temperature { get; set; }

    /// <summary>Sample from this many of the likeliest tokens. 0 is off.</summary>
    public int? TopK { get; set; }

    /// <summary>Sample from the likeliest tokens that hold this probability. 1 is off.</summary>
    public float? TopP { get; set; }

    /// <summary>
    /// Drop tokens below this share of the likeliest one's probability. 0 is off.
    /// </summary>
    public float? MinP { get; set; }

    /// <summary>By default a random one, which the result reports.</summary>
    public ulong? Seed { get; set; }

    /// <summary>Requests that differ only in this get independent samples.</summary>
    public int Choice { get; set; }

    /// <summary>Report each token's logprob: after a format's mask, before any sampling.</summary>
    public bool Logprobs { get; set; }

    /// <summary>Alternatives for each token, at most 20. Implies <see cref="Logprobs"/>.</summary>
    public int TopLogprobs { get; set; }

    /// <summary>Report the logprob of each prompt token from this index on, at least 1.</summary>
    public int? ScoreFrom { get; set; }

    /// <summary>Fill in <see cref="RequestResult.LogitsHash"/>.</summary>
    public bool HashLogits { get; set; }

    /// <summary>
    /// For a model that thinks before it answers: mark that text as reasoning, and hold only the
    /// rest to stop strings and formats.
    /// </summary>
    public bool SeparateReasoning { get; set; }

    /// <summary>A request finds only what was pinned, or left by one of the same scope.</summary>
    public ulong CacheScope { get; set; }

    /// <summary>Start from what earlier requests computed. Default true.</summary>
    public bool ReusePrefix { get; set; } = true;

    /// <summary>
    /// Take the whole reply from an earlier request with the same prompt and options, and keep this
    /// one for later ones.
    /// </summary>
    public bool ReuseReply { get; set; }

    /// <summary>
    /// The most tokens to guess ahead in a step: up to 15, or
    /// <see cref="ModelOptions.AutomaticDrafts"/>. It changes only the speed.
    /// </summary>
    public int? DraftDepth { get; set; }

    /// <summary>
    /// Embed the prompt, and generate nothing: see <see cref="RequestResult.Embedding"/>.
    /// </summary>
    public Pooling Pooling { get; set; }

    /// <summary>
    /// For a prompt of text or tokens: they take the places of the model's control token for a
    /// picture, in order. A <see cref="Chat"/> can hold its own in its messages instead.
    /// </summary>
    public IList<TaktPicture> Pictures { get; set; } = [];

    internal bool Pin { get; set; }

    internal TaktPicture[] PicturesWith(Prompt prompt)
    {
        TaktPicture[] inPrompt = [.. prompt.Pictures];
        TaktPicture[] own = [.. Require.NotNull(Pictures)];
        if (inPrompt.Length > 0 && own.Length > 0)
            throw new ArgumentException("The chat has pictures of its own.", nameof(Pictures));
        return [.. inPrompt, .. own.Select(each => Require.NotNull(each, nameof(Pictures)))];
    }

    internal unsafe void WriteTo(takt_request_options* native, Call call)
    {
        Members.Set(ref native->max_tokens, MaxTokens);
        native->ignore_eos = IgnoreEos.ToByte();
        WriteStops(native, call);
        if (Format != null)
        {
            native->format = Format.Kind;
            call.SetText(ref native->format_source, Format.Source, nameof(Format));
        }
        native->priority = Priority;
        Members.Set(ref native->deadline_ms, Deadline);

        WriteBiases(native, call);
        Members.Set(ref native->repetition_penalty, RepetitionPenalty);
        Members.Set(ref native->presence_penalty, PresencePenalty);
        Members.Set(ref native->frequency_penalty, FrequencyPenalty);
        Members.Set(ref native->temperature, Temperature);
        Members.Set(ref native->top_k, TopK);
        Members.Set(ref native->top_p, TopP);
        Members.Set(ref native->min_p, MinP);
        native->seed = Seed ?? native->seed;
        Members.Set(ref native->choice, Choice);

        native->logprobs = Logprobs.ToByte();
        Members.Set(ref native->top_logprobs, TopLogprobs);
        Members.Set(ref native->score_from, ScoreFrom);
        native->hash_logits = HashLogits.ToByte();
        native->separate_reasoning = SeparateReasoning.ToByte();

        native->cache_scope = CacheScope;
        native->reuse_prefix = ReusePrefix.ToByte();
        native->reuse_reply = ReuseReply.ToByte();
        native->pin = Pin.ToByte();
        Members.SetDraftDepth(ref native->draft_depth, DraftDepth);
        native->pooling = Pooling;
    }

    // A list is copied first: one that grew after it was counted would overrun native memory.
    private unsafe void WriteStops(takt_request_options* native, Call call)
    {
        string[] stops = [.. Require.NotNull(Stop)];
        native->stop_count = (nuint)stops.Length;
        takt_text* items = call.Block.Link<takt_text>(ref native->stop, stops.Length);
        for (int i = 0; i < stops.Length; i++)
            call.SetText(ref items[i], stops[i], nameof(Stop));
    }

    private unsafe void WriteBiases(takt_request_options* native, Call call)
    {
        KeyValuePair<int, float>[] biases = [.. Require.NotNull(LogitBias)];
        native->logit_bias_count = (nuint)biases.Length;
        var items = call.Block.Link<takt_logit_bias>(ref native->logit_bias, biases.Length);
        for (int i = 0; i < biases.Length; i++)
        {
            items[i].token = biases[i].Key;
            items[i].bias = biases[i].Value;
        }
    }
}
