using System.Runtime.InteropServices;
using Takt.Native;

namespace Takt.Isolation;

/// <summary>Where a call waits for a worker's frames, which come for it one at a time.</summary>
internal sealed unsafe class Mailbox
{
    private const int KeptBytes = 16 << 10;

    private readonly object gate = new();
    private byte[] bytes = [];
    private GCHandle pin;
    private FrameKind? kind;
    private bool isAbandoned;

    public byte* Bytes => (byte*)pin.AddrOfPinnedObject();

    public int Size { get; private set; }

    public void Deliver(FrameKind frameKind, byte[] payload, int size)
    {
        lock (gate)
        {
            if (bytes.Length < size)
                bytes = new byte[Math.Max(size, KeptBytes)];
            Buffer.BlockCopy(payload, 0, bytes, 0, size);
            Size = size;
            kind = frameKind;
            Monitor.Pulse(gate);
        }
    }

    /// <summary>Says that nothing more will come.</summary>
    public void Abandon()
    {
        lock (gate)
        {
            isAbandoned = true;
            Monitor.Pulse(gate);
        }
    }

    /// <summary>Waits for the next frame. Null if the worker has gone.</summary>
    public FrameKind? Take()
    {
        lock (gate)
        {
            while (kind == null && !isAbandoned)
                Monitor.Wait(gate);
            Unpin();
            pin = GCHandle.Alloc(bytes, GCHandleType.Pinned);
            FrameKind? taken = kind;
            kind = null;
            return taken;
        }
    }

    /// <summary>Finds the copy of the worker's memory that came after the reply's block.</summary>
    public byte* FindAttachment(int blockSize, IntPtr address, long size)
    {
        long offset = blockSize;
        while (offset + sizeof(Attachment) <= Size)
        {
            Attachment attachment = *(Attachment*)(Bytes + offset);
            offset += sizeof(Attachment);
            if (attachment.Size > (ulong)(Size - offset))
                break;
            if (attachment.Address == address && attachment.Size >= (ulong)size)
                return Bytes + offset;
            offset += Block.Align((long)attachment.Size);
        }
        throw new TaktWorkerException("the worker's reply lacks what its result points to");
    }

    public void Clear()
    {
        Unpin();
        kind = null;
        isAbandoned = false;
        if (bytes.Length > KeptBytes)
            bytes = [];
    }

    private void Unpin()
    {
        if (pin.IsAllocated)
            pin.Free();
    }
}
