// Reads alarms, a line each, and for each names the kind of fault and streams advice.
//
//     dotnet restore --source FOLDER_WITH_THE_PACKAGE
//     dotnet run --no-restore -- MODEL < alarms.txt
using Takt;

if (args.Length != 1)
{
    Console.Error.WriteLine("usage: Alarms MODEL < ALARMS");
    return 2;
}

using var interrupt = new CancellationTokenSource();
Console.CancelKeyPress += (_, press) =>
{
    // The first press ends the answer under way, and a second ends the program.
    press.Cancel = !interrupt.IsCancellationRequested;
    interrupt.Cancel();
};

try
{
    using var runtime = new TaktRuntime(new RuntimeOptions
    {
        MemoryBytes = 1L << 30,
        Isolated = true, // Not even a native crash can take this program down.
    });
    using TaktModel model = await runtime.LoadAsync(args[0], cancellationToken: interrupt.Token);

    while (Console.ReadLine() is string alarm)
    {
        try
        {
            await Explain(model, alarm, interrupt.Token);
        }
        catch (TaktException failure) when (failure is not TaktWorkerException { IsFinal: true })
        {
            // One alarm is lost, and the model is ready for the next.
            Console.Error.WriteLine($"No answer: {failure.Message}");
        }
    }
    return 0;
}
catch (Exception failure) when (failure is TaktException or OperationCanceledException)
{
    Console.Error.WriteLine(failure.Message);
    return 1;
}

static async Task Explain(TaktModel model, string alarm, CancellationToken cancellation)
{
    Chat About(string question) => new(
        ChatMessage.System("You help the operators of a factory. Be brief."),
        ChatMessage.User($"Alarm: {alarm}\n{question}"));

    var oneKind = new RequestOptions
    {
        Format = Format.Choices("leak", "overheating", "wear", "electrical"),
        Temperature = 0,
        Priority = 1,
        Deadline = TimeSpan.FromSeconds(30),
    };
    Answer kind = await model.GenerateAsync(About("Which fault is it?"), oneKind, cancellation);
    bool isWhole = kind.Result.Finish == FinishReason.EndOfTurn;
    Console.WriteLine($"[{(isWhole ? kind.Text : "unknown")}] {alarm}");

    var advice = new RequestOptions { MaxTokens = 60, Temperature = 0 };
    await foreach (RequestEvent each in model.StreamAsync(About("What now?"), advice, cancellation))
        Console.Write(each.Text);
    Console.WriteLine("\n");
}
