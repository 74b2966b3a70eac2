using Takt.Native;

namespace Takt;

/// <summary>
/// What a transcription listens to: a WAV, FLAC, Ogg or MP3 file, or samples. Nothing is read until
/// a transcription starts, which copies all but a path into <see cref="ModelOptions.MediaBytes"/>.
/// </summary>
public abstract class Recording
{
    private protected Recording()
    {
    }

    /// <summary>A file, which is read as the work goes on. This suits a long recording.</summary>
    public static Recording FromPath(string path) => new AtPath(Require.FullPath(path));

    /// <summary>The bytes of a file.</summary>
    public static Recording FromBytes(byte[] file) => new InMemory(new(Require.NotNull(file)));

    /// <summary>A file, from the stream's position to its end. The stream is left open.</summary>
    public static Recording FromStream(Stream file) => new InStream(Require.NotNull(file));

    /// <summary>Sound that has been decoded already.</summary>
    /// <param name="samples">From -1 to 1, with the channels interleaved.</param>
    /// <param name="sampleRate">In hertz.</param>
    /// <param name="channels">They are mixed down to one.</param>
    public static Recording FromSamples(
        float[] samples, int sampleRate = 16_000, int channels = 1) => new Decoded(
        Require.NotNull(samples),
        (uint)Require.NotNegative(sampleRate),
        (uint)Require.NotNegative(channels));

    /// <summary>The same recording, with no stream left to read.</summary>
    internal virtual Task<Recording> ReadAsync(CancellationToken cancellation) =>
        Task.FromResult(this);

    internal abstract void WriteTo(
        ref takt_transcription_options native, Call call, CancellationToken cancellation);

    private sealed class AtPath(string path) : Recording
    {
        internal override void WriteTo(
            ref takt_transcription_options native, Call call, CancellationToken cancellation) =>
            call.SetString(ref native.path, path);
    }

    private sealed class InMemory(ArraySegment<byte> file) : Recording
    {
        internal override void WriteTo(
            ref takt_transcription_options native, Call call, CancellationToken cancellation) =>
            native.file = call.ShareFile(file, cancellation);
    }

    private sealed class InStream(Stream file) : Recording
    {
        internal override async Task<Recording> ReadAsync(CancellationToken cancellation) =>
            new InMemory(await Files.ReadAsync(file, cancellation).ConfigureAwait(false));

        internal override void WriteTo(
            ref takt_transcription_options native, Call call, CancellationToken cancellation) =>
            native.file = call.ShareFile(Files.Read(file, cancellation), cancellation);
    }

    private sealed class Decoded(float[] samples, uint sampleRate, uint channels) : Recording
    {
        internal override void WriteTo(
            ref takt_transcription_options native, Call call, CancellationToken cancellation)
        {
            native.samples = call.Share(new ArraySegment<float>(samples), cancellation);
            native.sample_count = (nuint)samples.Length;
            native.sample_rate = sampleRate;
            native.channels = channels;
        }
    }
}
