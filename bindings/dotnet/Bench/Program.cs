// Decoding through C#, beside the same request from the C program.
//
//     dotnet run -c Release --project bindings/dotnet/Bench -- MODEL [ROUNDS [TOKENS]]
//
// The ways take turns within each round, and each is compared with C in the same round, so that a
// busy spell on the machine does not favour one. C's rate is the engine's own timing. The others
// are timed by the reader, from its first token to its last, so they include all that C# adds.
using System.Diagnostics;
using System.Text.Json;
using Takt;

if (args.Length is < 1 or > 3)
{
    Console.Error.WriteLine("usage: Bench MODEL [ROUNDS [TOKENS]]");
    return 2;
}
const string Text = "The pump";
string path = args[0];
int rounds = args.Length > 1 ? int.Parse(args[1]) : 15;
int tokens = args.Length > 2 ? int.Parse(args[2]) : 256;

(string Name, Func<Task<Decoding>> Decode)[] ways =
[
    ("C", DecodeInC),
    ("C#, Next", () => DecodeInCSharp(isolated: false, awaits: false)),
    ("C#, NextAsync", () => DecodeInCSharp(isolated: false, awaits: true)),
    ("isolated, Next", () => DecodeInCSharp(isolated: true, awaits: false)),
    ("isolated, NextAsync", () => DecodeInCSharp(isolated: true, awaits: true)),
];
List<Decoding>[] results = [.. ways.Select(_ => new List<Decoding>())];

// One round more, which packs the model and compiles the C#, and is not counted.
for (int round = 0; round <= rounds; round++)
{
    for (int turn = 0; turn < ways.Length; turn++)
    {
        int way = (round + turn) % ways.Length;
        Decoding decoding = await ways[way].Decode();
        if (round > 0)
            results[way].Add(decoding);
    }
}
if (results.SelectMany(each => each).DistinctBy(each => string.Join(' ', each.Tokens)).Count() > 1)
    throw new InvalidOperationException("the ways gave different tokens");

Console.WriteLine($"{rounds} rounds of {tokens} tokens: medians, and the quartiles of the ratio");
for (int way = 0; way < ways.Length; way++)
{
    double[] rates = [.. results[way].Select(each => each.TokensPerSecond).Order()];
    double[] ratios = [.. results[way].Zip(results[0], (ours, c) => c.Time / ours.Time).Order()];
    Console.WriteLine(
        $"{ways[way].Name,-20} {rates[rounds / 2],8:F1} tokens/s  {ratios[rounds / 2]:F3} of C"
        + $"  ({ratios[rounds / 4]:F3} to {ratios[rounds * 3 / 4]:F3})");
}
return 0;

async Task<Decoding> DecodeInC()
{
    string[] arguments =
    [
        "run", path, Text, "--raw", "--ignore-eos", "--temperature", "0", "--draft", "off",
        "--max-tokens", $"{tokens}", "--json",
    ];
    var start = new ProcessStartInfo(Path.Combine(AppContext.BaseDirectory, "takt"), arguments)
    {
        RedirectStandardOutput = true,
        RedirectStandardError = true,
    };
    using Process program = Process.Start(start)!;
    Task<string> errors = program.StandardError.ReadToEndAsync();
    string output = await program.StandardOutput.ReadToEndAsync();
    await program.WaitForExitAsync();
    if (program.ExitCode != 0)
        throw new InvalidOperationException(await errors);

    JsonElement answer = JsonSerializer.Deserialize<JsonElement>(output);
    double decodeMs = answer.GetProperty("timings").GetProperty("decode_ms").GetDouble();
    List<int> decoded = answer.GetProperty("tokens").Deserialize<List<int>>()!;
    return new(decoded, TimeSpan.FromMilliseconds(decodeMs));
}

async Task<Decoding> DecodeInCSharp(bool isolated, bool awaits)
{
    using var runtime = new TaktRuntime(new RuntimeOptions { Isolated = isolated });
    using TaktModel model = runtime.Load(path, new ModelOptions { DraftDepth = 0 });
    var options = new RequestOptions { MaxTokens = tokens, IgnoreEos = true, Temperature = 0 };
    using TaktRequest request = model.Submit(Prompt.Text(Text), options);

    List<int> decoded = [];
    var clock = new Stopwatch();
    while (decoded.Count < tokens)
    {
        RequestEvent next = awaits ? await request.NextAsync() : request.Next();
        clock.Start();
        decoded.Add(next.Token!.Value);
    }
    return new(decoded, clock.Elapsed);
}

internal sealed record Decoding(List<int> Tokens, TimeSpan Time)
{
    public double TokensPerSecond => (Tokens.Count - 1) / Time.TotalSeconds;
}
