using System.Collections.Concurrent;
using System.Runtime.InteropServices;

namespace Takt.Native;

/// <summary>Runs calls in this process.</summary>
internal sealed unsafe class LocalEngine : Engine
{
    private static readonly ConcurrentDictionary<long, ProgressListener> Listeners = new();
    private static readonly ProgressCallback Callback =
        (callId, done, total) => Listeners[callId].Report(done, total).ToByte();

    public LocalEngine() => LibraryLoader.Load();

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    private delegate byte ProgressCallback(long callId, ulong doneBytes, ulong totalBytes);

    public override IntPtr ProgressFunction => Marshal.GetFunctionPointerForDelegate(Callback);

    public override void Run(Function function, Call call)
    {
        if (call.Listener != null)
            Listeners[call.Id] = call.Listener;
        try
        {
            call.Result = function.Invoke(call.Arguments);
        }
        finally
        {
            if (call.Listener != null)
                Listeners.TryRemove(call.Id, out _);
        }
    }

    public override byte* View(Call call, IntPtr address, long size) => (byte*)address;

    public override IntPtr Share(
        Call call, byte* bytes, int size, CancellationToken cancellation) => (IntPtr)bytes;
}
