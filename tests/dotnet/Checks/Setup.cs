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

    /// <summary>A tiny ONNX BERT with random weights.</summary>
    public static string Encoder => Path.Combine(Models, "encoder");

    /// <summary>From takt train, with the labels of <see cref="LoadAlarms"/>.</summary>
    public static string Classifier => Path.Combine(Models, "alarms.classifier");

    /// <summary>A small SmolVLM with random weights.</summary>
    public static string Seeing => Path.Combine(Models, "seeing");

    /// <summary>whisper-tiny.</summary>
    public static string Hearing => Path.Combine(Models, "hearing");

    /// <summary>96 x 64 pixels of one colour.</summary>
    public static string Red => Path.Combine(Models, "red.png");

    /// <inheritdoc cref="Red"/>
    public static string Blue => Path.Combine(Models, "blue.png");

    /// <summary>Two seconds of silence.</summary>
    public static string Quiet => Path.Combine(Models, "quiet.wav");

    /// <summary>Keeps a slow runtime from its first segment for many seconds.</summary>
    public static Recording Buzz => Recording.FromPath(Path.Combine(Models, "buzz.wav"));

    public static string LongText => new('a', 7000);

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

    /// <summary>Its rule says that "oil" is a "Leak", and its default is "Noise".</summary>
    public static TaktTask LoadAlarms(TaktRuntime runtime, TaskOptions? options = null) =>
        runtime.LoadTask(Path.Combine(Models, "alarms.json"), options);

    /// <summary>Its model takes long over any answer, and many seconds over a long text.</summary>
    public static TaktTask LoadEndless(TaktRuntime runtime, int jobs = 1)
    {
        const string Json = """
            {"version": 1, "instruction": "Go on.", "deadline_ms": 600000,
             "schema": {"type": "object", "required": ["a"],
                        "properties": {"a": {"type": "string", "minLength": 2000}}}}
            """;
        TaktTask task = runtime.LoadTask("endless", new TaskOptions { Json = Json, Jobs = jobs });
        using TaktModel model = LoadSlow(runtime);
        task.SetModel(model);
        return task;
    }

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

    public static ulong HashOfAnswer(TaktModel model, Prompt? prompt = null) =>
        model.Generate(prompt ?? Question, Sampled(8)).Result.LogitsHash;

    public static int TokenOf(TaktModel model, string character) =>
        model.Tokenizer.Tokenize(character, TokenizeFlags.None).Single();

    public static string CopyOfToy(string name) => CopyOf(Toy, name);

    public static string CopyOf(string source, string name)
    {
        string folder = Directory.CreateDirectory(Path.Combine(Scratch, name)).FullName;
        foreach (string file in Directory.GetFiles(source))
            File.Copy(file, Path.Combine(folder, Path.GetFileName(file)));
        return folder;
    }

    public static Task<T> OnThread<T>(Func<T> work) =>
        Task.Factory.StartNew(work, TaskCreationOptions.LongRunning);

    public static Task<bool> Repeat(Action action) => OnThread<bool>(() =>
    {
        while (true)
            action();
    });

    public static void CollectEverything()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        GC.Collect();
    }

    /// <summary>Like a web request's body: it has no length, and comes in small pieces.</summary>
    public sealed class Upload(byte[] bytes) : MemoryStream(bytes)
    {
        public override bool CanSeek => false;

        public override int Read(byte[] buffer, int offset, int count) =>
            throw new InvalidOperationException("synchronous reads are not allowed");

        public override Task<int> ReadAsync(
            byte[] buffer, int offset, int count, CancellationToken cancellationToken) =>
            Task.FromResult(base.Read(buffer, offset, Math.Min(count, 100)));
    }

    /// <summary>Unlike Progress&lt;T&gt;, it runs on the thread that reports.</summary>
    public sealed class Listener(Action<PackProgress> hear) : IProgress<PackProgress>
    {
        public void Report(PackProgress value) => hear(value);
    }
}
