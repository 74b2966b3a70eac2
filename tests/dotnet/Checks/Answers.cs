using System.Text;
using System.Text.RegularExpressions;

namespace Checks;

/// <summary>Asking, and the ways to read.</summary>
public static class Answers
{
    public static async Task EveryWayOfReadingGivesTheSameText()
    {
        using TaktModel model = LoadToy();
        var options =
            new RequestOptions { Format = Format.Regex("[a温😀]{40}"), Seed = 1, Temperature = 1 };
        string whole = model.Generate(Question, options).Text;
        That(Regex.IsMatch(whole, "^(a|温|😀){40}$"), whole);

        Equal(whole, (await model.GenerateAsync(Question, options)).Text);
        Equal(whole, string.Concat(model.Stream(Question, options)));

        var streamed = new StringBuilder();
        await foreach (RequestEvent each in model.StreamAsync(Question, options))
            streamed.Append(each.Text);
        Equal(whole, streamed.ToString());

        using TaktRequest request = model.Submit(Question, options);
        var read = new StringBuilder();
        var oneChar = new char[2];
        while (request.Read(oneChar, 1, 1) > 0)
            read.Append(oneChar[1]);
        Equal(whole, read.ToString());
        Equal(FinishReason.EndOfTurn, request.Result!.Finish);
        Equal(EventKind.End, request.Next().Kind);
    }

    public static void AnEventHasWhatAShortReadLeft()
    {
        using TaktModel model = LoadToy();
        var options = new RequestOptions { Format = Format.Choices("😀!") };
        using TaktRequest request = model.Submit(Question, options);
        var half = new char[1];
        request.Read(half, 0, 1);
        Equal("😀!", half[0] + request.ReadToEnd().Text);
    }

    public static void ReadingTextAllocatesNothing()
    {
        using TaktModel model = LoadToy();
        RequestOptions options = Sampled(400);
        options.LogitBias[TokenOf(model, "a")] = 1000;
        using TaktRequest request = model.Submit(Question, options);
        var buffer = new char[16];
#if NET
        int ReadToken() => request.Read(buffer.AsSpan());
#else
        int ReadToken() => request.Read(buffer, 0, buffer.Length);
#endif
        ReadToken();

        long before = AllocatedBytes();
        int characters = 0;
        for (int token = 0; token < 300; token++)
            characters += ReadToken();
        long allocated = AllocatedBytes() - before;
        Equal(300, characters);
        Equal(0, allocated);
    }

    public static void FormatsHoldTheAnswer()
    {
        using TaktModel model = LoadToy();
        string Ask(Format format) =>
            model.Generate(Question, new RequestOptions { Format = format }).Text;

        const string Schema = """
            {"type": "object", "properties": {"ok": {"const": true}}, "required": ["ok"],
             "additionalProperties": false}
            """;
        Equal("{\"ok\":true}", Regex.Replace(Ask(Format.JsonSchema(Schema)), @"\s", ""));
        That(Regex.IsMatch(Ask(Format.Regex(@"P-\d\d")), @"^P-\d\d$"));
        Equal("泄\"漏\\\n", Ask(Format.Choices("泄\"漏\\\n")));
        const string Calls =
            """{"calls": [{"start": "stop(", "schema": {"const": 7}}], "end": ")"}""";
        Equal("stop(7)", Ask(Format.Calls(Calls)).Replace(" ", ""));

        model.PrepareFormat(Format.Regex("a+"));
        var unsupported = Format.JsonSchema("""{"type": "number", "multipleOf": 3}""");
        Throws<TaktUnsupportedException>(() => model.PrepareFormat(unsupported), "multipleOf");
    }

    public static void AStopStringEndsTheAnswer()
    {
        using TaktModel model = LoadToy();
        var options = new RequestOptions { Stop = { "never", "aaa" } };
        options.LogitBias[TokenOf(model, "a")] = 1000;
        Answer answer = model.Generate(Question, options);
        Equal(("", FinishReason.StopString), (answer.Text, answer.Result.Finish));
    }

    public static void EventsCarryLogprobs()
    {
        using TaktModel model = LoadToy();
        var options = new RequestOptions
        {
            MaxTokens = 3,
            IgnoreEos = true,
            Temperature = 0,
            TopLogprobs = 2,
            ScoreFrom = 1,
        };
        IReadOnlyList<RequestEvent> events = model.Generate(Prompt.Text("Pump"), options).Events;

        IEnumerable<int> scored = events
            .Where(each => each.Kind == EventKind.PromptToken && each.Logprob < 0)
            .Select(each => each.Token!.Value);
        Same(model.Tokenizer.Tokenize("Pump", TokenizeFlags.None), scored);
        Equal(4 + 3 + 1, events.Count);
        foreach (RequestEvent each in events.Where(each => each.Kind == EventKind.Token))
        {
            Equal((each.Token!.Value, each.Logprob), (each.Top[0].Token, each.Top[0].Logprob));
            That(each.Top.Count == 2 && each.Top[1].Logprob <= each.Logprob);
        }
        Equal(null, events.Last().Token);
    }

