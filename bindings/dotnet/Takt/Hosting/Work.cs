using Takt.Native;

namespace Takt.Hosting;

/// <summary>The handle of a request or a transcription, and the ways to stop it.</summary>
internal sealed class Work : IDisposable
{
    private readonly string ownerName;
    private readonly Function cancel;
    private readonly CancellationToken cancellation;
    private readonly CancellationTokenRegistration registration;
    private volatile bool isDisposed;

    public Work(
        string ownerName, NativeHandle handle, Function cancel, CancellationToken cancellation)
    {
        this.ownerName = ownerName;
        Handle = handle;
        this.cancel = cancel;
        this.cancellation = cancellation;
        // Weakly, or a token that lasts as long as the program would keep dropped work open.
        registration = cancellation.Register(CancelIfAlive, new WeakReference<Work>(this));
    }

    public NativeHandle Handle { get; }

    public void Cancel()
    {
        try
        {
            if (Handle.IsClosed)
                return;
            using var call = Call.On(Handle);
            call.Run(cancel);
        }
        catch (Exception cause) when (cause is TaktWorkerException or ObjectDisposedException)
        {
            // It has ended already.
        }
    }

    /// <summary>A token stops nothing once the end has been read.</summary>
    public void ThrowIfStopped(bool isAtEnd)
    {
        if (isDisposed)
            throw new ObjectDisposedException(ownerName);
        if (cancellation.IsCancellationRequested && !isAtEnd)
        {
            Free();
            throw new OperationCanceledException(cancellation);
        }
    }

    public void Free()
    {
        registration.Dispose();
        Handle.Dispose();
    }

    public void Dispose()
    {
        isDisposed = true;
        Cancel();
        Free();
    }

    private static void CancelIfAlive(object? reference)
    {
        if (((WeakReference<Work>)reference!).TryGetTarget(out Work? work))
            work.Cancel();
    }
}
