using System.Reflection;
using System.Runtime.InteropServices;
using static System.FormattableString;

namespace Checks;

/// <summary>These print what test_dotnet.py holds against the program, or the C compiler.</summary>
public static class Reports
{
    public static async Task RealAnswer()
    {
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { Threads = 2 });
        using TaktModel model = await runtime.LoadAsync(Path.Combine(Models, "real"));
        var options =
            new RequestOptions { MaxTokens = 16, Temperature = 0.8f, Seed = 1, HashLogits = true };
        var question = Chat.Ask("Why is pump 7 at 84 °C?");
        await foreach (RequestEvent each in model.StreamAsync(question, options))
        {
            Console.Write(each.Text);
            if (each.Result != null)
                Console.Write($"\n{each.Result.LogitsHash:x16}");
        }
    }

    public static void SampledAnswer()
    {
        using TaktModel model = LoadToy(new ModelOptions { KvType = KvType.Q8, Weights = "q4_0" });
        RequestOptions options = Sampled(60);
        options.TopK = 30;
        options.TopP = 0.9f;
        options.MinP = 0.05f;
        options.RepetitionPenalty = 1.3f;
        options.PresencePenalty = 0.7f;
        options.FrequencyPenalty = 0.2f;
        Prompt[] prompts = [Question, Prompt.Tokens(model.Tokenizer.Tokenize(Question))];
        foreach (Answer answer in prompts.Select(prompt => model.Generate(prompt, options)))
            Console.WriteLine($"{answer.Result.LogitsHash:x16} {string.Join(" ", answer.Tokens)}");
    }

    public static void Plan()
    {
        using TaktRuntime runtime = NewRuntime();
        MemoryPlan plan = runtime.Plan(Toy, new ModelOptions { ContextTokens = 1024, Streams = 3 });
        foreach (PropertyInfo part in typeof(MemoryPlan).GetProperties())
            Console.WriteLine($"{part.Name} {part.GetValue(plan)}");
    }

    public static void Quantize()
    {
        using TaktRuntime runtime = NewRuntime();
        runtime.Quantize(Toy, Path.Combine(Scratch, "toy.gguf"), "q4_0");
    }

    /// <summary>For each line of texts.txt, with cells between tabs.</summary>
    public static void Verdicts()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktTask task = LoadAlarms(runtime, new TaskOptions { Classifier = Classifier });
        using TaktModel model = runtime.Load(Toy);
        task.SetModel(model);
        foreach (string text in File.ReadLines(Path.Combine(Models, "texts.txt")))
        {
            Verdict verdict = task.Run(text);
            string rung = runtime.NameOf(verdict.Rung);
            string confidence = Invariant($"{verdict.Confidence:F4}");
            Console.WriteLine($"{verdict}\t{confidence}\t{verdict.IsSure}\t{rung}\t{verdict.Why}");
        }
    }

    /// <summary>A line for each vector, and last a classifier's labels.</summary>
    public static void Vectors()
    {
        const string Text = "泵 leak";
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Toy);
        using TaktEncoder usual = runtime.LoadEncoder(Encoder);
        using TaktEncoder first = runtime.LoadEncoder(Encoder, new() { Pooling = Pooling.First });
        using TaktEncoder classifier = runtime.LoadEncoder(Path.Combine(Models, "onnx-classifier"));
        float[][] vectors =
        [
            model.Embed(Text),
            model.Embed(Text, Pooling.Mean),
            usual.Run(Text),
            first.Run(Text),
            classifier.Run(Text),
        ];
        foreach (float[] vector in vectors)
            Console.WriteLine(string.Join(" ", vector.Select(each => Invariant($"{each:G9}"))));
        Console.WriteLine(string.Join(" ", classifier.Info.Labels!));
    }

    public static void PictureAnswers()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Seeing);
        foreach (PictureDetail detail in new[] { PictureDetail.High, PictureDetail.Low })
        {
            using TaktPicture red = model.LoadPicture(Red, detail);
            using TaktPicture blue = model.LoadPicture(Blue, detail);
            Console.WriteLine($"{HashOfAnswer(model, Chat.Ask(red, blue, "Which?")):x16}");
        }
    }

    /// <summary>Of the bytes of speech.wav: a line for each segment, and then the whole.</summary>
    public static async Task Transcripts()
    {
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { Threads = 2 });
        using TaktModel model = runtime.Load(Hearing);
        byte[] file = File.ReadAllBytes(Path.Combine(Scratch, "..", "speech.wav"));
        await foreach (Segment each in model.StreamSegmentsAsync(Recording.FromBytes(file)))
        {
            string times = Invariant($"{each.Start.TotalSeconds:F2} {each.End.TotalSeconds:F2}");
            Console.WriteLine(times + each.Text);
        }
        Transcript whole = await model.TranscribeAsync(Recording.FromBytes(file));
        Console.WriteLine(Invariant($"{whole.Language} {whole.Duration.TotalSeconds:F2} {whole}"));
    }

    public static void Findings()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Toy);
        runtime.Check();
        Checkup checkup = model.Check();
        Console.WriteLine(string.Join(" ", runtime.GetIsaNames()));
        Console.WriteLine(runtime.Info.CacheFolder);
        Console.WriteLine(runtime.GetOnnxRuntimeVersion());
        Console.WriteLine($"{model.Info.WeightsHash:x16}");
        Console.WriteLine($"{checkup.WeightsHash:x16} {checkup.LogitsHash:x16} {checkup.Token}");
    }

    /// <summary>It throws nothing, since .NET under Wine hangs on any exception.</summary>
    public static async Task AnswerOnWindows()
    {
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { CacheFolder = Scratch });
        using TaktModel model = runtime.Load(Toy);
        using TaktTask task = LoadAlarms(runtime);
        task.SetModel(model);
        Answer answer = await model.GenerateAsync(Question, Sampled(8));
        Console.WriteLine($"{answer.Result.LogitsHash:x16}");
        Console.WriteLine((await task.RunAsync("风扇 hums")).Why);
        Console.WriteLine(model.Info.CacheNote);
        Console.WriteLine($"{Environment.OSVersion.Platform} {runtime.WorkerProcessId != null}");
    }

    public static void TheRootFolderIsNotTakenForTheCurrentOne()
    {
        Environment.CurrentDirectory = Scratch;
        File.WriteAllText("stray", "Not the package's.");
        AppDomain.CurrentDomain.SetData("NATIVE_DLL_SEARCH_DIRECTORIES", "/");
        var find = (Func<string, string>)Delegate.CreateDelegate(
            typeof(Func<string, string>),
            typeof(TaktRuntime).Assembly.GetType("Takt.Native.NativeFiles")!,
            "Find");
        Throws<TaktInstallationException>(() => find("stray"), "is missing");
    }

    public static void Installation() =>
        Console.WriteLine(Throws<TaktException>(() => NewRuntime()).Message);

    public static void WorkerOfAHostThatWaits()
    {
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktModel model = LoadSlow(runtime);
        Console.WriteLine(runtime.WorkerProcessId);
        model.Generate(LongPrompt);
    }

    /// <summary>The imports, struct members and enum values, a line each.</summary>
    public static void Interface()
    {
        const BindingFlags Imports = BindingFlags.NonPublic | BindingFlags.Static;
        foreach (Type type in typeof(TaktRuntime).Assembly.GetTypes())
        {
            foreach (MethodInfo import in type.GetMethods(Imports).Where(IsFromHeader))
                PrintImport(import);
            if (IsFromHeader(type))
                PrintMembers(type);
            if (type.IsEnum && type.Namespace == "Takt")
                PrintValues(type);
        }
    }

    private static bool IsFromHeader(MemberInfo member) =>
        member.Name.StartsWith("takt_", StringComparison.Ordinal);

    private static void PrintImport(MethodInfo import)
    {
        IEnumerable<string> types = import.GetParameters().Select(each => each.ParameterType.Name);
        Console.WriteLine($"{import.ReturnType.Name} {import.Name}({string.Join(", ", types)})");
    }

    private static void PrintMembers(Type type)
    {
        foreach (FieldInfo field in type.GetFields())
        {
            Type stored =
                field.FieldType.IsEnum ? Enum.GetUnderlyingType(field.FieldType) : field.FieldType;
            IntPtr offset = Marshal.OffsetOf(type, field.Name);
            int size = Marshal.SizeOf(stored);
            Console.WriteLine($"{type.Name}.{field.Name} at {offset}, {size} bytes");
        }
    }

    private static void PrintValues(Type type)
    {
        foreach (object value in Enum.GetValues(type))
            Console.WriteLine($"{type.Name}.{value} = {Convert.ToInt32(value)}");
    }
}
