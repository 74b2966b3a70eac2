namespace Takt.Native;

/// <summary>Where calls run: in this process, or in one life of a worker.</summary>
internal abstract unsafe class Engine : IDisposable
{
    public virtual bool IsAlive => true;

    /// <summary>Whether that is why a worker has ended.</summary>
    public virtual bool HasLostGpu => false;

    /// <summary>A <c>takt_progress_fn</c> whose user is the id of a call with a listener.</summary>
    public abstract IntPtr ProgressFunction { get; }

    public abstract void Run(Function function, Call call);

    /// <summary>Makes the library's memory readable here.</summary>
    public abstract byte* View(Call call, IntPtr address, long size);

    /// <summary>Makes pinned bytes of ours readable there, until the call's end.</summary>
    public abstract IntPtr Share(Call call, byte* bytes, int size, CancellationToken cancellation);

    public virtual void ThrowIfDead()
    {
    }

    public virtual void Dispose()
    {
    }
}
