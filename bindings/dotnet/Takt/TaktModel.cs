using System.Diagnostics;
using Takt.Hosting;
using Takt.Native;

namespace Takt;

/// <summary>A loaded model. Many threads may ask it at once.</summary>
public sealed partial class TaktModel : IDisposable
{
    /// <summary>Keys and values are kept, shared and pinned in pages of this many tokens.</summary>
    public const int PageTokens = 64;

    private readonly ModelLoader loader;
    private readonly Resource resource;

    internal TaktModel(ModelLoader loader, Resource resource)
    {
        this.loader = loader;
        this.resource = resource;
        Tokenizer = new TaktTokenizer(resource, isPartOfModel: true);
    }

    /// <summary>What the model is, and where its memory goes.</summary>
    public ModelInfo Info => loader.Info;

    /// <summary>
    /// The model's own tokenizer, usable as long as the model. It works within the model's plan, so
    /// it may refuse a text that is many times longer than the context.
    /// </summary>
    public TaktTokenizer Tokenizer { get; }

    internal Resource Resource => resource;

    /// <summary>Checks a request, tokenizes its prompt and hands it to the engine.</summary>
    /// <param name="prompt">A <see cref="Chat"/>, or text or tokens to continue.</param>
    /// <param name="options">Null for the model's defaults.</param>
    /// <param name="cancellationToken">
    /// Ends the request at any time, after which reading throws
    /// <see cref="OperationCanceledException"/>.
    /// </param>
    /// <exception cref="TaktContextException">The prompt is too long.</exception>
    /// <exception cref="TaktBusyException">The streams and the queue are full.</exception>
    /// <exception cref="TaktDeadlineException">The first token would come too late.</exception>
    public TaktRequest Submit(
        Prompt prompt,
        RequestOptions? options = null,
        CancellationToken cancellationToken = default)
    {
        var waited = Stopwatch.StartNew();
        Session session = resource.AwaitSession(options?.Deadline, cancellationToken);
        return SubmitTo(session, prompt, options, waited, cancellationToken);
    }

    /// <summary>Submits a request, and reads its whole answer.</summary>
    /// <inheritdoc cref="Submit"/>
    public Answer Generate(
        Prompt prompt,
        RequestOptions? options = null,
        CancellationToken cancellationToken = default)
    {
        using TaktRequest request = Submit(prompt, options, cancellationToken);
        return request.ReadToEnd();
    }

    /// <inheritdoc cref="Generate"/>
    public async Task<Answer> GenerateAsync(
        Prompt prompt,
        RequestOptions? options = null,
        CancellationToken cancellationToken = default)
    {
        using TaktRequest request =
            await SubmitAsync(prompt, options, cancellationToken).ConfigureAwait(false);
        return await request.ReadToEndAsync().ConfigureAwait(false);
    }

    /// <summary>
    /// A request's events, for <c>foreach</c>. It is submitted when the loop starts, and cancelled
    /// if the loop is left early.
    /// </summary>
    /// <inheritdoc cref="Submit"/>
    public IEnumerable<RequestEvent> Stream(
        Prompt prompt,
        RequestOptions? options = null,
        CancellationToken cancellationToken = default)
    {
        using TaktRequest request = Submit(prompt, options, cancellationToken);
        while (request.Result == null)
            yield return request.Next();
    }

    /// <summary>
    /// A request's events, for <c>await foreach</c>. It is submitted when the loop starts, and
    /// cancelled if the loop is left early.
    /// </summary>
    /// <inheritdoc cref="Submit"/>
    public EventStream StreamAsync(
        Prompt prompt,
        RequestOptions? options = null,
        CancellationToken cancellationToken = default) =>
        new(token => SubmitAsync(prompt, options, token), cancellationToken);

    /// <summary>
    /// A text's embedding: <see cref="ModelInfo.Dimensions"/> values, a vector of length 1. For a
    /// priority or a deadline, make a request with <see cref="RequestOptions.Pooling"/>.
    /// </summary>
    /// <exception cref="TaktContextException">The text is too long.</exception>
    /// <exception cref="TaktBusyException">The streams and the queue are full.</exception>
    public float[] Embed(
        string text,
        Pooling pooling = Pooling.Model,
        CancellationToken cancellationToken = default) =>
        Generate(Prompt.Text(text), Pooled(pooling), cancellationToken).Result.Embedding!;

    /// <inheritdoc cref="Embed"/>
    public async Task<float[]> EmbedAsync(
        string text, Pooling pooling = Pooling.Model, CancellationToken cancellationToken = default)
    {
        Answer answer = await GenerateAsync(Prompt.Text(text), Pooled(pooling), cancellationToken)
            .ConfigureAwait(false);
        return answer.Result.Embedding!;
    }

    /// <summary>
    /// Computes a prompt and keeps it, for every request that starts the same way, as long as the
    /// model. It takes room from <see cref="ModelOptions.PinnedTokens"/>.
    /// </summary>
    /// <exception cref="TaktBudgetException">The pool has no room for it.</exception>
    public void Pin(Prompt prompt)
    {
        if (Require.NotNull(prompt).Pictures.Any())
            throw new ArgumentException("A chat with pictures cannot be pinned.", nameof(prompt));
        int[] tokens = prompt.Tokenize(Tokenizer);
        Session session = resource.Host.AwaitSession();
        loader.Pin(session, resource.In(session), tokens);
    }

