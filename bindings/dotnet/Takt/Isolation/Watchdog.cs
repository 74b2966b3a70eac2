namespace Takt.Isolation;

/// <summary>Notices a worker that has gone silent.</summary>
internal sealed class Watchdog(TimeSpan timeout)
{
    /// <summary>
    /// Silence is counted in looks, not by the clock: a host that was itself stopped, by a debugger
    /// or by sleep, has not been listening.
    /// </summary>
    private const int LooksPerTimeout = 4;

    private int silentLooks;

    /// <summary>Between looks, and between the worker's heartbeats.</summary>
    public uint IntervalMs { get; } =
        (uint)Math.Ceiling(timeout.TotalMilliseconds / LooksPerTimeout);

    public void Feed() => Volatile.Write(ref silentLooks, 0);

    /// <summary>On a thread of its own, since the host may have filled its thread pool.</summary>
    public void Start(Task ended, Action onSilence) => Threads.Start("takt watchdog", () =>
    {
        while (!ended.Wait((int)IntervalMs))
        {
            if (Interlocked.Increment(ref silentLooks) > LooksPerTimeout)
                onSilence();
        }
    });
}
