namespace Takt;

/// <summary>A token of a request, or its end.</summary>
public sealed class RequestEvent
{
    internal RequestEvent()
    {
    }

    /// <summary>What happened.</summary>
    public EventKind Kind { get; internal set; }

    /// <summary>The token. Null at the end.</summary>
    public int? Token { get; internal set; }

    /// <summary>
    /// The next piece of the answer, in whole characters. It may be empty: half a character, or
    /// what may be the start of a stop string, waits for a later event, the end included.
    /// </summary>
    public string Text { get; internal set; } = "";

    /// <summary>See <see cref="RequestOptions.SeparateReasoning"/>.</summary>
    public bool IsReasoning { get; internal set; }

    /// <summary>The token's logprob, if it was asked for.</summary>
    public float Logprob { get; internal set; }

    /// <summary>The alternatives that were asked for, likeliest first.</summary>
    public IReadOnlyList<TokenLogprob> Top { get; internal set; } = [];

    /// <summary>At the end, how the request went. Otherwise null.</summary>
    public RequestResult? Result { get; internal set; }

    /// <summary>The <see cref="Text"/>.</summary>
    public override string ToString() => Text;
}
