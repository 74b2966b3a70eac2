using Takt.Hosting;
using Takt.Isolation;
using Takt.Native;

namespace Takt;

/// <summary>A memory budget and threads, which all the models loaded into it share.</summary>
/// <remarks>
/// Any thread may use any of takt's objects, and they may be disposed of in any order: each keeps
/// alive what it needs.
/// </remarks>
public sealed unsafe class TaktRuntime : IDisposable
{
    private readonly Host host;
    private readonly Host.Share share;
    private volatile bool isDisposed;

    /// <summary>Starts the threads, here or in a worker process.</summary>
    /// <exception cref="TaktInstallationException">The native files cannot be used.</exception>
    /// <exception cref="TaktDeviceException">The GPU that is asked for cannot be used.</exception>
    public TaktRuntime(RuntimeOptions? options = null) =>
        host = new Host((options ?? new RuntimeOptions()).Snapshot(), out share);

    /// <summary>What the options came to.</summary>
    public RuntimeInfo Info => host.Latest.Info;

    /// <summary>The worker's process id. Null if not isolated, and while there is none.</summary>
    public int? WorkerProcessId =>
        host.Latest.Engine is WorkerEngine { IsAlive: true } worker ? worker.ProcessId : null;

    /// <summary>How many times the worker has been replaced.</summary>
    public int WorkerRestarts => host.Restarts;

    /// <summary>Plans a model from its headers, without loading it.</summary>
    /// <param name="path">A GGUF file, or a Hugging Face folder.</param>
    /// <param name="options">As for the load.</param>
    /// <exception cref="TaktBudgetException">It does not fit. This has the plan.</exception>
    public MemoryPlan Plan(string path, ModelOptions? options = null)
    {
        using Call call = BeginCall(out _);
        call.PassString(Require.FullPath(path), nameof(path));
        (options ?? new ModelOptions()).Snapshot().PassTo(call, CancellationToken.None);
        takt_plan* plan = call.PassDefaults<takt_plan>(Functions.PlanInit);
        try
        {
            call.Check(Functions.ModelPlan);
            return new MemoryPlan(*plan);
        }
        catch (TaktBudgetException tooLarge) when (plan->total_bytes > 0)
        {
            tooLarge.Plan = new MemoryPlan(*plan);
            throw;
        }
    }

    /// <summary>
    /// Plans a model, and loads it if it fits, with all that its requests will use.
    /// </summary>
    /// <param name="path">A GGUF file, or a Hugging Face folder.</param>
    /// <param name="options">Null for the defaults.</param>
    /// <param name="cancellationToken">Stops the packing that a model's first load does.</param>
    /// <exception cref="TaktBudgetException">It does not fit.</exception>
    public TaktModel Load(
        string path, ModelOptions? options = null, CancellationToken cancellationToken = default)
    {
        using Call keepsHostOpen = BeginCall(out Session session, cancellationToken);
        options = (options ?? new ModelOptions()).Snapshot();
        var loader = new ModelLoader(host, Require.FullPath(path), options);
        return new TaktModel(loader, loader.Load(session, cancellationToken));
    }

    /// <inheritdoc cref="Load"/>
    public Task<TaktModel> LoadAsync(
        string path, ModelOptions? options = null, CancellationToken cancellationToken = default) =>
        Threads.Run(() => Load(path, options, cancellationToken), cancellationToken);

    /// <summary>Loads a model's tokenizer and chat template, without its weights.</summary>
    public TaktTokenizer LoadTokenizer(string path)
    {
        using Call keepsHostOpen = BeginCall(out Session session);
        return TaktTokenizer.Load(host, session, Require.FullPath(path));
    }

    /// <summary>Loads a task, with all that its jobs will use.</summary>
    /// <param name="path">A task file, or a classifier from <c>takt train</c>.</param>
    /// <param name="options">Null for the defaults.</param>
    /// <exception cref="TaktBudgetException">It does not fit.</exception>
    public TaktTask LoadTask(string path, TaskOptions? options = null)
    {
        using Call keepsHostOpen = BeginCall(out Session session);
        options = (options ?? new TaskOptions()).Snapshot();
        return new TaktTask(new TaskLoader(host, session, Require.FullPath(path), options));
    }

    /// <summary>Loads an ONNX text encoder or classifier, which ONNX Runtime runs.</summary>
    /// <param name="path">A folder with tokenizer.json and an ONNX file, or that file.</param>
    /// <param name="options">Null for the defaults.</param>
    /// <exception cref="TaktBudgetException">It does not fit.</exception>
    public TaktEncoder LoadEncoder(string path, EncoderOptions? options = null)
    {
        using Call keepsHostOpen = BeginCall(out Session session);
        options = (options ?? new EncoderOptions()).Snapshot();
        return new TaktEncoder(host, session, Require.FullPath(path), options);
    }

