namespace Takt.Native;

/// <summary>Owns an object of the library's. It is freed once no call is using it.</summary>
internal sealed class NativeHandle(
    Engine engine, IntPtr pointer, Function free, Action? afterFreeing = null) : OwningHandle
{
    public Engine Engine => engine;

    /// <summary>Valid only while a <see cref="Call"/> holds this.</summary>
    public IntPtr Pointer => pointer;

    protected override void Release()
    {
        try
        {
            using var call = Call.On(engine);
            call.Pass(pointer);
            call.Run(free);
        }
        catch (TaktWorkerException)
        {
            // The object went with its worker.
        }
        afterFreeing?.Invoke();
    }
}
