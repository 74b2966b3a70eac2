using System.Runtime.InteropServices;

namespace Takt.Native;

/// <summary>
/// A handle whose release may wait, for a step or for a worker. The host's finalizer thread is
/// never made to: all its other objects would wait too, and Mono learns there that a child has
/// ended.
/// </summary>
internal abstract class OwningHandle() : SafeHandle(IntPtr.Zero, ownsHandle: true)
{
    private bool isFinalized;

    public override bool IsInvalid => false;

    protected abstract void Release();

    protected sealed override void Dispose(bool disposing)
    {
        isFinalized = !disposing;
        base.Dispose(disposing);
    }

    protected sealed override bool ReleaseHandle()
    {
        if (isFinalized)
            ThreadPool.UnsafeQueueUserWorkItem(_ => Release(), null);
        else
            Release();
        return true;
    }
}
