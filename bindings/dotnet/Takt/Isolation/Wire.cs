// The frames that src/worker/wire.h describes.
#pragma warning disable CS0649 // The worker assigns many of the fields.

namespace Takt.Isolation;

internal static class Wire
{
    public const int MaxFrameBytes = 1 << 30;

    public static string Version => $"{Native.NativeFiles.Version}/3";
}

internal enum FrameKind : uint
{
    Call = 1,
    Hello = 2,
    Reply = 3,
    Progress = 4,
    Heartbeat = 5,
    GpuLost = 6,
}

internal struct Frame
{
    public uint Size;
    public FrameKind Kind;
    public long CallId;
}

internal struct CallHeader
{
    public uint Function;
    public uint LinkCount;
}

internal struct Attachment
{
    public IntPtr Address;
    public ulong Size;
}

internal struct ProgressReport
{
    public IntPtr Question;
    public ulong DoneBytes;
    public ulong TotalBytes;
}
