using Takt.Native;

namespace Takt;

/// <summary>One turn of a <see cref="Chat"/>.</summary>
public sealed class ChatMessage
{
    /// <summary>A message of text.</summary>
    /// <param name="role">"system", "user", "assistant" or another that the template knows.</param>
    /// <param name="content">The text, which may hold NULs.</param>
    /// <param name="membersJson">A JSON object of more members, such as "tool_calls".</param>
    public ChatMessage(string role, string content, string? membersJson = null)
    {
        Role = Require.NotNull(role);
        Content = Require.NotNull(content);
        MembersJson = membersJson;
        Parts = [content];
    }

    /// <summary>A message of texts and pictures, which the model sees in this order.</summary>
    public ChatMessage(string role, IEnumerable<ChatPart> parts)
    {
        Role = Require.NotNull(role);
        Parts = [.. Require.NotNull(parts).Select(each => Require.NotNull(each, nameof(parts)))];
        Content = string.Concat(Parts.Select(each => each.Text));
    }

    /// <summary>Whose turn it is.</summary>
    public string Role { get; }

    /// <summary>What was said, without any pictures.</summary>
    public string Content { get; }

    /// <summary>The texts and the pictures, in order.</summary>
    public IReadOnlyList<ChatPart> Parts { get; }

    /// <summary>More members for the template, as a JSON object.</summary>
    public string? MembersJson { get; }

    internal IEnumerable<TaktPicture> Pictures =>
        Parts.Select(each => each.Picture).OfType<TaktPicture>();

    /// <summary>Instructions for the model.</summary>
    public static ChatMessage System(string content) => new("system", content);

    /// <summary>What the user said.</summary>
    public static ChatMessage User(string content) => new("user", content);

    /// <summary>What the user said and showed: <c>User(photo, "Is it leaking?")</c>.</summary>
    public static ChatMessage User(params ChatPart[] parts) => new("user", parts);

    /// <summary>What the model said.</summary>
    public static ChatMessage Assistant(string content) => new("assistant", content);

    internal static ChatMessage Read(takt_message native, Call call) => new(
        call.ReadString(native.role),
        call.ReadText(native.content),
        call.ReadOptionalString(native.members_json));

    internal unsafe void WriteTo(takt_message* native, Call call)
    {
        call.SetString(ref native->role, Role);
        if (Pictures.Any())
        {
            string list = string.Join(",", Parts.Select(each => each.ToJson()));
            call.SetString(ref native->members_json, $$"""{"content":[{{list}}]}""", nameof(Parts));
            return;
        }
        call.SetText(ref native->content, Content);
        call.SetString(ref native->members_json, MembersJson);
    }
}