    /// <summary>Writes a model as one standard GGUF file, within the budget.</summary>
    /// <param name="path">A GGUF file, or a Hugging Face folder.</param>
    /// <param name="outputPath">It appears, or is replaced, only when the file is whole.</param>
    /// <param name="weights">As in <see cref="ModelOptions.Weights"/>. Null is "q8_0".</param>
    /// <param name="progress">As in <see cref="ModelOptions.Progress"/>.</param>
    /// <param name="cancellationToken">Stops the work, and leaves no file.</param>
    public void Quantize(
        string path,
        string outputPath,
        string? weights = null,
        IProgress<PackProgress>? progress = null,
        CancellationToken cancellationToken = default)
    {
        using Call call = BeginCall(out _, cancellationToken);
        call.PassString(Require.FullPath(path), nameof(path));
        call.PassString(Require.FullPath(outputPath), nameof(outputPath));
        var native = call.PassDefaults<takt_quantize_options>(Functions.QuantizeOptionsInit);
        call.SetString(ref native->weights, weights);
        call.SetProgress(
            ref native->progress, ref native->progress_user, progress, cancellationToken);
        call.Check(Functions.Quantize);
    }

    /// <summary>Holds each kernel against its reference, in a few milliseconds.</summary>
    /// <exception cref="TaktCheckException">One gives a wrong result.</exception>
    public void Check()
    {
        using Call call = BeginCall(out _);
        call.Check(Functions.RuntimeCheck);
    }

    /// <summary>For a watchdog: returns unless the runtime's GPU has been lost.</summary>
    /// <exception cref="TaktDeviceException">It has been.</exception>
    public void CheckDevice()
    {
        using Call call = BeginCall(out _);
        call.Check(Functions.RuntimeDeviceStatus);
    }

    /// <summary>
    /// For a watchdog: how long the engine has had work without finishing a step. Zero while it is
    /// idle.
    /// </summary>
    public TimeSpan GetStalledTime()
    {
        using Call call = BeginCall(out _);
        return Members.Duration(call.Run(Functions.RuntimeStalledMs).Number);
    }

    /// <summary>What <see cref="RuntimeOptions.Isa"/> may be on this CPU, fastest first.</summary>
    public IReadOnlyList<string> GetIsaNames()
    {
        List<string> names = [];
        while (WordsFor((uint)names.Count, Functions.IsaName) is { Length: > 0 } name)
            names.Add(name);
        return names;
    }

    /// <summary>This machine's GPUs, in the order of their numbers. There may be none.</summary>
    /// <remarks>It loads the system's drivers, whose memory is in no plan.</remarks>
    public IReadOnlyList<GpuInfo> GetGpus()
    {
        using Call keepsHostOpen = BeginCall(out Session session);
        List<GpuInfo> gpus = [];
        while (GpuInfo.Read(session.Engine, gpus.Count) is { } gpu)
            gpus.Add(gpu);
        return gpus;
    }

    /// <summary>Loads ONNX Runtime as an encoder would, and gives its version.</summary>
    /// <param name="library">As in <see cref="EncoderOptions.Library"/>.</param>
    public string GetOnnxRuntimeVersion(string? library = null)
    {
        using Call keepsHostOpen = BeginCall(out Session session);
        using var call = Call.On(session.Engine);
        call.PassOptionalString(Require.FullPathOrNull(library), nameof(library));
        IntPtr* version = call.PassNew<IntPtr>();
        call.Check(Functions.OnnxruntimeVersion);
        return call.ReadString(*version);
    }

    /// <summary>The library's few words on a status, such as "over the memory budget".</summary>
    public string Describe(TaktStatus status) => WordsFor((uint)status, Functions.StatusText);

    /// <summary>A rung's name in task files and in <see cref="Verdict.Why"/>.</summary>
    public string NameOf(Rung rung) => WordsFor((uint)rung, Functions.RungName);

    /// <summary>
    /// The threads, or the worker, end once all that was loaded into it is gone too.
    /// </summary>
    public void Dispose()
    {
        isDisposed = true;
        share.Dispose();
    }

    private string WordsFor(uint value, Function function)
    {
        using Call keepsHostOpen = BeginCall(out Session session);
        using var call = Call.On(session.Engine);
        call.Pass(value);
        return call.ReadString(call.Run(function));
    }

    /// <summary>Starts a call on the C runtime. The host stays open until the call's end.</summary>
    private Call BeginCall(out Session session, CancellationToken cancellation = default)
    {
        if (isDisposed)
            throw new ObjectDisposedException(nameof(TaktRuntime));
        cancellation.ThrowIfCancellationRequested();
        session = host.AwaitSession(cancellation: cancellation);
        return Call.On(session.Runtime, keeper: share);
    }
}