    public static void ReasoningIsKeptApart()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Thinker);
        var options = new RequestOptions { SeparateReasoning = true, Temperature = 0 };
        Answer answer = model.Generate(Question, options);
        Equal(("ab", "cd"), (answer.Reasoning, answer.Text));

        using TaktRequest request = model.Submit(Question, options);
        var buffer = new char[16];
        List<bool> isReasoning = [];
        while (request.Read(buffer, 0, buffer.Length) > 0)
            isReasoning.Add(request.IsReasoning);
        Same([true, true, false, false], isReasoning);
    }

    public static void AChatReachesItsTemplateWhole()
    {
        using TaktModel model = LoadToy();
        var named = new ChatMessage("user", "温", """{"name": "7"}""");
        var chat = new Chat(ChatMessage.System("a\0b"), named)
        {
            VariablesJson = """{"dated": true, "opening": "So"}""",
            Date = new DateTime(2031, 3, 4),
        };
        const string Turns = "<s>2031<|turn|>system\na\0b<|end|><|turn|>user7\n温";
        Equal(Turns + "<|end|><|turn|>assistant\nSo", model.Tokenizer.Render(chat));
        chat.AddGenerationPrompt = false;
        Equal(Turns + "<|end|>", model.Tokenizer.Render(chat));
        chat.ContinueLastMessage = true;
        Equal(Turns, model.Tokenizer.Render(chat));
    }

    public static void ALongChatSurvivesBeingCarried()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktTokenizer tokenizer = runtime.LoadTokenizer(Toy);
        string[] texts = [.. Enumerable.Range(0, 300).Select(i => new string('é', i * 7) + i)];
        var chat = new Chat([.. texts.Select(ChatMessage.User)]) { AddGenerationPrompt = false };
        string expected =
            "<s>" + string.Concat(texts.Select(text => $"<|turn|>user\n{text}<|end|>"));
        Equal(expected, tokenizer.Render(chat));

        int[] tokens = tokenizer.Tokenize(texts[299], TokenizeFlags.None);
        byte[] spelt = [.. tokens.SelectMany(tokenizer.GetTokenBytes)];
        Equal(texts[299], Encoding.UTF8.GetString(spelt));
        Equal(0, tokenizer.GetTokenBytes(100_000).Length);
    }

    public static void PinsAndRepliesAreKept()
    {
        using TaktModel model = LoadToy(new ModelOptions
        {
            ContextTokens = 512,
            PinnedTokens = 256,
            ReplyCacheTokens = 1024,
        });
        string manual = new('m', 2 * TaktModel.PageTokens - 1);
        model.Pin(Prompt.Text(manual));
        Equal(2 * TaktModel.PageTokens, model.GetStats().PinnedKvTokens);

        RequestOptions options = Sampled(4);
        options.CacheScope = 7;
        options.ReuseReply = true;
        RequestResult first = model.Generate(Prompt.Text(manual + "Why?"), options).Result;
        Equal((2 * TaktModel.PageTokens, false), (first.CachedTokens, first.ReusedReply));
        That(model.Generate(Prompt.Text(manual + "Why?"), options).Result.ReusedReply);
        Equal(1, model.GetStats().ReusedReplies);
    }

    public static void ADraftModelChangesNoBit()
    {
        using TaktModel plain = LoadToy(new ModelOptions { DraftDepth = 0 });
        using TaktModel drafted = LoadToy(new ModelOptions { DraftModel = Toy, DraftDepth = 4 });
        RequestResult result = drafted.Generate(Question, Sampled(8)).Result;
        Equal(HashOfAnswer(plain), result.LogitsHash);
        That(result.AcceptedTokens > 0 && drafted.Info.Plan.DraftBytes > 0);
        That(plain.MeasureRates().MultiplyAddsPerSecond > 0);
    }

#if NET
    private static long AllocatedBytes() => GC.GetAllocatedBytesForCurrentThread();
#else
    // Mono has the method, but the reference assemblies of 4.7.2 do not.
    private static readonly Func<long> AllocatedBytes = (Func<long>)typeof(GC)
        .GetMethod("GetAllocatedBytesForCurrentThread")
        .CreateDelegate(typeof(Func<long>));
#endif
}
