using System.Diagnostics;
using System.Diagnostics.CodeAnalysis;
using Takt.Hosting;
using Takt.Native;

namespace Takt;

/// <summary>
/// One text on its way up a task's ladder. It holds one of the task's jobs until it is disposed of,
/// and its verdict is counted then.
/// </summary>
public sealed class TaktJob : IDisposable
{
    private readonly NativeHandle handle;
    private readonly NewsPump news;
    private readonly CancellationToken cancellation;
    private readonly CancellationTokenRegistration registration;

    /// <summary>The library lets one thread at a time use a job.</summary>
    private readonly object gate = new();
    private volatile bool isDisposed;

    internal TaktJob(NativeHandle handle, NewsPump news, CancellationToken cancellation)
    {
        this.handle = handle;
        this.news = news;
        this.cancellation = cancellation;
        // Weakly, or a token that lasts as long as the program would keep a dropped job open.
        registration = cancellation.Register(FreeIfAlive, new WeakReference<TaktJob>(this));
    }

    /// <summary>Waits for the verdict, which comes by the job's deadline.</summary>
    public Verdict Wait() => Wait(Timeout.InfiniteTimeSpan);

    /// <inheritdoc cref="Wait()"/>
    /// <exception cref="TaktTimeoutException">None came in time. The job goes on.</exception>
    public Verdict Wait(TimeSpan timeout) => TryWait(timeout, out Verdict? verdict)
        ? verdict
        : throw new TaktTimeoutException($"no verdict came within {timeout.TotalMilliseconds} ms");

    /// <summary>Waits up to a time for the verdict. Zero polls.</summary>
    public bool TryWait(TimeSpan timeout, [NotNullWhen(true)] out Verdict? verdict)
    {
        bool mayWait = Members.Milliseconds(timeout, nameof(timeout)) > 0;
        var waited = Stopwatch.StartNew();
        verdict = Poll();
        // Not in the library, where no token or disposal could end the wait. Freeing is news.
        while (verdict == null && mayWait)
        {
            Task nextNews = news.Next();
            verdict = Poll();
            int leftMs = Host.TimeLeftMs(timeout, waited);
            mayWait = verdict == null && leftMs != 0 && nextNews.Wait(leftMs);
        }
        return verdict != null;
    }

    /// <summary>As <see cref="Wait()"/>, but no thread is held while it waits.</summary>
    public async Task<Verdict> WaitAsync()
    {
        Verdict? verdict = Poll();
        while (verdict == null)
        {
            Task nextNews = news.Next();
            verdict = Poll();
            if (verdict == null)
                await nextNews.ConfigureAwait(false);
        }
        return verdict;
    }

    /// <summary>
    /// Weighs an answer from a rung of the caller's own, once the verdict has come. It replaces the
    /// verdict's if it is valid and the surer of the two. An invalid one is no failure.
    /// </summary>
    /// <param name="answer">A label, or fields as JSON. Null if the rung had no answer.</param>
    /// <param name="confidence">From 0 to 1. With NaN, for unknown, any valid answer wins.</param>
    /// <param name="note">It is added to <see cref="Verdict.Why"/>.</param>
    /// <returns>The verdict as it is now.</returns>
    /// <exception cref="TaktArgumentException">The job has no verdict yet.</exception>
    public Verdict Offer(string? answer, float confidence = float.NaN, string? note = null)
    {
        lock (gate)
        {
            using Call call = BeginCall();
            if (answer == null)
                call.Pass(default(takt_text));
            else
                call.PassText(answer);
            call.Pass(confidence);
            call.PassOptionalString(note);
            call.Check(Functions.JobOffer);
            return Poll()!;
        }
    }

    /// <summary>
    /// Stops the job if it is still climbing. A wait for it, on any thread, throws
    /// <see cref="ObjectDisposedException"/>.
    /// </summary>
    public void Dispose()
    {
        isDisposed = true;
        registration.Dispose();
        handle.Dispose();
    }

    private static void FreeIfAlive(object? reference)
    {
        if (((WeakReference<TaktJob>)reference!).TryGetTarget(out TaktJob? job))
            job.handle.Dispose();
    }

    private unsafe Verdict? Poll()
    {
        lock (gate)
        {
            using Call call = BeginCall();
            call.Pass(0u);
            IntPtr* verdict = call.PassNew<IntPtr>();
            return call.Check(Functions.JobWait, tolerated: TaktStatus.Timeout)
                ? new Verdict(*call.View<takt_verdict>(*verdict), call)
                : null;
        }
    }

    private Call BeginCall()
    {
        ThrowIfStopped();
        try
        {
            return Call.On(handle);
        }
        catch (ObjectDisposedException)
        {
            // The token may have closed the handle just now.
            ThrowIfStopped();
            throw;
        }
    }

    private void ThrowIfStopped()
    {
        if (isDisposed)
            throw new ObjectDisposedException(nameof(TaktJob));
        cancellation.ThrowIfCancellationRequested();
    }
}
