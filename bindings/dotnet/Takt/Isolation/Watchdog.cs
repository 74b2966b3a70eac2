namespace Takt.Isolation;

/// <summary>Notices a worker that has gone silent, or whose engine finishes no step.</summary>
internal sealed class Watchdog(RuntimeOptions options, Action<string> kill)
{
    /// <summary>
    /// Silence is counted in looks, not by the clock: a host that was itself stopped, by a debugger
    /// or by sleep, has not been listening.
    /// </summary>
    private const int LooksPerTimeout = 4;

    private int silentLooks;
    private long heardStallMs;

    /// <summary>Between looks.</summary>
    public uint IntervalMs => IntervalOf(options.WorkerTimeout);

    /// <summary>Between the worker's heartbeats.</summary>
    public uint HeartbeatMs =>
        WatchesSteps ? Math.Min(IntervalMs, IntervalOf(options.StepTimeout)) : IntervalMs;

    private bool WatchesSteps => options.StepTimeout != Timeout.InfiniteTimeSpan;

    public void Feed() => Volatile.Write(ref silentLooks, 0);

    /// <summary>
    /// A heartbeat adds no more than its interval, since the engine's clock runs on while the whole
    /// machine or container is paused.
    /// </summary>
    public void HearHeartbeat(long stalledMs)
    {
        heardStallMs = Math.Min(stalledMs, heardStallMs + HeartbeatMs);
        if (WatchesSteps && heardStallMs >= options.StepTimeout.TotalMilliseconds)
            kill($"finished no step for {options.StepTimeout.TotalSeconds} s");
    }

    /// <summary>On a thread of its own, since the host may have filled its thread pool.</summary>
    public Thread Start(Task ended) => Threads.Start("takt watchdog", () =>
    {
        while (!ended.Wait((int)IntervalMs))
        {
            if (Interlocked.Increment(ref silentLooks) > LooksPerTimeout)
                kill($"did not answer for {options.WorkerTimeout.TotalSeconds} s");
        }
    });

    private static uint IntervalOf(TimeSpan timeout) =>
        (uint)Math.Ceiling(timeout.TotalMilliseconds / LooksPerTimeout);
}
