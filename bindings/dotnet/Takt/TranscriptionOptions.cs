using Takt.Native;

namespace Takt;

/// <summary>How a recording is transcribed. Null leaves an option at its default.</summary>
public sealed class TranscriptionOptions
{
    /// <summary>Such as "en" or "zh". By default it is detected from the first speech.</summary>
    public string? Language { get; set; }

    /// <summary>Text that seems to come before, to suggest names and spellings.</summary>
    public string? Prompt { get; set; }

    /// <summary>Into English.</summary>
    public bool Translate { get; set; }

    /// <summary>
    /// Default 0. A stretch whose text loops or is unlikely is tried again at higher ones.
    /// </summary>
    public float? Temperature { get; set; }

    /// <summary>For temperatures above 0. Default 0.</summary>
    public ulong Seed { get; set; }

    /// <summary>As in <see cref="RequestOptions.Priority"/>.</summary>
    public int Priority { get; set; }

    /// <summary>A longer recording is refused with <see cref="TaktLimitException"/>.</summary>
    public int? MostSeconds { get; set; }

    internal unsafe void WriteTo(takt_transcription_options* native, Call call)
    {
        call.SetString(ref native->language, Language);
        if (Prompt != null)
            call.SetText(ref native->prompt, Prompt);
        native->translate = Translate.ToByte();
        Members.Set(ref native->temperature, Temperature);
        native->seed = Seed;
        native->priority = Priority;
        Members.Set(ref native->most_seconds, MostSeconds);
    }
}
