using Takt.Hosting;
using Takt.Native;

namespace Takt;

/// <summary>
/// A picture, decoded and cut up as one model wants it. Any number of that model's requests may
/// share it. It holds some of <see cref="ModelOptions.MediaBytes"/> until it is disposed of.
/// </summary>
public sealed unsafe class TaktPicture : IDisposable
{
    private readonly Resource resource;

    internal TaktPicture(
        Resource model,
        ArraySegment<byte> file,
        PictureDetail detail,
        CancellationToken cancellation)
    {
        Files.CheckSize(file.Count);
        Session session = model.AwaitSession(cancellation: cancellation);
        Host host = model.Host;
        // For a new worker. By then the caller may have filled its buffer with another picture.
        ArraySegment<byte> kept = host.IsIsolated ? new(file.ToArray()) : default;
        resource = new Resource(
            host,
            "the picture",
            Load(model, session, file, detail, cancellation),
            again => Load(model, again, kept, detail, CancellationToken.None),
            sources: [],
            isLazy: true);

        using var call = Call.On(resource.Current);
        takt_picture_info info = *call.View<takt_picture_info>(call.Run(Functions.PictureGetInfo));
        Width = (int)info.width;
        Height = (int)info.height;
        Tiles = (int)info.tiles;
        Tokens = (int)info.tokens;
    }

    /// <summary>In pixels, the right way up, and before any scaling.</summary>
    public int Width { get; }

    /// <inheritdoc cref="Width"/>
    public int Height { get; }

    /// <summary>The squares that the model looks at, each of which takes the same time.</summary>
    public int Tiles { get; }

    /// <summary>What it takes of a context.</summary>
    public int Tokens { get; }

    /// <summary>Requests that have been submitted with it go on.</summary>
    public void Dispose() => resource.Dispose();

    /// <summary>Another runtime's picture may be an address in another process.</summary>
    internal NativeHandle In(Host host, Session session) => resource.Host == host
        ? resource.In(session)
        : throw new TaktArgumentException("a picture was not loaded for this model");

    private static NativeHandle Load(
        Resource model,
        Session session,
        ArraySegment<byte> file,
        PictureDetail detail,
        CancellationToken cancellation)
    {
        using var call = Call.On(model.In(session));
        call.Pass(call.ShareFile(file, cancellation));
        call.Pass((uint)detail);
        return model.Host.Create(call, Functions.PictureLoad, Functions.PictureFree);
    }
}
