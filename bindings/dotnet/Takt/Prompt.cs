using Takt.Native;

namespace Takt;

/// <summary>
/// What a request starts from: a <see cref="Chat"/>, or text or tokens to continue.
/// </summary>
public abstract unsafe class Prompt
{
    private protected Prompt()
    {
    }

    internal virtual IEnumerable<TaktPicture> Pictures => [];

    /// <summary>Plain text to continue, with no chat template. It may hold NULs.</summary>
    public static Prompt Text(string text, TokenizeFlags flags = TokenizeFlags.AddMarkers) =>
        new TextPrompt(Require.NotNull(text), flags);

    /// <summary>Tokens to continue.</summary>
    public static Prompt Tokens(IEnumerable<int> tokens) =>
        new TokenPrompt([.. Require.NotNull(tokens)]);

    internal abstract void WriteTo(takt_request_options* native, Call call);

    internal abstract int[] Tokenize(TaktTokenizer tokenizer);

    private sealed class TextPrompt(string text, TokenizeFlags flags) : Prompt
    {
        internal override void WriteTo(takt_request_options* native, Call call)
        {
            call.SetText(ref native->prompt, text);
            native->prompt_flags = (uint)flags;
        }

        internal override int[] Tokenize(TaktTokenizer tokenizer) =>
            tokenizer.Tokenize(text, flags);
    }

    private sealed class TokenPrompt(int[] tokens) : Prompt
    {
        internal override void WriteTo(takt_request_options* native, Call call)
        {
            native->token_count = (nuint)tokens.Length;
            int* items = call.Block.Link<int>(ref native->tokens, tokens.Length);
            for (int i = 0; i < tokens.Length; i++)
                items[i] = tokens[i];
        }

        internal override int[] Tokenize(TaktTokenizer tokenizer) => tokens;
    }
}
