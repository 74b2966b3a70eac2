using Takt.Native;

namespace Takt.Hosting;

/// <summary>
/// A model or a tokenizer: an object that is loaded again when its worker is replaced.
/// </summary>
internal sealed class Resource : IDisposable
{
    private readonly object gate = new();
    private readonly string path;
    private readonly string stamp;
    private readonly Func<Session, NativeHandle> reload;
    private volatile NativeHandle handle;
    private volatile bool isDisposed;

    public Resource(Host host, string path, NativeHandle loaded, Func<Session, NativeHandle> reload)
    {
        Host = host;
        this.path = path;
        this.reload = reload;
        handle = loaded;
        stamp = StampOf(path);
        host.Register(this);
    }

    public Host Host { get; }

    public bool IsDisposed => isDisposed;

    /// <summary>The object in the live session, after any restart that is under way.</summary>
    public NativeHandle Current
    {
        get
        {
            ThrowIfDisposed();
            return In(Host.AwaitSession());
        }
    }

    /// <summary>A reload that failed is tried again, since its file may be back.</summary>
    public NativeHandle In(Session session)
    {
        ThrowIfDisposed();
        NativeHandle known = handle;
        if (known.Engine == session.Engine)
            return known;

        lock (gate)
        {
            ThrowIfDisposed();
            session.Engine.ThrowIfDead();
            if (handle.Engine != session.Engine)
            {
                NativeHandle old = handle;
                handle = Reload(session);
                old.Dispose();
            }
            return handle;
        }
    }

    public void TryRestore(Session session)
    {
        try
        {
            In(session);
        }
        catch (Exception cause) when (cause is TaktException or ObjectDisposedException)
        {
            // The next call that needs the object reports it, and the others go on without it.
        }
    }

    public void ThrowIfDisposed()
    {
        if (isDisposed)
            throw new ObjectDisposedException(path);
    }

    public void Dispose()
    {
        isDisposed = true;
        lock (gate)
            handle.Dispose();
    }

    private NativeHandle Reload(Session session)
    {
        try
        {
            // Other weights under the same object would be a change that nobody asked for.
            if (StampOf(path) != stamp)
                throw new TaktIOException("it has been changed or removed");
            return reload(session);
        }
        catch (TaktException cause) when (cause is not TaktWorkerException)
        {
            throw new TaktWorkerException(
                $"the worker process was restarted, and cannot load {path} again: {cause.Message}",
                cause: cause);
        }
    }

    /// <summary>The sizes and times of a file, or of a folder's weights.</summary>
    private static string StampOf(string path)
    {
        try
        {
            string[] files =
                Directory.Exists(path) ? Directory.GetFiles(path, "*.safetensors") : [path];
            IEnumerable<string> stamps = files
                .OrderBy(name => name, StringComparer.Ordinal)
                .Select(name => new FileInfo(name))
                .Select(file => $"{file.Name} {file.Length} {file.LastWriteTimeUtc.Ticks}");
            return string.Join("\n", stamps);
        }
        catch (Exception cause) when (cause is IOException or UnauthorizedAccessException)
        {
            return "";
        }
    }
}
