using System.Reflection;
using System.Runtime.InteropServices;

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
