namespace Takt;

// Pictures and speech.
public sealed partial class TaktModel
{
    /// <summary>
    /// Decodes a PNG or JPEG file, for this model's chats. It takes up to a second, and calls take
    /// turns.
    /// </summary>
    /// <param name="file">Its bytes, which are not needed afterwards.</param>
    /// <param name="detail">Low is many times faster to answer about.</param>
    /// <param name="cancellationToken">Heeded until the decoding starts.</param>
    /// <exception cref="TaktUnsupportedException">
    /// The model takes no pictures, or the file is of another kind.
    /// </exception>
    /// <exception cref="TaktFormatException">The file is damaged.</exception>
    /// <exception cref="TaktLimitException">It has too many pixels.</exception>
    /// <exception cref="TaktBudgetException">
    /// It is too large for <see cref="ModelOptions.MediaBytes"/>.
    /// </exception>
    /// <exception cref="TaktBusyException">Other pictures have that room just now.</exception>
    public TaktPicture LoadPicture(
        byte[] file,
        PictureDetail detail = PictureDetail.High,
        CancellationToken cancellationToken = default) =>
        new(resource, new(Require.NotNull(file)), detail, cancellationToken);

    /// <summary>
    /// Reads a PNG or JPEG file from a stream's position to its end, and decodes it for this
    /// model's chats. The stream is left open.
    /// </summary>
    /// <inheritdoc cref="LoadPicture(byte[], PictureDetail, CancellationToken)" path="/exception"/>
    public TaktPicture LoadPicture(
        Stream file,
        PictureDetail detail = PictureDetail.High,
        CancellationToken cancellationToken = default)
    {
        ArraySegment<byte> bytes = Files.Read(Require.NotNull(file), cancellationToken);
        return new TaktPicture(resource, bytes, detail, cancellationToken);
    }

    /// <summary>Reads a PNG or JPEG file, and decodes it for this model's chats.</summary>
    /// <exception cref="TaktIOException">It cannot be read.</exception>
    /// <inheritdoc cref="LoadPicture(byte[], PictureDetail, CancellationToken)" path="/exception"/>
    public TaktPicture LoadPicture(
        string path,
        PictureDetail detail = PictureDetail.High,
        CancellationToken cancellationToken = default)
    {
        ArraySegment<byte> bytes = Files.Read(Require.FullPath(path), cancellationToken);
        return new TaktPicture(resource, bytes, detail, cancellationToken);
    }

    /// <inheritdoc cref="LoadPicture(byte[], PictureDetail, CancellationToken)"/>
    public Task<TaktPicture> LoadPictureAsync(
        byte[] file,
        PictureDetail detail = PictureDetail.High,
        CancellationToken cancellationToken = default) =>
        Threads.Run(() => LoadPicture(file, detail, cancellationToken), cancellationToken);

    /// <inheritdoc cref="LoadPicture(System.IO.Stream, PictureDetail, CancellationToken)"/>
    public async Task<TaktPicture> LoadPictureAsync(
        Stream file,
        PictureDetail detail = PictureDetail.High,
        CancellationToken cancellationToken = default)
    {
        ArraySegment<byte> bytes =
            await Files.ReadAsync(Require.NotNull(file), cancellationToken).ConfigureAwait(false);
        TaktPicture Load() => new(resource, bytes, detail, cancellationToken);
        return await Threads.Run(Load, cancellationToken).ConfigureAwait(false);
    }

    /// <inheritdoc cref="LoadPicture(string, PictureDetail, CancellationToken)"/>
    public Task<TaktPicture> LoadPictureAsync(
        string path,
        PictureDetail detail = PictureDetail.High,
        CancellationToken cancellationToken = default) =>
        Threads.Run(() => LoadPicture(path, detail, cancellationToken), cancellationToken);

    /// <summary>Checks a recording's header, and opens its transcription.</summary>
    /// <param name="recording">A file or samples, of any rate and number of channels.</param>
    /// <param name="options">Null for the defaults.</param>
    /// <param name="cancellationToken">
    /// Ends the transcription at any time, after which reading throws
    /// <see cref="OperationCanceledException"/>.
    /// </param>
    /// <exception cref="TaktUnsupportedException">
    /// The model takes no speech, or the file is of another kind.
    /// </exception>
    /// <exception cref="TaktFormatException">The file is damaged.</exception>
    /// <exception cref="TaktLimitException">It is too long.</exception>
    /// <exception cref="TaktBudgetException">
    /// It is too large for <see cref="ModelOptions.MediaBytes"/>, which a path never is.
    /// </exception>
    /// <exception cref="TaktBusyException">That room or the queue is full.</exception>
    public TaktTranscription StartTranscription(
        Recording recording,
        TranscriptionOptions? options = null,
        CancellationToken cancellationToken = default) =>
        TaktTranscription.Start(resource, Require.NotNull(recording), options, cancellationToken);

    /// <inheritdoc cref="StartTranscription"/>
    public async Task<TaktTranscription> StartTranscriptionAsync(
        Recording recording,
        TranscriptionOptions? options = null,
        CancellationToken cancellationToken = default)
    {
        Recording whole =
            await Require.NotNull(recording).ReadAsync(cancellationToken).ConfigureAwait(false);
        TaktTranscription Start() => StartTranscription(whole, options, cancellationToken);
        return await Threads.Run(Start, cancellationToken).ConfigureAwait(false);
    }

    /// <summary>A recording's whole text, with its language and duration.</summary>
    /// <inheritdoc cref="StartTranscription"/>
    public Transcript Transcribe(
        Recording recording,
        TranscriptionOptions? options = null,
        CancellationToken cancellationToken = default)
    {
        using TaktTranscription transcription =
            StartTranscription(recording, options, cancellationToken);
        return transcription.ReadToEnd();
    }

    /// <inheritdoc cref="Transcribe"/>
    public async Task<Transcript> TranscribeAsync(
        Recording recording,
        TranscriptionOptions? options = null,
        CancellationToken cancellationToken = default)
    {
        using TaktTranscription transcription = await StartTranscriptionAsync(
            recording, options, cancellationToken).ConfigureAwait(false);
        return await transcription.ReadToEndAsync().ConfigureAwait(false);
    }

    /// <summary>
    /// A recording's segments, for <c>foreach</c>. The work starts with the loop, and ends if the
    /// loop is left early.
    /// </summary>
    /// <inheritdoc cref="StartTranscription"/>
    public IEnumerable<Segment> StreamSegments(
        Recording recording,
        TranscriptionOptions? options = null,
        CancellationToken cancellationToken = default)
    {
        using TaktTranscription transcription =
            StartTranscription(recording, options, cancellationToken);
        while (transcription.Next() is { } segment)
            yield return segment;
    }

    /// <summary>
    /// A recording's segments, for <c>await foreach</c>. The work starts with the loop, and ends if
    /// the loop is left early.
    /// </summary>
    /// <inheritdoc cref="StartTranscription"/>
    public SegmentStream StreamSegmentsAsync(
        Recording recording,
        TranscriptionOptions? options = null,
        CancellationToken cancellationToken = default) =>
        new(token => StartTranscriptionAsync(recording, options, token), cancellationToken);
}
