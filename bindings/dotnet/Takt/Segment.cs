using Takt.Native;

namespace Takt;

/// <summary>A sentence or so of a recording, and when it was said.</summary>
public sealed class Segment
{
    internal Segment(in takt_segment native, Call call)
    {
        Text = call.ReadText(native.text);
        Start = Members.Seconds(native.start_seconds);
        End = Members.Seconds(native.end_seconds);
        MeanLogprob = native.mean_logprob;
        NoSpeechProbability = native.no_speech_probability;
        Temperature = native.temperature;
    }

    /// <summary>It may start with a space: joined, the segments are the whole text.</summary>
    public string Text { get; }

    /// <summary>From the start of the recording.</summary>
    public TimeSpan Start { get; }

    /// <inheritdoc cref="Start"/>
    public TimeSpan End { get; }

    /// <summary>Of the tokens of the 30 seconds that it came from.</summary>
    public float MeanLogprob { get; }

    /// <summary>That those 30 seconds have no speech, as the model sees it.</summary>
    public float NoSpeechProbability { get; }

    /// <summary>At which those 30 seconds were read.</summary>
    public float Temperature { get; }

    /// <summary>The <see cref="Text"/>.</summary>
    public override string ToString() => Text;
}
