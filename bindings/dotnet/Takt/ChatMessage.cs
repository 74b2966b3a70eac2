using Takt.Native;

namespace Takt;

/// <summary>One turn of a <see cref="Chat"/>.</summary>
/// <param name="role">"system", "user", "assistant" or another that the template knows.</param>
/// <param name="content">The text, which may hold NULs.</param>
/// <param name="membersJson">A JSON object of more members, such as "tool_calls".</param>
public sealed class ChatMessage(string role, string content, string? membersJson = null)
{
    /// <summary>Whose turn it is.</summary>
    public string Role { get; } = Require.NotNull(role);

    /// <summary>What was said.</summary>
    public string Content { get; } = Require.NotNull(content);

    /// <summary>More members for the template, as a JSON object.</summary>
    public string? MembersJson { get; } = membersJson;

    /// <summary>Instructions for the model.</summary>
    public static ChatMessage System(string content) => new("system", content);

    /// <summary>What the user said.</summary>
    public static ChatMessage User(string content) => new("user", content);

    /// <summary>What the model said.</summary>
    public static ChatMessage Assistant(string content) => new("assistant", content);

    internal static ChatMessage Read(takt_message native, Call call) => new(
        call.ReadString(native.role),
        call.ReadText(native.content),
        call.ReadOptionalString(native.members_json));

    internal unsafe void WriteTo(takt_message* native, Call call)
    {
        call.SetString(ref native->role, Role);
        call.SetText(ref native->content, Content);
        call.SetString(ref native->members_json, MembersJson);
    }
}
