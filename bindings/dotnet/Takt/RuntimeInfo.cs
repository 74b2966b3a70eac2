using Takt.Native;

namespace Takt;

/// <summary>What a runtime's options came to.</summary>
public sealed unsafe class RuntimeInfo
{
    private RuntimeInfo(in takt_runtime_info native, Call call, Version version)
    {
        Isa = call.ReadString(native.isa);
        Threads = (int)native.threads;
        MemoryBytes = (long)native.memory_bytes;
        CacheFolder = call.ReadString(native.cache_folder);
        Gpu = call.ReadOptionalString(native.gpu);
        GpuMemoryBytes = (long)native.gpu_memory_bytes;
        RuntimeBytes = (long)native.runtime_bytes;
        LibraryVersion = version;
    }

    /// <summary>The instructions in use, such as "avx2".</summary>
    public string Isa { get; }

    /// <summary>Threads that compute.</summary>
    public int Threads { get; }

    /// <summary>The memory budget.</summary>
    public long MemoryBytes { get; }

    /// <summary>Where packed models are kept, or "" if nowhere.</summary>
    public string CacheFolder { get; }

    /// <summary>The name of the GPU that models run on, or null.</summary>
    public string? Gpu { get; }

    /// <summary>The budget for that GPU's memory.</summary>
    public long GpuMemoryBytes { get; }

    /// <summary>The runtime's own share of the memory budget, as in every plan.</summary>
    public long RuntimeBytes { get; }

    /// <summary>The version of the native library that is running.</summary>
    public Version LibraryVersion { get; }

    internal static RuntimeInfo Read(NativeHandle runtime, Version version)
    {
        using var call = Call.On(runtime);
        IntPtr info = call.Run(Functions.RuntimeGetInfo);
        return new RuntimeInfo(*call.View<takt_runtime_info>(info), call, version);
    }
}
