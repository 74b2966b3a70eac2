namespace Takt;

/// <summary>
/// A piece of a <see cref="ChatMessage"/>. A string or a <see cref="TaktPicture"/> converts to one.
/// </summary>
public sealed class ChatPart
{
    /// <summary>A piece of text, which needs no escaping.</summary>
    public ChatPart(string text) => Text = Require.NotNull(text);

    /// <summary>A picture, which the part does not own.</summary>
    public ChatPart(TaktPicture picture) => Picture = Require.NotNull(picture);

    /// <summary>Null for a picture.</summary>
    public string? Text { get; }

    /// <summary>Null for text.</summary>
    public TaktPicture? Picture { get; }

    /// <inheritdoc cref="ChatPart(string)"/>
    public static implicit operator ChatPart(string text) => new(text);

    /// <inheritdoc cref="ChatPart(TaktPicture)"/>
    public static implicit operator ChatPart(TaktPicture picture) => new(picture);

    internal string ToJson() => Text == null
        ? """{"type":"image"}"""
        : $$"""{"type":"text","text":{{Json.Quote(Text)}}}""";
}
