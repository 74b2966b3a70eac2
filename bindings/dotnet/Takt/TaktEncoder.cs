using Takt.Hosting;
using Takt.Native;

namespace Takt;

/// <summary>An ONNX text encoder or classifier. Calls from several threads take turns.</summary>
public sealed unsafe class TaktEncoder : IDisposable
{
    private readonly Resource resource;

    internal TaktEncoder(Host host, Session session, string path, EncoderOptions options)
    {
        NativeHandle Open(Session current)
        {
            using var call = Call.On(current.Runtime);
            call.PassString(path);
            options.PassTo(call);
            return host.Create(call, Functions.EncoderLoad, Functions.EncoderFree);
        }

        NativeHandle loaded = Open(session);
        try
        {
            Info = EncoderInfo.Read(loaded);
        }
        catch
        {
            loaded.Dispose();
            throw;
        }
        string[] sources =
            [path, Path.Combine(path, "model.onnx"), Path.Combine(path, "onnx", "model.onnx")];
        resource = new Resource(host, path, loaded, Open, sources);
    }

    /// <summary>What the encoder gives, and what runs it.</summary>
    public EncoderInfo Info { get; }

    /// <summary>
    /// An embedding of length 1, or the probability of each of <see cref="EncoderInfo.Labels"/>.
    /// </summary>
    /// <exception cref="TaktContextException">The text is too long.</exception>
    public float[] Run(string text) => Run(text, out _);

    /// <inheritdoc cref="Run(string)"/>
    /// <param name="text">It may hold NULs.</param>
    /// <param name="tokenCount">The text's length, as the model saw it.</param>
    public float[] Run(string text, out int tokenCount)
    {
        using var call = Call.On(resource.Current);
        call.PassText(text);
        float* values = call.PassNew<float>(Info.Dimensions);
        call.Pass((nuint)Info.Dimensions);
        uint* count = call.PassNew<uint>();
        call.Check(Functions.EncoderRun);
        tokenCount = (int)*count;
        return Call.ToArray(values, Info.Dimensions);
    }

    /// <summary>The memory is given back after any call that is under way.</summary>
    public void Dispose() => resource.Dispose();
}
