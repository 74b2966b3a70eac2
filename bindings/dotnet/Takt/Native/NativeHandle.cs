using System.Runtime.InteropServices;

namespace Takt.Native;

/// <summary>Owns an object of the library's. It is freed once no call is using it.</summary>
internal sealed class NativeHandle : SafeHandle
{
    private readonly Function free;
    private readonly IDisposable? dependency;

    /// <summary>The dependency is disposed of after the object is freed.</summary>
    public NativeHandle(Engine engine, IntPtr pointer, Function free, IDisposable? dependency)
        : base(IntPtr.Zero, ownsHandle: true)
    {
        Engine = engine;
        this.free = free;
        this.dependency = dependency;
        SetHandle(pointer);
    }

    public Engine Engine { get; }

    public override bool IsInvalid => handle == IntPtr.Zero;

    protected override bool ReleaseHandle()
    {
        try
        {
            using var call = Call.On(Engine);
            call.Pass(handle);
            call.Run(free);
        }
        catch (TaktWorkerException)
        {
            // The object went with its worker.
        }
        dependency?.Dispose();
        return true;
    }
}
