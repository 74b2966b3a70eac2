namespace Takt;

/// <summary>
/// Work that blocks for long has its own thread, and leaves the host's pool alone.
/// </summary>
internal static class Threads
{
    public static Thread Start(string name, ThreadStart work)
    {
        var thread = new Thread(work) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    public static Task<T> Run<T>(Func<T> work, CancellationToken cancellation) =>
        Task.Factory.StartNew(
            work, cancellation, TaskCreationOptions.LongRunning, TaskScheduler.Default);

    /// <summary>Whoever completes it never runs the waiters' code.</summary>
    public static TaskCompletionSource<T> NewPromise<T>() =>
        new(TaskCreationOptions.RunContinuationsAsynchronously);
}
