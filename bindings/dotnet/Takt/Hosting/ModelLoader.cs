using System.Collections.Concurrent;
using Takt.Native;

namespace Takt.Hosting;

/// <summary>
/// Loads a model, and remembers what it takes to load the same one into a new worker.
/// </summary>
internal sealed class ModelLoader(Host host, string path, ModelOptions options)
{
    private readonly ConcurrentQueue<int[]> pins = new();

    /// <summary>Of the last load.</summary>
    public ModelInfo Info { get; private set; } = null!;

    public Resource Load(Session session, CancellationToken cancellation)
    {
        NativeHandle model = Open(session, cancellation);
        // With less memory free, a later plan could otherwise shorten the context.
        options.ContextTokens = Info.Plan.ContextTokens;
        options.Progress = null;
        return new Resource(host, path, model, again => Open(again, CancellationToken.None));
    }

    public void Pin(Session session, NativeHandle model, int[] tokens)
    {
        Compute(session, model, tokens);
        if (!pins.Any(tokens.SequenceEqual))
            pins.Enqueue(tokens);
    }

    private NativeHandle Open(Session session, CancellationToken cancellation)
    {
        NativeHandle model = LoadWeights(session, cancellation);
        try
        {
            ModelInfo info = ModelInfo.Read(model);
            // A resource's stamp misses a folder's configuration and a split file's other parts.
            if (Info != null && info.WeightsHash != Info.WeightsHash)
                throw new TaktIOException("it has been changed");
            Info = info;
            foreach (int[] tokens in pins)
                Compute(session, model, tokens);
            return model;
        }
        catch
        {
            model.Dispose();
            throw;
        }
    }

    private NativeHandle LoadWeights(Session session, CancellationToken cancellation)
    {
        using var call = Call.On(session.Runtime);
        call.PassString(path);
        options.PassTo(call, cancellation);
        return host.Create(call, Functions.ModelLoad, Functions.ModelFree);
    }

    private void Compute(Session session, NativeHandle model, int[] tokens)
    {
        var pin = new RequestOptions { Pin = true, MaxTokens = 0 };
        using var request = TaktRequest.Submit(host, session, model, Prompt.Tokens(tokens), pin);
        request.ReadToEnd();
    }
}
