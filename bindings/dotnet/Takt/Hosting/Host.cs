using System.Diagnostics;
using Takt.Isolation;
using Takt.Native;

namespace Takt.Hosting;

/// <summary>
/// What a runtime, its models and their requests share: the current session. It closes when the
/// last of them lets go. It holds none of them, so that each can be finalized.
/// </summary>
internal sealed class Host
{
    private readonly RuntimeOptions options;
    private readonly Supervisor? supervisor;
    private readonly object gate = new();
    private readonly List<WeakReference<Resource>> resources = [];
    private volatile Session latest;
    private int shares;

    public Host(RuntimeOptions options, out Share firstShare)
    {
        this.options = options;
        latest = OpenSession();
        shares = 1;
        firstShare = new Share(this);
        if (options.Isolated)
        {
            supervisor = new Supervisor(this, options);
            supervisor.Watch(latest);
        }
    }

    /// <summary>The last session that was ready, which may be dead.</summary>
    public Session Latest => latest;

    public bool IsIsolated => options.Isolated;

    public int Restarts => supervisor?.Restarts ?? 0;

    public bool IsClosed => Volatile.Read(ref shares) == 0;

    /// <summary>The live session, after any restart that is under way.</summary>
    public Session AwaitSession(TimeSpan? deadline = null, CancellationToken cancellation = default)
    {
        Session session = latest;
        for (Stopwatch? waited = null; !session.Engine.IsAlive; session = session.Successor)
        {
            waited ??= Stopwatch.StartNew();
            if (!session.Settled.Wait(TimeLeftMs(deadline, waited), cancellation))
                throw TooLate();
        }
        return session;
    }

    public async Task<Session> AwaitSessionAsync(TimeSpan? deadline, CancellationToken cancellation)
    {
        Session session = latest;
        for (Stopwatch? waited = null; !session.Engine.IsAlive; session = session.Successor)
        {
            waited ??= Stopwatch.StartNew();
            Task timer = Task.Delay(TimeLeftMs(deadline, waited), cancellation);
            Task first = await Task.WhenAny(session.Settled, timer).ConfigureAwait(false);
            cancellation.ThrowIfCancellationRequested();
            if (first == timer)
                throw TooLate();
        }
        return session;
    }

    /// <summary>Runs a function whose last arguments are a new object and an error.</summary>
    public unsafe NativeHandle Create(Call call, Function create, Function free)
    {
        IntPtr* created = call.PassNew<IntPtr>();
        call.Check(create);
        return Own(call.Engine, *created, free);
    }

    /// <summary>Wraps a new object. The caller's own share must be held meanwhile.</summary>
    public NativeHandle Own(Engine engine, IntPtr pointer, Function free)
    {
        Interlocked.Increment(ref shares);
        // A Share would be finalized on its own, and could close the engine before the free.
        return new NativeHandle(engine, pointer, free, afterFreeing: Release);
    }

    public void Register(Resource resource)
    {
        lock (gate)
        {
            resources.RemoveAll(each => !each.TryGetTarget(out Resource? old) || old.IsFreed);
            resources.Add(new WeakReference<Resource>(resource));
        }
    }

    /// <summary>Opens a session in a new worker, and loads into it what the last one had.</summary>
    public Session Reopen()
    {
        Session session = OpenSession();
        WeakReference<Resource>[] toRestore;
        lock (gate)
            toRestore = [.. resources];
        foreach (WeakReference<Resource> each in toRestore)
        {
            if (each.TryGetTarget(out Resource? resource))
                resource.TryRestore(session);
        }

        lock (gate)
            latest = session;
        if (IsClosed)
            session.Dispose();
        return session;
    }

    /// <summary>What is left of a time limit, for a wait.</summary>
    public static int TimeLeftMs(TimeSpan? deadline, Stopwatch waited)
    {
        if (deadline == null || deadline == Timeout.InfiniteTimeSpan)
            return Timeout.Infinite;
        double left = (deadline.Value - waited.Elapsed).TotalMilliseconds;
        return (int)Math.Min(Math.Max(left, 0), int.MaxValue);
    }

    private static TaktDeadlineException TooLate() =>
        new("the worker process was still restarting at the deadline");

    private Session OpenSession() =>
        new(options.Isolated ? new WorkerEngine(options) : new LocalEngine(), options);

    private void Release()
    {
        if (Interlocked.Decrement(ref shares) == 0)
            latest.Dispose();
    }

    /// <summary>Keeps the host open until it is disposed of or finalized.</summary>
    internal sealed class Share(Host host) : OwningHandle
    {
        protected override void Release() => host.Release();
    }
}
