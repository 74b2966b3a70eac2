using Takt.Native;

namespace Takt.Hosting;

/// <summary>
/// A model, a tokenizer, an encoder, a task or a picture: an object that is loaded again when its
/// worker is replaced. It is freed once its owner has disposed of it, and every loan has ended.
/// </summary>
internal sealed class Resource : IDisposable
{
    private readonly string path;
    private readonly string[] sources;
    private readonly string stamp;
    private readonly Func<Session, NativeHandle> reload;
    private volatile NativeHandle handle;
    private volatile bool isDisposed;
    private volatile int loans;

    /// <summary>
    /// The sources, by default the path, must be the same at a reload. A lazy one is not reloaded
    /// until it is used, so that a restart does not wait for it.
    /// </summary>
    public Resource(
        Host host,
        string path,
        NativeHandle loaded,
        Func<Session, NativeHandle> reload,
        IEnumerable<string?>? sources = null,
        bool isLazy = false)
    {
        Host = host;
        this.path = path;
        this.sources = sources?.OfType<string>().ToArray() ?? [path];
        this.reload = reload;
        handle = loaded;
        stamp = Stamp();
        if (!isLazy)
            host.Register(this);
    }

    public Host Host { get; }

    /// <summary>Held during a reload. Hold it to change what the next reload will do.</summary>
    public object Gate { get; } = new();

    public bool IsFreed => isDisposed && loans == 0;

    /// <summary>The object in the live session, after any restart that is under way.</summary>
    public NativeHandle Current => In(AwaitSession());

    /// <summary>The host's live session, unless the resource or the token has ended.</summary>
    public Session AwaitSession(TimeSpan? deadline = null, CancellationToken cancellation = default)
    {
        ThrowIfStopped(cancellation);
        return Host.AwaitSession(deadline, cancellation);
    }

    /// <inheritdoc cref="AwaitSession"/>
    public Task<Session> AwaitSessionAsync(TimeSpan? deadline, CancellationToken cancellation)
    {
        ThrowIfStopped(cancellation);
        return Host.AwaitSessionAsync(deadline, cancellation);
    }

    /// <summary>A reload that failed is tried again, since its file may be back.</summary>
    public NativeHandle In(Session session)
    {
        ThrowIfDisposed();
        return Restore(session);
    }

    public Loan Lend()
    {
        lock (Gate)
        {
            ThrowIfDisposed();
            loans++;
            return new Loan(this);
        }
    }

    public void TryRestore(Session session)
    {
        try
        {
            Restore(session);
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
        lock (Gate)
        {
            if (IsFreed)
                handle.Dispose();
        }
    }

    private void ThrowIfStopped(CancellationToken cancellation)
    {
        ThrowIfDisposed();
        cancellation.ThrowIfCancellationRequested();
    }

    private void EndLoan()
    {
        lock (Gate)
        {
            loans--;
            if (IsFreed)
                handle.Dispose();
        }
    }

    private NativeHandle Restore(Session session)
    {
        NativeHandle known = handle;
        if (known.Engine == session.Engine)
            return known;

        lock (Gate)
        {
            if (IsFreed)
                throw new ObjectDisposedException(path);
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

    private NativeHandle Reload(Session session)
    {
        try
        {
            // Other weights under the same object would be a change that nobody asked for.
            if (Stamp() != stamp)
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

    /// <summary>The size and time of each source, or of a folder's weights.</summary>
    private string Stamp()
    {
        try
        {
            IEnumerable<string> stamps = sources
                .SelectMany(FilesOf)
                .OrderBy(name => name, StringComparer.Ordinal)
                .Where(File.Exists)
                .Select(StampOf);
            return string.Join("\n", stamps);
        }
        catch (Exception cause) when (cause is IOException or UnauthorizedAccessException)
        {
            return "";
        }
    }

    /// <summary>From the open file, since a FileInfo describes a link and not its target.</summary>
    private static string StampOf(string name)
    {
        using var file = new FileStream(
            name, FileMode.Open, FileAccess.Read, FileShare.ReadWrite | FileShare.Delete);
#if NET
        DateTime written = File.GetLastWriteTimeUtc(file.SafeFileHandle);
#else
        DateTime written = File.GetLastWriteTimeUtc(name);
#endif
        return $"{name} {file.Length} {written.Ticks}";
    }

    private static string[] FilesOf(string source) =>
        Directory.Exists(source) ? Directory.GetFiles(source, "*.safetensors") : [source];

    /// <summary>Keeps a resource, through restarts, whatever its owner does.</summary>
    internal sealed class Loan(Resource resource) : OwningHandle
    {
        public NativeHandle In(Session session) => resource.Restore(session);

        protected override void Release() => resource.EndLoan();
    }
}
