namespace Takt;

/// <summary>All that a transcription gave.</summary>
public sealed class Transcript
{
    internal Transcript(List<Segment> segments, string? language, TimeSpan duration)
    {
        Text = string.Concat(segments).Trim();
        Segments = segments;
        Language = language;
        Duration = duration;
    }

    /// <summary>What was said, with no space around it. Empty for silence.</summary>
    public string Text { get; }

    /// <summary>The same text, with its times.</summary>
    public IReadOnlyList<Segment> Segments { get; }

    /// <summary>Such as "en". Null if none was given, and there was no speech to tell by.</summary>
    public string? Language { get; }

    /// <summary>Of the whole recording.</summary>
    public TimeSpan Duration { get; }

    /// <summary>The <see cref="Text"/>.</summary>
    public override string ToString() => Text;
}
