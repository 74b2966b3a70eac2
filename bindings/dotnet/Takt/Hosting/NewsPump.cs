using Takt.Native;

namespace Takt.Hosting;

/// <summary>
/// One thread that waits in <c>takt_runtime_wait</c> for all of a runtime's asynchronous readers.
/// It starts with the first of them, and sleeps while there are none.
/// </summary>
internal sealed class NewsPump(NativeHandle runtime)
{
    private readonly object gate = new();
    private TaskCompletionSource<bool>? next;
    private bool isStarted;
    private bool isStopped;

    /// <summary>
    /// Completes at the next news, or earlier. Take it before polling a request, and await it
    /// after, so that no event can slip in between.
    /// </summary>
    public Task Next()
    {
        lock (gate)
        {
            if (isStopped)
                return Task.CompletedTask;
            if (!isStarted)
                Threads.Start("takt news", Run);
            isStarted = true;
            next ??= Threads.NewPromise<bool>();
            Monitor.Pulse(gate);
            return next.Task;
        }
    }

    public void Stop()
    {
        lock (gate)
        {
            if (isStopped)
                return;
            isStopped = true;
            Monitor.Pulse(gate);
        }
        Announce();
        try
        {
            using var call = Call.On(runtime);
            call.Run(Functions.RuntimeWake);
        }
        catch (Exception cause) when (cause is TaktWorkerException or ObjectDisposedException)
        {
            // The runtime has gone, and no wait with it.
        }
    }

    private void Run()
    {
        ulong seen = 0;
        try
        {
            while (AwaitReaders())
            {
                seen = AwaitNews(seen);
                Announce();
            }
        }
        catch (Exception cause) when (cause is TaktWorkerException or ObjectDisposedException)
        {
            // The readers wake, and each finds the cause by its own next call.
            Stop();
        }
    }

    private bool AwaitReaders()
    {
        lock (gate)
        {
            while (next == null && !isStopped)
                Monitor.Wait(gate);
            return !isStopped;
        }
    }

    private unsafe ulong AwaitNews(ulong seen)
    {
        using var call = Call.On(runtime);
        ulong* place = call.PassNew<ulong>();
        *place = seen;
        call.Pass(Members.Unlimited);
        call.Run(Functions.RuntimeWait);
        return *place;
    }

    private void Announce()
    {
        lock (gate)
        {
            next?.SetResult(true);
            next = null;
        }
    }
}