    /// <summary>
    /// Compiles a format and keeps it, or refuses it as a request would. No request needs this
    /// first: it tells a format's fault from a prompt's, and does so early.
    /// </summary>
    public void PrepareFormat(Format format)
    {
        using var call = Call.On(resource.Current);
        call.Pass((uint)Require.NotNull(format).Kind);
        call.PassText(format.Source, nameof(format));
        call.Check(Functions.ModelPrepareFormat);
    }

    /// <summary>The scheduler's counts. It never waits for a step.</summary>
    public unsafe ModelStats GetStats()
    {
        using var call = Call.On(resource.Current);
        takt_stats* stats = call.PassDefaults<takt_stats>(Functions.StatsInit);
        call.Check(Functions.ModelGetStats);
        return new ModelStats(*stats);
    }

    /// <summary>
    /// Writes the cached pages that a file lacks: pinned ones first, and then the most recently
    /// used. Requests run on meanwhile. With nothing new it writes nothing.
    /// </summary>
    /// <param name="path">Only its owner can read it.</param>
    /// <param name="mostBytes">The most that the file may take.</param>
    /// <exception cref="TaktIOException">It is a link, not private, or no prefix file.</exception>
    /// <exception cref="TaktBusyException">Another model is using the file just now.</exception>
    public void SavePrefixes(string path, long mostBytes)
    {
        using var call = Call.On(resource.Current);
        call.PassString(Require.FullPath(path), nameof(path));
        call.Pass((ulong)Require.NotNegative(mostBytes));
        call.Check(Functions.ModelSavePrefixes);
    }

    /// <summary>
    /// Fills the prefix cache from a file of <see cref="SavePrefixes"/>. It needs
    /// <see cref="ModelOptions.TouchKv"/>. Call it before <see cref="Pin"/>.
    /// </summary>
    /// <returns>The number of tokens that came back, which is 0 if there is no file.</returns>
    /// <exception cref="TaktIOException">It is a link, not private, or no prefix file.</exception>
    /// <exception cref="TaktFormatException">It is another model's, or KV type's.</exception>
    /// <exception cref="TaktBusyException">A request is open, or the file is in use.</exception>
    public unsafe long RestorePrefixes(string path)
    {
        using var call = Call.On(resource.Current);
        call.PassString(Require.FullPath(path), nameof(path));
        ulong* tokens = call.PassNew<ulong>();
        call.Check(Functions.ModelRestorePrefixes);
        return (long)*tokens;
    }

    /// <summary>
    /// Checks the kernels, the weights in memory, and the engine's answer to a few fixed tokens.
    /// A model's first check takes seconds.
    /// </summary>
    /// <exception cref="TaktCheckException">There is a fault. This has the checkup.</exception>
    /// <exception cref="TaktBusyException">
    /// No place is free, or it is the first check and a request is unfinished.
    /// </exception>
    public unsafe Checkup Check()
    {
        using var call = Call.On(resource.Current);
        takt_checkup* checkup = call.PassDefaults<takt_checkup>(Functions.CheckupInit);
        try
        {
            call.Check(Functions.ModelCheck);
            return new Checkup(*checkup);
        }
        catch (TaktCheckException fault)
        {
            fault.Checkup = new Checkup(*checkup);
            throw;
        }
    }

    /// <summary>Takes about as long as ten steps, and holds up the runtime's other calls.</summary>
    /// <exception cref="TaktBusyException">The runtime is computing a step.</exception>
    public unsafe MachineRates MeasureRates()
    {
        using var call = Call.On(resource.Current);
        takt_rates* rates = call.PassDefaults<takt_rates>(Functions.RatesInit);
        call.Check(Functions.ModelMeasureRates);
        return new MachineRates(*rates);
    }

    /// <summary>
    /// Open requests and transcriptions, and tasks that have it, go on. The memory is given back
    /// after the last of them, and of its pictures.
    /// </summary>
    public void Dispose() => resource.Dispose();

    private static RequestOptions Pooled(Pooling pooling) => pooling != Pooling.None
        ? new RequestOptions { Pooling = pooling }
        : throw new ArgumentOutOfRangeException(nameof(pooling), pooling, "It gives no embedding.");

    private async Task<TaktRequest> SubmitAsync(
        Prompt prompt, RequestOptions? options, CancellationToken cancellation)
    {
        var waited = Stopwatch.StartNew();
        Session session = await resource
            .AwaitSessionAsync(options?.Deadline, cancellation)
            .ConfigureAwait(false);
        return SubmitTo(session, prompt, options, waited, cancellation);
    }

    private TaktRequest SubmitTo(
        Session session,
        Prompt prompt,
        RequestOptions? options,
        Stopwatch waited,
        CancellationToken cancellation)
    {
        Require.NotNull(prompt);
        options ??= new RequestOptions();
        NativeHandle model = resource.In(session);
        return TaktRequest.Submit(
            resource.Host, session, model, prompt, options, waited, cancellation);
    }
}
