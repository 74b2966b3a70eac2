namespace Takt;

/// <summary>
/// The shape that an answer is held to. One that ends with <see cref="FinishReason.EndOfTurn"/> is
/// valid, and a format that takt cannot honour is refused.
/// </summary>
public sealed class Format
{
    private Format(FormatKind kind, string source)
    {
        Kind = kind;
        Source = source;
    }

    internal FormatKind Kind { get; }

    internal string Source { get; }

    /// <summary>A value of a JSON Schema. <c>{"type": "object"}</c> is any JSON object.</summary>
    public static Format JsonSchema(string schema) =>
        new(FormatKind.JsonSchema, Require.NotNull(schema));

    /// <summary>Text that a regular expression matches as a whole.</summary>
    public static Format Regex(string pattern) => new(FormatKind.Regex, Require.NotNull(pattern));

    /// <summary>One of these strings.</summary>
    public static Format Choices(params string[] choices) =>
        new(FormatKind.Choices, $"[{string.Join(",", Require.NotNull(choices).Select(Quote))}]");

    /// <summary>Calls of tools, described in JSON as in docs/structured-output.md.</summary>
    public static Format Calls(string description) =>
        new(FormatKind.Calls, Require.NotNull(description));

    private static string Quote(string choice) => Json.Quote(Require.NotNull(choice));
}
