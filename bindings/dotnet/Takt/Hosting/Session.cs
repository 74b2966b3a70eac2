using Takt.Native;

namespace Takt.Hosting;

/// <summary>An engine and the C runtime in it. A worker's successor has a new session.</summary>
internal sealed class Session : IDisposable
{
    /// <summary>Gives null if there will be none.</summary>
    private readonly TaskCompletionSource<Session?> successor = Threads.NewPromise<Session?>();
    private string? verdict;

    /// <summary>Takes over the engine.</summary>
    public Session(Engine engine, RuntimeOptions options)
    {
        Engine = engine;
        try
        {
            Version version = ReadVersion(engine);
            Runtime = CreateRuntime(engine, options);
            Info = RuntimeInfo.Read(Runtime, version);
            News = new NewsPump(Runtime);
        }
        catch
        {
            engine.Dispose();
            throw;
        }
    }

    public Engine Engine { get; }

    public NativeHandle Runtime { get; }

    public RuntimeInfo Info { get; }

    public NewsPump News { get; }

    /// <summary>Completes once <see cref="Successor"/> has its answer.</summary>
    public Task Settled => successor.Task;

    public Session Successor =>
        successor.Task.Result ?? throw new TaktWorkerException(verdict!, isFinal: true);

    public void Succeed(Session next) => successor.SetResult(next);

    public void EndLine(string reason)
    {
        verdict = reason;
        successor.SetResult(null);
    }

    public void Dispose()
    {
        News.Stop();
        Runtime.Dispose();
        Engine.Dispose();
    }

    /// <summary>An older library would hand out shorter structs than are read here.</summary>
    private static Version ReadVersion(Engine engine)
    {
        using var call = Call.On(engine);
        var version = Version.Parse(call.ReadString(call.Run(Functions.Version)));
        if (version < NativeFiles.Version)
        {
            throw new TaktInstallationException(
                $"the library is takt {version}, and this package needs {NativeFiles.Version}");
        }
        return version;
    }

    private static unsafe NativeHandle CreateRuntime(Engine engine, RuntimeOptions options)
    {
        using var call = Call.On(engine);
        options.PassTo(call);
        IntPtr* runtime = call.PassNew<IntPtr>();
        call.Check(Functions.RuntimeCreate);
        return new NativeHandle(engine, *runtime, Functions.RuntimeFree);
    }
}
