// Goes into a project that `dotnet new console` has just made.
using Takt;

using var runtime = new TaktRuntime();
using var model = runtime.Load(args[0]);
var options =
    new RequestOptions { MaxTokens = 16, Temperature = 0.8f, Seed = 1, HashLogits = true };
await foreach (var each in model.StreamAsync(Chat.Ask(args[1]), options))
{
    Console.Write(each.Text);
    if (each.Result != null)
        Console.Write($"\n{each.Result.LogitsHash:x16}");
}
