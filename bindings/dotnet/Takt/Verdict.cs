using Takt.Native;

namespace Takt;

/// <summary>What a task made of a text.</summary>
public sealed class Verdict
{
    internal Verdict(in takt_verdict native, Call call)
    {
        Label = call.ReadOptionalString(native.label);
        Fields = call.ReadOptionalString(native.fields);
        Rung = native.rung;
        Confidence = native.confidence;
        IsSure = native.is_sure != 0;
        MetDeadline = native.met_deadline != 0;
        Why = call.ReadString(native.why);
        Elapsed = Members.Duration(native.elapsed_ms);
    }

    /// <summary>One of the task's. Null with a schema, or with no answer and no default.</summary>
    public string? Label { get; }

    /// <summary>
    /// JSON that meets the schema. Null with labels, or with no answer and no default.
    /// </summary>
    public string? Fields { get; }

    /// <summary>Where the answer came from.</summary>
    public Rung Rung { get; }

    /// <summary>From 0 to 1. NaN if an offered answer came with none.</summary>
    public float Confidence { get; }

    /// <summary>The confidence reached its rung's threshold.</summary>
    public bool IsSure { get; }

    /// <summary>False if time ran out while a rung was at work.</summary>
    public bool MetDeadline { get; }

    /// <summary>One line, with what each rung made of the text.</summary>
    public string Why { get; }

    /// <summary>From submission to the verdict.</summary>
    public TimeSpan Elapsed { get; }

    /// <summary>The <see cref="Label"/> or the <see cref="Fields"/>.</summary>
    public override string ToString() => Label ?? Fields ?? "";
}
