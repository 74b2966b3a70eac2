namespace Takt;

/// <summary>How far the packing or quantising of a model has come.</summary>
public readonly struct PackProgress
{
    internal PackProgress(long doneBytes, long totalBytes)
    {
        DoneBytes = doneBytes;
        TotalBytes = totalBytes;
    }

    /// <summary>The bytes so far.</summary>
    public long DoneBytes { get; }

    /// <summary>The bytes in all.</summary>
    public long TotalBytes { get; }
}
