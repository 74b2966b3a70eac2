namespace Checks;

/// <summary>The models and options that the checks share.</summary>
internal static class Setup
{
    public static bool Isolated { get; set; }

    public static string Models { get; set; } = "";

    public static string Scratch { get; set; } = "";

    /// <summary>Random weights, and a token for each byte.</summary>
    public static string Toy => Path.Combine(Models, "toy");

    /// <summary>Always thinks "ab", and answers "cd".</summary>
    public static string Thinker => Path.Combine(Models, "thinker");

    /// <summary>Its values are too large for 16-bit floats.</summary>
    public static string Overflowing => Path.Combine(Models, "overflowing");

    public static Chat Question => Chat.Ask("Is the guard closed? 温度");

    /// <summary>
    /// Keeps the model of <see cref="LoadSlow"/> from its first token for many seconds.
    /// </summary>
    public static Prompt LongPrompt => Prompt.Text(new string('a', 8000));

    public static TaktRuntime NewRuntime(RuntimeOptions? options = null)
    {
        options ??= new RuntimeOptions();
        options.Threads ??= 1;
        options.Isolated = Isolated;
        return new TaktRuntime(options);
    }

    public static TaktModel LoadToy(ModelOptions? options = null)
    {
        using TaktRuntime runtime = NewRuntime();
        return runtime.Load(Toy, options ?? new ModelOptions { ContextTokens = 512 });
    }

    public static TaktRuntime NewSlowRuntime(RuntimeOptions? options = null)
    {
        options ??= new RuntimeOptions();
        options.Isa = "reference";
        return NewRuntime(options);
    }

    public static TaktModel LoadSlow(TaktRuntime runtime, int queue = 0) => runtime.Load(
        Path.Combine(Models, "slow"),
        new ModelOptions { ContextTokens = 8192, QueueRequests = queue });

    /// <summary>
    /// With no limit it is soon paused for its reader, and so stays in mid-answer.
    /// </summary>
    public static RequestOptions Sampled(int? tokens = null, ulong seed = 5) => new()
    {
        MaxTokens = tokens,
        IgnoreEos = true,
        Temperature = 0.8f,
        Seed = seed,
        HashLogits = true,
    };

    public static ulong HashOfAnswer(TaktModel model) =>
        model.Generate(Question, Sampled(8)).Result.LogitsHash;

    public static int TokenOf(TaktModel model, string character) =>
        model.Tokenizer.Tokenize(character, TokenizeFlags.None).Single();

    public static string CopyOfToy(string name)
    {
        string folder = Directory.CreateDirectory(Path.Combine(Scratch, name)).FullName;
        foreach (string file in Directory.GetFiles(Toy))
            File.Copy(file, Path.Combine(folder, Path.GetFileName(file)));
        return folder;
    }

    public static Task<T> OnThread<T>(Func<T> work) =>
        Task.Factory.StartNew(work, TaskCreationOptions.LongRunning);

    public static void CollectEverything()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        GC.Collect();
    }

    /// <summary>Unlike Progress&lt;T&gt;, it runs on the thread that reports.</summary>
    public sealed class Listener(Action<PackProgress> hear) : IProgress<PackProgress>
    {
        public void Report(PackProgress value) => hear(value);
    }
}
