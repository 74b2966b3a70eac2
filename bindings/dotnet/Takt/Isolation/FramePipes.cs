using Takt.Native;

namespace Takt.Isolation;

/// <summary>A worker's stdin and stdout, as frames. Any thread may write, and one reads.</summary>
internal sealed unsafe class FramePipes(Stream toWorker, Stream fromWorker)
{
    private const int KeptBytes = 16 << 10;

    private readonly object writeGate = new();
    private readonly byte[] writeBuffer = new byte[KeptBytes];
    private readonly byte[] readBuffer = new byte[KeptBytes];

    public void WriteCall(uint function, Call call)
    {
        int linkBytes = call.Block.LinkCount * 2 * sizeof(uint);
        int size = sizeof(Frame) + sizeof(CallHeader) + linkBytes + call.Block.Size;
        lock (writeGate)
        {
            byte[] buffer = size <= KeptBytes ? writeBuffer : new byte[size];
            fixed (byte* start = buffer)
            {
                var frame = (Frame*)start;
                frame->Size = (uint)(size - sizeof(Frame));
                frame->Kind = FrameKind.Call;
                frame->CallId = call.Id;

                var header = (CallHeader*)(frame + 1);
                header->Function = function;
                header->LinkCount = (uint)call.Block.LinkCount;

                var links = (byte*)(header + 1);
                call.Block.CopyLinksTo((uint*)links);
                call.Block.CopyTo(links + linkBytes);
            }
            toWorker.Write(buffer, 0, size);
            toWorker.Flush();
        }
    }

    /// <summary>The payload is valid until the next read.</summary>
    public Frame Read(out byte[] payload)
    {
        Frame frame;
        Fill(readBuffer, sizeof(Frame));
        fixed (byte* start = readBuffer)
            frame = *(Frame*)start;
        bool isKnown = frame.Kind is >= FrameKind.Hello and <= FrameKind.GpuLost;
        if (!isKnown || frame.Size > Wire.MaxFrameBytes)
            throw new InvalidDataException();

        payload = frame.Size <= KeptBytes ? readBuffer : new byte[frame.Size];
        Fill(payload, (int)frame.Size);
        return frame;
    }

    /// <summary>The worker takes the end of its input as the sign to leave.</summary>
    public void CloseInput()
    {
        try
        {
            lock (writeGate)
                toWorker.Dispose();
        }
        catch (IOException)
        {
            // It has left already, and some bytes were still to be flushed.
        }
    }

    public void CloseOutput() => fromWorker.Dispose();

    private void Fill(byte[] buffer, int size)
    {
        for (int filled = 0; filled < size;)
        {
            int count = fromWorker.Read(buffer, filled, size - filled);
            if (count == 0)
                throw new EndOfStreamException();
            filled += count;
        }
    }
}
