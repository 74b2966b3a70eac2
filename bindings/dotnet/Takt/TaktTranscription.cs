using Takt.Hosting;
using Takt.Native;

namespace Takt;

/// <summary>
/// A recording on its way to text. The work goes on only while it is being read, and threads that
/// read at once take turns. It holds a place among the model's streams and queue until its end is
/// read or it is disposed of.
/// </summary>
public sealed class TaktTranscription : IDisposable
{
    private readonly Work work;

    /// <summary>The right to read.</summary>
    private readonly object gate = new();
    private bool isAtEnd;

    private TaktTranscription(NativeHandle handle, CancellationToken cancellation)
    {
        work = new Work(
            nameof(TaktTranscription), handle, Functions.TranscriptionCancel, cancellation);
        ReadInfo();
    }

    /// <summary>Such as "en". Null until it is known.</summary>
    public string? Language { get; private set; }

    /// <summary>Of the whole recording.</summary>
    public TimeSpan Duration { get; private set; }

    /// <summary>How much of the recording the reads so far have covered.</summary>
    public TimeSpan Done { get; private set; }

    /// <summary>Waits for the next segment. Null after the last. Silence has none.</summary>
    public Segment? Next() => Next(Timeout.InfiniteTimeSpan);

    /// <inheritdoc cref="Next()"/>
    /// <exception cref="TaktTimeoutException">None came in time. It can be read again.</exception>
    public Segment? Next(TimeSpan timeout)
    {
        uint timeoutMs = Members.Milliseconds(timeout, nameof(timeout));
        lock (gate)
        {
            ThrowIfStopped();
            try
            {
                return isAtEnd ? null : Advance(timeoutMs);
            }
            catch (TaktCancelledException)
            {
                ThrowIfStopped();
                throw;
            }
        }
    }

    /// <summary>
    /// As <see cref="Next()"/>, but on a thread of its own, since a read decodes the recording.
    /// </summary>
    public async Task<Segment?> NextAsync() =>
        await Threads.Run(Next, CancellationToken.None).ConfigureAwait(false);

    /// <summary>Reads all that is left.</summary>
    public Transcript ReadToEnd()
    {
        List<Segment> segments = [];
        while (Next() is { } segment)
            segments.Add(segment);
        return new Transcript(segments, Language, Duration);
    }

    /// <inheritdoc cref="ReadToEnd"/>
    public async Task<Transcript> ReadToEndAsync() =>
        await Threads.Run(ReadToEnd, CancellationToken.None).ConfigureAwait(false);

    /// <summary>Ends the work. Reading then throws <see cref="TaktCancelledException"/>.</summary>
    public void Cancel() => work.Cancel();

    /// <summary>
    /// Ends the work if it is still going on. A read that is waiting, on any thread, throws
    /// <see cref="ObjectDisposedException"/>.
    /// </summary>
    public void Dispose() => work.Dispose();

    internal static unsafe TaktTranscription Start(
        Resource model,
        Recording recording,
        TranscriptionOptions? options,
        CancellationToken cancellation)
    {
        Session session = model.AwaitSession(cancellation: cancellation);
        using var call = Call.On(model.In(session));
        var native =
            call.PassDefaults<takt_transcription_options>(Functions.TranscriptionOptionsInit);
        options?.WriteTo(native, call);
        recording.WriteTo(ref *native, call, cancellation);

        NativeHandle handle =
            model.Host.Create(call, Functions.TranscriptionStart, Functions.TranscriptionFree);
        return new TaktTranscription(handle, cancellation);
    }

    private unsafe Segment? Advance(uint timeoutMs)
    {
        using var call = Call.On(work.Handle);
        call.Pass(timeoutMs);
        IntPtr* next = call.PassNew<IntPtr>();
        call.Check(Functions.TranscriptionNext);
        ReadInfo();
        if (*next != IntPtr.Zero)
            return new Segment(*call.View<takt_segment>(*next), call);
        isAtEnd = true;
        work.Free();
        return null;
    }

    private unsafe void ReadInfo()
    {
        using var call = Call.On(work.Handle);
        var info = call.View<takt_transcription_info>(call.Run(Functions.TranscriptionGetInfo));
        Language = call.ReadOptionalString(info->language);
        Duration = Members.Seconds(info->seconds);
        Done = Members.Seconds(info->done_seconds);
    }

    private void ThrowIfStopped() => work.ThrowIfStopped(isAtEnd);
}
