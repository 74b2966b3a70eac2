using System.Reflection;

namespace Checks;

/// <summary>Each failure is an exception of its own class, and the engine goes on.</summary>
public static class Failures
{
    public static void ABadRequestLeavesTheModelUsable()
    {
        using TaktModel model = LoadToy();
        ulong before = HashOfAnswer(model);

        Throws<TaktContextException>(() => model.Submit(Chat.Ask(new string('a', 600))), "512");
        Throws<TaktArgumentException>(
            () => model.Submit(Question, new() { Temperature = float.NaN }));
        Throws<TaktTemplateException>(() => model.Submit(Chat.Ask("show")));
        var huge = Format.Regex(new string('a', 10_000));
        Throws<TaktLimitException>(() => model.Submit(Question, new() { Format = huge }));
        Throws<TaktDeadlineException>(
            () => model.Submit(Question, new() { Deadline = TimeSpan.Zero }));
        using (model.Submit(Question, Sampled()))
            Equal(TaktStatus.Busy, Throws<TaktBusyException>(() => model.Submit(Question)).Status);
        Fails<TaktContextException>(model.GenerateAsync(LongPrompt));

        Eventually(() => model.GetStats().RunningRequests == 0);
        Equal(before, HashOfAnswer(model));
    }

    public static void EmptyInputIsRefused()
    {
        using TaktModel model = LoadToy();
        Throws<TaktArgumentException>(
            () => model.Submit(Prompt.Text("", TokenizeFlags.None)), "empty");
        Throws<TaktArgumentException>(() => model.Submit(Prompt.Tokens([])), "empty");
        Throws<TaktException>(() => model.Submit(new Chat()));
        Throws<TaktException>(() => model.PrepareFormat(Format.Choices()));
        Throws<ArgumentNullException>(() => model.Submit(null!));
        Equal(0, model.Tokenizer.Tokenize("", TokenizeFlags.None).Length);
        Equal(1, model.Generate(Chat.Ask(""), Sampled(1)).Result.GeneratedTokens);
    }

    public static void ABadLoadLeavesTheRuntimeUsable()
    {
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { MemoryBytes = 64 << 20 });
        var overBudget = new ModelOptions { ContextTokens = 8192, Streams = 256 };
        Throws<TaktBudgetException>(() => runtime.Load(Toy, overBudget), "MiB");
        var refusal = Throws<TaktBudgetException>(() => runtime.Plan(Toy, overBudget));
        That(refusal.Plan!.TotalBytes > runtime.Info.MemoryBytes);
        Equal("over the memory budget", runtime.Describe(refusal.Status));

        string file = Path.Combine(Scratch, "模型.gguf");
        Throws<TaktIOException>(() => runtime.Load(file), "模型.gguf");
        File.WriteAllText(file, "GGUF");
        Fails<TaktFormatException>(runtime.LoadAsync(file));
        Throws<ArgumentException>(() => runtime.Load(""));

        using TaktModel broken = runtime.Load(Overflowing);
        Throws<TaktNumericException>(() => broken.Generate(Question));
        using TaktModel model = runtime.Load(Toy);
        Equal(1, model.Generate(Question, Sampled(1)).Result.GeneratedTokens);
    }

    public static void ABadRuntimeIsRefused()
    {
        Throws<TaktArgumentException>(
            () => NewRuntime(new RuntimeOptions { Threads = 1000 }), "threads");
        Throws<TaktException>(() => NewRuntime(new RuntimeOptions { Isa = "z80" }), "z80");
        Throws<ArgumentOutOfRangeException>(
            () => NewRuntime(new RuntimeOptions { MemoryBytes = -1 }));
        Throws<ArgumentOutOfRangeException>(
            () => NewRuntime(new() { WorkerTimeout = TimeSpan.Zero }));
        Throws<ArgumentOutOfRangeException>(
            () => NewRuntime(new() { StepTimeout = TimeSpan.Zero }), "StepTimeout");
    }

    public static void TextIsCarriedWholeOrRefused()
    {
        using TaktModel model = LoadToy();
        Equal(4, model.Generate(Prompt.Text("a\0b"), Sampled(1)).Result.PromptTokens);

        const string Lone = "a\ud800b";
        Throws<ArgumentException>(() => model.Submit(Prompt.Text(Lone)), "index 1");
        Throws<ArgumentException>(() => model.Submit(Chat.Ask(Lone)), "Content");
        Throws<ArgumentException>(() => model.Submit(Question, new() { Stop = { Lone } }), "Stop");
        Throws<ArgumentException>(() => model.PrepareFormat(Format.Choices(Lone)));
        Throws<ArgumentException>(
            () => model.Submit(new Chat(new ChatMessage("user\0", ""))), "NUL");

        using TaktRuntime runtime = NewRuntime();
        Throws<ArgumentException>(() => runtime.Load(Toy + "\0.gguf"), "NUL");
        Throws<ArgumentException>(() => runtime.Load(Toy + Lone), "surrogate");
    }

    public static void ANumberIsNeverWrapped()
    {
        using TaktModel model = LoadToy();
        RequestOptions[] wrong =
        [
            new() { MaxTokens = -1 },
            new() { DraftDepth = -2 },
            new() { Deadline = TimeSpan.FromDays(50) },
            new() { Deadline = TimeSpan.FromSeconds(-1) },
        ];
        foreach (RequestOptions options in wrong)
            Throws<ArgumentOutOfRangeException>(() => model.Submit(Question, options));

        using TaktRequest request = model.Submit(Question);
        Throws<ArgumentException>(() => request.Read(new char[4], 2, 3));
        Throws<ArgumentException>(() => request.Read(new char[4], 0, 0));
        Throws<ArgumentException>(() => request.Read(new char[4], -1, 2));
    }

    public static void EveryStatusHasItsClass()
    {
        const BindingFlags Internal = BindingFlags.NonPublic | BindingFlags.Static;
        MethodInfo of = typeof(TaktException).GetMethod("Of", Internal)!;
        foreach (TaktStatus status in Enum.GetValues(typeof(TaktStatus)).Cast<TaktStatus>().Skip(1))
        {
            var made = (TaktException)of.Invoke(null, [status, ""])!;
            Equal(($"Takt{status}Exception", status), (made.GetType().Name, made.Status));
        }
    }
}
