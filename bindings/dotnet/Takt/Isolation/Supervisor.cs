using System.Diagnostics;
using Takt.Hosting;

namespace Takt.Isolation;

/// <summary>Replaces a host's worker when it dies, until it has died too often in a row.</summary>
internal sealed class Supervisor(Host host, RuntimeOptions options)
{
    private static readonly TimeSpan FirstBackoff = TimeSpan.FromMilliseconds(50);
    private static readonly TimeSpan LongestBackoff = TimeSpan.FromSeconds(10);

    /// <summary>A worker that lasts this long was not part of a crash loop.</summary>
    private static readonly TimeSpan HealthyLife = TimeSpan.FromMinutes(1);

    private int attemptsInARow;
    private int restarts;

    public int Restarts => Volatile.Read(ref restarts);

    public void Watch(Session session)
    {
        var life = Stopwatch.StartNew();
        ((WorkerEngine)session.Engine).Ended.ContinueWith(
            ended => Replace(session, ended.Result, life.Elapsed),
            CancellationToken.None,
            TaskContinuationOptions.LongRunning,
            TaskScheduler.Default);
    }

    private void Replace(Session dead, string reason, TimeSpan life)
    {
        dead.Dispose();
        if (life >= HealthyLife)
            attemptsInARow = 0;

        while (!host.IsClosed && attemptsInARow < options.MaxRestarts)
        {
            Report(new TaktWorkerException(reason));
            Thread.Sleep(Backoff(attemptsInARow++));
            try
            {
                Session next = host.Reopen();
                Interlocked.Increment(ref restarts);
                dead.Succeed(next);
                Watch(next);
                return;
            }
            catch (Exception cause)
            {
                // Whatever it was, the callers that wait for a successor must hear of it.
                reason = cause.Message;
            }
        }

        string verdict = $"{reason}; given up after {attemptsInARow} restarts in a row";
        dead.EndLine(verdict);
        if (!host.IsClosed)
            Report(new TaktWorkerException(verdict, isFinal: true));
    }

    private static TimeSpan Backoff(int attempt) => TimeSpan.FromMilliseconds(Math.Min(
        FirstBackoff.TotalMilliseconds * Math.Pow(2, attempt), LongestBackoff.TotalMilliseconds));

    /// <summary>On another thread, since a handler that calls takt waits for this one.</summary>
    private void Report(TaktWorkerException failure)
    {
        if (options.WorkerFailed is { } handler)
            Task.Run(() => handler(failure));
    }
}
