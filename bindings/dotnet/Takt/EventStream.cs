namespace Takt;

/// <summary>
/// A request's events, for <c>await foreach</c>. On .NET 8 it is an <c>IAsyncEnumerable</c>; on
/// netstandard2.0, which has no such interface, it has the same shape.
/// </summary>
public sealed class EventStream
#if NET
    : IAsyncEnumerable<RequestEvent>
#endif
{
    private readonly Func<CancellationToken, Task<TaktRequest>> submit;
    private readonly CancellationToken cancellation;

    internal EventStream(
        Func<CancellationToken, Task<TaktRequest>> submit, CancellationToken cancellation)
    {
        this.submit = submit;
        this.cancellation = cancellation;
    }

    /// <summary>Each enumerator submits a request of its own.</summary>
    public Enumerator GetAsyncEnumerator(CancellationToken cancellationToken = default) =>
        new(this, cancellationToken);

#if NET
    IAsyncEnumerator<RequestEvent> IAsyncEnumerable<RequestEvent>.GetAsyncEnumerator(
        CancellationToken cancellationToken) => GetAsyncEnumerator(cancellationToken);
#endif

    /// <summary>Steps through the events, up to and including the end.</summary>
    public sealed class Enumerator
#if NET
        : IAsyncEnumerator<RequestEvent>
#endif
    {
        private readonly EventStream stream;
        private readonly CancellationToken cancellation;
        private readonly CancellationTokenSource? linked;
        private TaktRequest? request;

        internal Enumerator(EventStream stream, CancellationToken own)
        {
            this.stream = stream;
            if (own.CanBeCanceled && stream.cancellation.CanBeCanceled)
                linked = CancellationTokenSource.CreateLinkedTokenSource(own, stream.cancellation);
            cancellation = linked?.Token ?? (own.CanBeCanceled ? own : stream.cancellation);
        }

        /// <summary>The event that <see cref="MoveNextAsync"/> came to.</summary>
        public RequestEvent Current { get; private set; } = null!;

        /// <summary>Waits for the next event. False after the end.</summary>
        public async Task<bool> MoveNextAsync()
        {
            request ??= await stream.submit(cancellation).ConfigureAwait(false);
            if (request.Result != null)
                return false;
            Current = await request.NextAsync().ConfigureAwait(false);
            return true;
        }

        /// <summary>Cancels the request if it is still running.</summary>
        public Task DisposeAsync()
        {
            request?.Dispose();
            linked?.Dispose();
            return Task.CompletedTask;
        }

#if NET
        ValueTask<bool> IAsyncEnumerator<RequestEvent>.MoveNextAsync() => new(MoveNextAsync());

        ValueTask IAsyncDisposable.DisposeAsync() => new(DisposeAsync());
#endif
    }
}
