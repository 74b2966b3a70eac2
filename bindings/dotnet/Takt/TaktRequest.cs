using System.Diagnostics;
using System.Diagnostics.CodeAnalysis;
using Takt.Hosting;
using Takt.Native;

namespace Takt;

/// <summary>
/// An answer under way. Read it as events or as text; threads that read at once take turns. It
/// holds a place among the model's streams and queue until its end is read or it is disposed of.
/// </summary>
public sealed class TaktRequest : IDisposable
{
    private readonly Work work;
    private readonly NewsPump news;

    /// <summary>Its lock is the right to read.</summary>
    private readonly EventBuffer buffer = new();

    private TaktRequest(NativeHandle handle, NewsPump news, CancellationToken cancellation)
    {
        work = new Work(nameof(TaktRequest), handle, Functions.RequestCancel, cancellation);
        this.news = news;
    }

    /// <summary>How the request went, once all of it has been read. Until then, null.</summary>
    public RequestResult? Result => buffer.Result;

    /// <summary>Whether the text of the last read was reasoning. No read mixes the two.</summary>
    public bool IsReasoning => buffer.IsReasoning;

    /// <summary>
    /// Waits for the next event. After the end, gives the end again, with no text.
    /// </summary>
    public RequestEvent Next() => Next(Timeout.InfiniteTimeSpan);

    /// <inheritdoc cref="Next()"/>
    /// <exception cref="TaktTimeoutException">None came in time. The request goes on.</exception>
    public RequestEvent Next(TimeSpan timeout) => NextOrNull(timeout, tolerated: TaktStatus.Ok)!;

    /// <summary>Waits up to a time for the next event. Zero polls.</summary>
    public bool TryNext(TimeSpan timeout, [NotNullWhen(true)] out RequestEvent? next)
    {
        next = NextOrNull(timeout, tolerated: TaktStatus.Timeout);
        return next != null;
    }

    /// <summary>As <see cref="Next()"/>, but no thread is held while it waits.</summary>
    public async Task<RequestEvent> NextAsync()
    {
        while (true)
        {
            Task nextNews = news.Next();
            if (TryNext(TimeSpan.Zero, out RequestEvent? next))
                return next;
            await nextNews.ConfigureAwait(false);
        }
    }

    /// <summary>Reads all that is left.</summary>
    public Answer ReadToEnd()
    {
        List<RequestEvent> events = [];
        do
            events.Add(Next());
        while (events[events.Count - 1].Kind != EventKind.End);
        return new Answer(events);
    }

    /// <inheritdoc cref="ReadToEnd"/>
    public async Task<Answer> ReadToEndAsync()
    {
        List<RequestEvent> events = [];
        do
            events.Add(await NextAsync().ConfigureAwait(false));
        while (events[events.Count - 1].Kind != EventKind.End);
        return new Answer(events);
    }

#if NET
    /// <summary>Waits for more of the answer's text, and copies it. It allocates nothing.</summary>
    /// <param name="destination">Not empty. What does not fit comes with the next read.</param>
    /// <returns>The number of chars, which is 0 only at the end.</returns>
    public unsafe int Read(Span<char> destination)
    {
        fixed (char* start = destination)
            return Read(start, destination.Length);
    }
#endif

    /// <summary>Waits for more of the answer's text, and copies it. It allocates nothing.</summary>
    /// <param name="destination">Where the text goes.</param>
    /// <param name="index">The first place to write to.</param>
    /// <param name="count">Any number but 0. What does not fit comes with the next read.</param>
    /// <returns>The number of chars, which is 0 only at the end.</returns>
    public unsafe int Read(char[] destination, int index, int count)
    {
        long end = Require.NotNegative(index) + Require.NotNegative(count);
        if (end > Require.NotNull(destination).Length)
            throw new ArgumentException("The range goes past the array's end.", nameof(count));
        fixed (char* start = destination)
            return Read(start + index, count);
    }

    /// <summary>Ends the request. Its remaining events, and its end, can still be read.</summary>
    public void Cancel() => work.Cancel();

    /// <summary>
    /// Cancels the request if it is still running. A read that is waiting, on any thread, throws
    /// <see cref="ObjectDisposedException"/>.
    /// </summary>
    public void Dispose() => work.Dispose();

    /// <summary>The time that it has waited already counts against its deadline.</summary>
    internal static unsafe TaktRequest Submit(
        Host host,
        Session session,
        NativeHandle model,
        Prompt prompt,
        RequestOptions options,
        Stopwatch? waited = null,
        CancellationToken cancellation = default)
    {
        using var call = Call.On(model);
        var native = call.PassDefaults<takt_request_options>(Functions.RequestOptionsInit, model);
        prompt.WriteTo(native, call);
        options.WriteTo(native, call);
        NativeHandle[] pictures =
            [.. options.PicturesWith(prompt).Select(each => each.In(host, session))];
        WritePictures(native, call, pictures);
        Members.Spend(ref native->deadline_ms, waited?.Elapsed ?? TimeSpan.Zero);

        NativeHandle handle = host.Create(call, Functions.RequestSubmit, Functions.RequestFree);
        return new TaktRequest(handle, session.News, cancellation);
    }

    private static unsafe void WritePictures(
        takt_request_options* native, Call call, NativeHandle[] pictures)
    {
        native->picture_count = (nuint)pictures.Length;
        IntPtr* items = call.Block.Link<IntPtr>(ref native->pictures, pictures.Length);
        for (int i = 0; i < pictures.Length; i++)
        {
            call.Hold(pictures[i]);
            items[i] = pictures[i].Pointer;
        }
    }

    private RequestEvent? NextOrNull(TimeSpan timeout, TaktStatus tolerated)
    {
        uint timeoutMs = Members.Milliseconds(timeout, nameof(timeout));
        lock (buffer)
        {
            ThrowIfStopped();
            bool hasEvent = buffer.HasText || buffer.IsAtEnd || Advance(timeoutMs, tolerated);
            return hasEvent ? buffer.TakeEvent() : null;
        }
    }

    private unsafe int Read(char* destination, int capacity)
    {
        if (capacity == 0)
            throw new ArgumentException("There is no room to read into.", nameof(destination));
        lock (buffer)
        {
            ThrowIfStopped();
            while (!buffer.HasText && !buffer.IsAtEnd)
                Advance(Members.Unlimited, tolerated: TaktStatus.Ok);
            return buffer.TakeText(destination, capacity);
        }
    }

    /// <summary>Brings the library's next event into the buffer.</summary>
    private unsafe bool Advance(uint timeoutMs, TaktStatus tolerated)
    {
        using var call = Call.On(work.Handle);
        call.Pass(timeoutMs);
        IntPtr* next = call.PassNew<IntPtr>();
        bool hasEvent = call.Check(Functions.RequestNext, tolerated);
        // An end that a disposal or a token caused must not pass for the answer's own.
        ThrowIfStopped();
        if (hasEvent)
            buffer.Fill(call, *next);
        if (buffer.IsAtEnd)
            work.Free();
        return hasEvent;
    }

    private void ThrowIfStopped() => work.ThrowIfStopped(buffer.IsAtEnd);
}
