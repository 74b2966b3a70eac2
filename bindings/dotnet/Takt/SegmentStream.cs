namespace Takt;

/// <summary>
/// A recording's segments, for <c>await foreach</c>. On .NET 8 it is an <c>IAsyncEnumerable</c>; on
/// netstandard2.0, which has no such interface, it has the same shape.
/// </summary>
public sealed class SegmentStream
#if NET
    : IAsyncEnumerable<Segment>
#endif
{
    private readonly Func<CancellationToken, Task<TaktTranscription>> start;
    private readonly CancellationToken cancellation;

    internal SegmentStream(
        Func<CancellationToken, Task<TaktTranscription>> start, CancellationToken cancellation)
    {
        this.start = start;
        this.cancellation = cancellation;
    }

    /// <summary>Each enumerator starts a transcription of its own.</summary>
    public Enumerator GetAsyncEnumerator(CancellationToken cancellationToken = default) =>
        new(this, cancellationToken);

#if NET
    IAsyncEnumerator<Segment> IAsyncEnumerable<Segment>.GetAsyncEnumerator(
        CancellationToken cancellationToken) => GetAsyncEnumerator(cancellationToken);
#endif

    /// <summary>Steps through the segments.</summary>
    public sealed class Enumerator
#if NET
        : IAsyncEnumerator<Segment>
#endif
    {
        private readonly SegmentStream stream;
        private readonly CancellationToken cancellation;
        private readonly CancellationTokenSource? linked;
        private TaktTranscription? transcription;

        internal Enumerator(SegmentStream stream, CancellationToken own)
        {
            this.stream = stream;
            if (own.CanBeCanceled && stream.cancellation.CanBeCanceled)
                linked = CancellationTokenSource.CreateLinkedTokenSource(own, stream.cancellation);
            cancellation = linked?.Token ?? (own.CanBeCanceled ? own : stream.cancellation);
        }

        /// <summary>The segment that <see cref="MoveNextAsync"/> came to.</summary>
        public Segment Current { get; private set; } = null!;

        /// <summary>Waits for the next segment. False after the last.</summary>
        public async Task<bool> MoveNextAsync()
        {
            transcription ??= await stream.start(cancellation).ConfigureAwait(false);
            if (await transcription.NextAsync().ConfigureAwait(false) is not { } next)
                return false;
            Current = next;
            return true;
        }

        /// <summary>Ends the transcription if it is still going on.</summary>
        public Task DisposeAsync()
        {
            transcription?.Dispose();
            linked?.Dispose();
            return Task.CompletedTask;
        }

#if NET
        ValueTask<bool> IAsyncEnumerator<Segment>.MoveNextAsync() => new(MoveNextAsync());

        ValueTask IAsyncDisposable.DisposeAsync() => new(DisposeAsync());
#endif
    }
}
