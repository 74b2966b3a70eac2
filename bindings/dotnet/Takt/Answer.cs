namespace Takt;

/// <summary>All that a request gave.</summary>
public sealed class Answer
{
    internal Answer(List<RequestEvent> events)
    {
        Text = string.Concat(events.Where(each => !each.IsReasoning));
        Reasoning = string.Concat(events.Where(each => each.IsReasoning));
        Tokens = events
            .Where(each => each.Kind == EventKind.Token)
            .Select(each => each.Token!.Value)
            .ToArray();
        Events = events;
        Result = events[events.Count - 1].Result!;
    }

    /// <summary>The answer, without any separate reasoning.</summary>
    public string Text { get; }

    /// <summary>See <see cref="RequestOptions.SeparateReasoning"/>.</summary>
    public string Reasoning { get; }

    /// <summary>The generated tokens.</summary>
    public IReadOnlyList<int> Tokens { get; }

    /// <summary>The events, with any logprobs.</summary>
    public IReadOnlyList<RequestEvent> Events { get; }

    /// <summary>Why it ended, and what it took.</summary>
    public RequestResult Result { get; }

    /// <summary>The <see cref="Text"/>.</summary>
    public override string ToString() => Text;
}
