namespace Checks;

/// <summary>Of language models and encoders. Reports.Vectors has the values checked.</summary>
public static class Embeddings
{
    public static async Task ARequestGivesOneOnlyIfAsked()
    {
        using TaktModel model = LoadToy();
        Answer answer = model.Generate(Prompt.Text("oil"), new() { Pooling = Pooling.Mean });
        Equal((0, model.Info.Dimensions), (answer.Tokens.Count, answer.Result.Embedding!.Length));
        Same(answer.Result.Embedding, await model.EmbedAsync("oil", Pooling.Mean));
        Equal(null, model.Generate(Question, Sampled(1)).Result.Embedding);

        Throws<ArgumentOutOfRangeException>(() => model.Embed("oil", Pooling.None));
        Throws<TaktContextException>(() => model.Embed(new string('a', 600)));
        var cancelled = new CancellationToken(canceled: true);
        Fails<OperationCanceledException>(model.EmbedAsync("oil", Pooling.Last, cancelled));
    }

    public static void AnEncoderOutlivesItsRuntimeAndServesThreads()
    {
        TaktRuntime runtime = NewRuntime();
        TaktEncoder encoder = runtime.LoadEncoder(Encoder, new EncoderOptions { MaxTokens = 8 });
        runtime.Dispose();
        EncoderInfo info = encoder.Info;
        Equal(("CPU", null, 8), (info.Provider, info.Labels, info.MaxTokens));
        That(info.RuntimeVersion.StartsWith("1.") && info.MemoryBytes > 0);

        float[] expected = encoder.Run("the pump", out int tokenCount);
        Equal((info.Dimensions, 4), (expected.Length, tokenCount));
        Parallel.For(0, 16, _ => Same(expected, encoder.Run("the pump")));
        Throws<TaktContextException>(() => encoder.Run("a b c d e f g"));

        encoder.Dispose();
        encoder.Dispose();
        Throws<ObjectDisposedException>(() => encoder.Run(""));
    }

    public static void AnEncodersFailuresAreTyped()
    {
        using TaktRuntime runtime = NewRuntime();
        Action Loading(EncoderOptions options) => () => runtime.LoadEncoder(Encoder, options);
        Throws<TaktIOException>(() => runtime.LoadEncoder(Scratch), "model.onnx");
        Throws<TaktException>(Loading(new() { Provider = "Abacus" }), "Abacus");
        Throws<TaktException>(Loading(new() { ProviderOptionsJson = "[" }), "options");
        Throws<TaktException>(Loading(new() { Library = "absent.so" }), "absent.so");
    }
}
