using Takt.Native;

namespace Takt;

/// <summary>How a runtime is set up. Null leaves an option at the library's default.</summary>
public sealed class RuntimeOptions
{
    /// <summary>Threads that compute. The default is one for each core that may be used.</summary>
    public int? Threads { get; set; }

    /// <summary>
    /// The most resident memory that takt may take, mapped weights included. The default is the
    /// memory available now.
    /// </summary>
    public long? MemoryBytes { get; set; }

    /// <summary>The part of <see cref="MemoryBytes"/> that is set aside for the caller.</summary>
    public long? HostBytes { get; set; }

    /// <summary>The instructions to use, such as "avx2". The default is the fastest here.</summary>
    public string? Isa { get; set; }

    /// <summary>
    /// Where packed models are kept. The default is TAKT_CACHE, else the user's cache folder. ""
    /// keeps none, so that every load packs to memory.
    /// </summary>
    public string? CacheFolder { get; set; }

    /// <summary>The CPUs that takt's threads may use, such as "2-3" or "0,2".</summary>
    public string? Cpus { get; set; }

    /// <summary>How the system weighs takt's threads against others.</summary>
    public CpuPriority CpuPriority { get; set; }

    /// <summary>Prompts are cut into chunks so that a step takes no longer than this.</summary>
    public TimeSpan? StepTime { get; set; }

    /// <summary>Keep all of each model in RAM, so that no step waits for a page.</summary>
    public bool LockMemory { get; set; }

    /// <summary>
    /// Where models run: "cpu", the default, "gpu", or "gpu:" and a GPU's number or part of its
    /// name. A software driver is used only if it is named.
    /// </summary>
    public string? Device { get; set; }

    /// <summary>
    /// The most of the GPU's memory that takt may take, apart from <see cref="MemoryBytes"/>. The
    /// default, and the most that counts, is all that is free now.
    /// </summary>
    public long? GpuMemoryBytes { get; set; }

    /// <summary>
    /// Run the library in a child process that is restarted if it dies, so that no native crash can
    /// reach this one.
    /// </summary>
    public bool Isolated { get; set; }

    /// <summary>
    /// How long a worker may be silent before it is killed: from 100 ms to an hour, and 10 s by
    /// default. A worker that is busy is not silent.
    /// </summary>
    public TimeSpan WorkerTimeout { get; set; } = TimeSpan.FromSeconds(10);

    /// <summary>
    /// How long a worker's engine may have work without finishing a step before the worker is
    /// killed: from 100 ms to an hour, or <see cref="Timeout.InfiniteTimeSpan"/>. Default 60 s,
    /// since a step of a large model can take seconds.
    /// </summary>
    public TimeSpan StepTimeout { get; set; } = TimeSpan.FromSeconds(60);

    /// <summary>
    /// Restarts in a row, after which the runtime gives up. A worker that lasts a minute starts the
    /// count again. Default 5.
    /// </summary>
    public int MaxRestarts { get; set; } = 5;

    /// <summary>
    /// Told of each death of a worker, on a pool thread, even if no call was in flight.
    /// </summary>
    public Action<TaktWorkerException>? WorkerFailed { get; set; }

    /// <summary>A checked copy, from which any later worker is set up alike.</summary>
    internal RuntimeOptions Snapshot()
    {
        Require.NotNegative(MaxRestarts);
        RequireTimeout(WorkerTimeout, nameof(WorkerTimeout));
        if (StepTimeout != Timeout.InfiniteTimeSpan)
            RequireTimeout(StepTimeout, nameof(StepTimeout));
        var copy = (RuntimeOptions)MemberwiseClone();
        if (!string.IsNullOrEmpty(CacheFolder))
            copy.CacheFolder = Require.FullPath(CacheFolder!, nameof(CacheFolder));
        return copy;
    }

    internal unsafe void PassTo(Call call)
    {
        var native = call.PassDefaults<takt_runtime_options>(Functions.RuntimeOptionsInit);
        Members.Set(ref native->threads, Threads);
        Members.Set(ref native->memory_bytes, MemoryBytes);
        Members.Set(ref native->host_bytes, HostBytes);
        call.SetString(ref native->isa, Isa);
        call.SetString(ref native->cache_folder, CacheFolder);
        call.SetString(ref native->cpus, Cpus);
        native->cpu_priority = CpuPriority;
        Members.Set(ref native->step_ms, StepTime);
        native->lock_memory = LockMemory.ToByte();
        call.SetString(ref native->device, Device);
        Members.Set(ref native->gpu_memory_bytes, GpuMemoryBytes);
    }

    private static void RequireTimeout(TimeSpan time, string name)
    {
        if (time < TimeSpan.FromMilliseconds(100) || time > TimeSpan.FromHours(1))
            throw new ArgumentOutOfRangeException(name, time, "It must be from 100 ms to an hour.");
    }
}
