using System.Text;
using Takt.Native;

namespace Takt.Hosting;

/// <summary>
/// A copy of a request's latest event, in storage that is used again for the next, and how much of
/// its text has been read.
/// </summary>
internal sealed unsafe class EventBuffer
{
    private takt_event latest;
    private TokenLogprob[] top = [];
    private char[] text = new char[512];
    private int textStart;
    private int textEnd;
    private RequestResult? end;

    public bool HasText => textStart < textEnd;

    public bool IsReasoning => latest.is_reasoning != 0;

    public bool IsAtEnd => end != null;

    /// <summary>Not until the end's own text has been read.</summary>
    public RequestResult? Result => HasText ? null : end;

    public void Fill(Call call, IntPtr address)
    {
        latest = *call.View<takt_event>(address);
        CopyText(call.View<byte>(latest.text.bytes, (long)latest.text.size), (int)latest.text.size);
        CopyTop(call.View<takt_logprob>(latest.top, latest.top_count), (int)latest.top_count);
        if (latest.kind == EventKind.End)
            end = new RequestResult(*call.View<takt_result>(latest.result), call);
    }

    public int TakeText(char* destination, int capacity)
    {
        int count = Math.Min(capacity, textEnd - textStart);
        for (int i = 0; i < count; i++)
            destination[i] = text[textStart++];
        return count;
    }

    public RequestEvent TakeEvent()
    {
        var taken = new RequestEvent
        {
            Kind = latest.kind,
            Token = IsAtEnd ? null : latest.token,
            Text = new string(text, textStart, textEnd - textStart),
            IsReasoning = IsReasoning,
            Logprob = latest.logprob,
            Top = latest.top_count == 0 ? [] : top.Take((int)latest.top_count).ToArray(),
            Result = end,
        };
        textStart = textEnd;
        return taken;
    }

    private void CopyText(byte* bytes, int size)
    {
        // A byte of UTF-8 never makes more than one char.
        if (text.Length < size)
            text = new char[2 * size];
        textStart = 0;
        fixed (char* characters = text)
            textEnd = size == 0 ? 0 : Encoding.UTF8.GetChars(bytes, size, characters, text.Length);
    }

    private void CopyTop(takt_logprob* items, int count)
    {
        if (top.Length < count)
            top = new TokenLogprob[count];
        for (int i = 0; i < count; i++)
            top[i] = new TokenLogprob(items[i].token, items[i].logprob);
    }
}
