using Takt.Native;

namespace Takt;

/// <summary>A GPU of this machine.</summary>
public sealed unsafe class GpuInfo
{
    private GpuInfo(takt_gpu_info* native, Call call)
    {
        Kind = native->kind;
        Name = Utf8.Decode(native->name);
        Driver = Utf8.Decode(native->driver);
        MemoryBytes = (long)native->memory_bytes;
        FreeBytes = (long)native->free_bytes;
        Lacks = call.ReadOptionalString(native->lacks);
        UsesMatrices = native->uses_matrices != 0;
    }

    /// <summary>Such as discrete or integrated.</summary>
    public GpuKind Kind { get; }

    /// <summary>Any part of it can follow "gpu:" in <see cref="RuntimeOptions.Device"/>.</summary>
    public string Name { get; }

    /// <summary>The driver's name and version.</summary>
    public string Driver { get; }

    /// <summary>All of its memory.</summary>
    public long MemoryBytes { get; }

    /// <summary>What is free of that, or all of it if the driver does not say.</summary>
    public long FreeBytes { get; }

    /// <summary>What keeps takt from using it, such as "Vulkan 1.3", or null.</summary>
    public string? Lacks { get; }

    /// <summary>It and this build of the library both have cooperative matrices.</summary>
    public bool UsesMatrices { get; }

    /// <summary>Null past the last.</summary>
    internal static GpuInfo? Read(Engine engine, int index)
    {
        using var call = Call.On(engine);
        call.Pass((uint)index);
        takt_gpu_info* info = call.PassDefaults<takt_gpu_info>(Functions.GpuInfoInit);
        return call.Check(Functions.GpuDescribe, tolerated: TaktStatus.Device)
            ? new GpuInfo(info, call)
            : null;
    }
}
