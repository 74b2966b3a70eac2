using System.Runtime.InteropServices;

namespace Takt.Native;

/// <summary>
/// The memory of one call. What is put in it never moves, so the library can use it in place; and
/// it knows where its pointers are, so a worker can use a copy.
/// </summary>
internal sealed unsafe class Block
{
    public const int Alignment = 8;

    /// <summary>With a pointer in every slot, twice this still fits in a worker's frame.</summary>
    public const int MaxBytes = 256 << 20;

    /// <summary>Enough for most calls, which then allocate nothing.</summary>
    private readonly byte[] firstChunk = new byte[4096];
    private readonly List<Chunk> chunks = [];
    private readonly List<IntPtr> slots = [];

    public int Size { get; private set; }

    public int LinkCount => slots.Count;

    public static long Align(long size) => (size + Alignment - 1) & -Alignment;

    /// <summary>Zeroed items. Even none have an address, since C tells empty from NULL.</summary>
    public T* Add<T>(long count = 1) where T : unmanaged
    {
        long size = Align(Math.Max(count * sizeof(T), 1));
        if (size > MaxBytes - Size)
            throw new TaktLimitException($"a call's arguments take more than {MaxBytes >> 20} MiB");
        if (chunks.Count == 0 || size > chunks[chunks.Count - 1].Room)
            AddChunk((int)size);

        Chunk chunk = chunks[chunks.Count - 1];
        byte* items = chunk.Start + chunk.Used;
        chunk.Used += (int)size;
        chunks[chunks.Count - 1] = chunk;
        Size += (int)size;
        return (T*)items;
    }

    /// <summary>Adds items, and points a slot that is itself in the block at them.</summary>
    public T* Link<T>(ref IntPtr slot, long count = 1) where T : unmanaged
    {
        T* items = Add<T>(count);
        slot = (IntPtr)items;
        fixed (IntPtr* address = &slot)
            slots.Add((IntPtr)address);
        return items;
    }

    /// <summary>Writes each pointer as two offsets: its own, and its target's.</summary>
    public void CopyLinksTo(uint* offsets)
    {
        foreach (IntPtr slot in slots)
        {
            *offsets++ = OffsetOf((byte*)slot);
            *offsets++ = OffsetOf(*(byte**)slot);
        }
    }

    public void CopyTo(byte* bytes)
    {
        foreach (Chunk chunk in chunks)
        {
            Buffer.MemoryCopy(chunk.Start, bytes, chunk.Used, chunk.Used);
            bytes += chunk.Used;
        }
    }

    public void CopyFrom(byte* bytes)
    {
        foreach (Chunk chunk in chunks)
        {
            Buffer.MemoryCopy(bytes, chunk.Start, chunk.Used, chunk.Used);
            bytes += chunk.Used;
        }
    }

    public void Clear()
    {
        if (chunks.Count > 0)
            Array.Clear(firstChunk, 0, Math.Min(chunks[0].Used, firstChunk.Length));
        foreach (Chunk chunk in chunks)
            chunk.Unpin();
        chunks.Clear();
        slots.Clear();
        Size = 0;
    }

    private void AddChunk(int leastSize)
    {
        bool isFirst = chunks.Count == 0 && leastSize <= firstChunk.Length;
        chunks.Add(new Chunk(isFirst ? firstChunk : new byte[Math.Max(leastSize, Size)]));
    }

    private uint OffsetOf(byte* address)
    {
        long offset = 0;
        foreach (Chunk chunk in chunks)
        {
            if (address >= chunk.Start && address < chunk.Start + chunk.Used)
                return (uint)(offset + (address - chunk.Start));
            offset += chunk.Used;
        }
        throw new InvalidOperationException("a linked pointer is not in the call's block");
    }

    private struct Chunk(byte[] bytes)
    {
        public int Used;
        private readonly GCHandle pin = GCHandle.Alloc(bytes, GCHandleType.Pinned);

        public readonly byte* Start => (byte*)pin.AddrOfPinnedObject();

        public readonly int Room => bytes.Length - Used;

        public readonly void Unpin() => pin.Free();
    }
}
