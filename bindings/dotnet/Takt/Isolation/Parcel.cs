using Takt.Native;

namespace Takt.Isolation;

/// <summary>
/// Sends many bytes to a worker in small calls, between which other calls get their turn on the
/// pipes. src/worker/parcel.h is the worker's side.
/// </summary>
internal static unsafe class Parcel
{
    /// <summary>A frame of this fits in a pipe, and stays off the large object heap.</summary>
    private const int PieceBytes = 60 << 10;

    private static readonly Function Create = new("takt_parcel_create", _ => { });
    private static readonly Function Add = new("takt_parcel_add", _ => { });
    private static readonly Function Free = new("takt_parcel_free", _ => { });

    /// <summary>Gives the address of the worker's copy, which lasts as long as the call.</summary>
    public static IntPtr Send(Call call, byte* bytes, int size, CancellationToken cancellation)
    {
        using NativeHandle parcel = Open(call.Engine, size);
        call.Hold(parcel);
        for (int sent = 0; ; sent += PieceBytes)
        {
            cancellation.ThrowIfCancellationRequested();
            IntPtr start = SendPiece(parcel, bytes + sent, Math.Min(size - sent, PieceBytes));
            if (size - sent <= PieceBytes)
                return start;
        }
    }

    private static NativeHandle Open(Engine engine, int size)
    {
        using var call = Call.On(engine);
        call.Pass((nuint)size);
        IntPtr parcel = call.Run(Create);
        return parcel != IntPtr.Zero
            ? new NativeHandle(engine, parcel, Free)
            : throw new TaktSystemException($"the system refused the worker {size} bytes");
    }

    private static IntPtr SendPiece(NativeHandle parcel, byte* bytes, int size)
    {
        using var call = Call.On(parcel);
        call.PassBytes(bytes, size);
        return call.Run(Add);
    }
}
