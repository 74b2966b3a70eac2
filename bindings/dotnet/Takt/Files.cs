using Takt.Native;

namespace Takt;

/// <summary>Reads the whole of a picture or a recording, up to what one call can carry.</summary>
internal static class Files
{
    private const int PieceBytes = 64 << 10;

    public static void CheckSize(long size)
    {
        if (size > Block.MaxBytes)
        {
            throw new TaktLimitException(
                $"a picture or a recording in memory takes more than {Block.MaxBytes >> 20} MiB");
        }
    }

    /// <summary>It fails as the paths that the library opens do.</summary>
    public static ArraySegment<byte> Read(string path, CancellationToken cancellation)
    {
        try
        {
            // A camera's program may still have it open.
            using var file =
                new FileStream(path, FileMode.Open, FileAccess.Read, FileShare.ReadWrite);
            return Read(file, cancellation);
        }
        catch (Exception cause) when (cause is IOException or UnauthorizedAccessException)
        {
            throw new TaktIOException($"cannot read {path}: {cause.Message}");
        }
    }

    public static ArraySegment<byte> Read(Stream stream, CancellationToken cancellation)
    {
        MemoryStream whole = RoomFor(stream);
        var piece = new byte[PieceBytes];
        for (int count; (count = stream.Read(piece, 0, piece.Length)) > 0;)
            Append(whole, piece, count, cancellation);
        return BytesOf(whole);
    }

    /// <summary>Some streams, such as a web request's body, can be read in no other way.</summary>
    public static async Task<ArraySegment<byte>> ReadAsync(
        Stream stream, CancellationToken cancellation)
    {
        MemoryStream whole = RoomFor(stream);
        var piece = new byte[PieceBytes];
        while (true)
        {
            int count =
                await stream.ReadAsync(piece, 0, piece.Length, cancellation).ConfigureAwait(false);
            if (count == 0)
                return BytesOf(whole);
            Append(whole, piece, count, cancellation);
        }
    }

    private static MemoryStream RoomFor(Stream stream)
    {
        long size = stream.CanSeek ? Math.Max(stream.Length - stream.Position, 0) : 0;
        CheckSize(size);
        return new MemoryStream((int)size);
    }

    private static void Append(
        MemoryStream whole, byte[] piece, int count, CancellationToken cancellation)
    {
        cancellation.ThrowIfCancellationRequested();
        CheckSize(whole.Length + count);
        whole.Write(piece, 0, count);
    }

    private static ArraySegment<byte> BytesOf(MemoryStream whole) =>
        new(whole.GetBuffer(), 0, (int)whole.Length);
}
