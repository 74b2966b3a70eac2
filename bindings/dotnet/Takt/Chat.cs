using System.Globalization;
using Takt.Native;

namespace Takt;

/// <summary>
/// A conversation, for the model's chat template. Nothing in it can become a control token. As with
/// a list, no thread may change it while another uses it.
/// </summary>
public sealed unsafe class Chat : Prompt
{
    /// <summary>Starts a conversation with these messages.</summary>
    public Chat(params ChatMessage[] messages) => Messages = [.. Require.NotNull(messages)];

    /// <summary>The messages, oldest first.</summary>
    public IList<ChatMessage> Messages { get; }

    /// <summary>
    /// A JSON object of template variables, such as <c>{"enable_thinking": false}</c>.
    /// </summary>
    public string? VariablesJson { get; set; }

    /// <summary>
    /// Today, for templates that print it. takt never reads the clock for a prompt.
    /// </summary>
    public DateTime? Date { get; set; }

    /// <summary>End with the opening of the assistant's turn. Default true.</summary>
    public bool AddGenerationPrompt { get; set; } = true;

    /// <summary>Leave the last message open, so that the answer goes on from its text.</summary>
    public bool ContinueLastMessage { get; set; }

    internal override IEnumerable<TaktPicture> Pictures =>
        Messages.SelectMany(each => Require.NotNull(each, nameof(Messages)).Pictures);

    /// <summary>A conversation of one message from the user.</summary>
    public static Chat Ask(string question) => new(ChatMessage.User(question));

    /// <summary>The same with pictures: <c>Ask(photo, "Is it leaking?")</c>.</summary>
    public static Chat Ask(params ChatPart[] parts) => new(ChatMessage.User(parts));

    internal void PassTo(Call call) => Fill(call.PassNew<takt_chat>(), call);

    internal override void WriteTo(takt_request_options* native, Call call) =>
        Fill(call.Block.Link<takt_chat>(ref native->chat), call);

    internal override int[] Tokenize(TaktTokenizer tokenizer) => tokenizer.Tokenize(this);

    private void Fill(takt_chat* native, Call call)
    {
        *native = Call.Defaults<takt_chat>(call.Engine, Functions.ChatInit);
        ChatMessage[] messages = [.. Messages];
        native->message_count = (nuint)messages.Length;
        takt_message* items = call.Block.Link<takt_message>(ref native->messages, messages.Length);
        for (int i = 0; i < messages.Length; i++)
            Require.NotNull(messages[i], nameof(Messages)).WriteTo(items + i, call);

        call.SetString(ref native->variables_json, VariablesJson);
        call.SetString(ref native->date, Date?.ToString("s", CultureInfo.InvariantCulture));
        native->add_generation_prompt = AddGenerationPrompt.ToByte();
        native->flags = ContinueLastMessage ? (ulong)ChatFlags.Continue : 0;
    }
}
