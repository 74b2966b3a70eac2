using System.Runtime.InteropServices;

namespace Checks;

/// <summary>The checks of isolation that need Linux.</summary>
public static class Signals
{
    private const int Interrupt = 2;
    private const int User1 = 10;
    private const int SegmentationFault = 11;
    private const int Stop = 19;

    public static void ANativeCrashIsNamed()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Toy);
        using TaktRequest request = model.Submit(Question, Sampled());
        Send(runtime, SegmentationFault);
        Throws<TaktWorkerException>(() => request.ReadToEnd(), "signal 11");
        Equal(2, model.Generate(Question, Sampled(2)).Tokens.Count);
        That(!File.ReadAllText("/proc/self/maps").Contains("libtakt"));
    }

    public static void AFrozenWorkerIsReplaced()
    {
        using TaktRuntime runtime = NewRuntime(new() { WorkerTimeout = TimeSpan.FromSeconds(1) });
        using TaktModel model = runtime.Load(Toy);
        Send(runtime, Stop);
        // More than a pipe holds, so that even the sending blocks.
        var large = Prompt.Text(new string('a', 1 << 20));
        Throws<TaktWorkerException>(() => model.Submit(large), "did not answer");
        Equal(2, model.Generate(Question, Sampled(2)).Tokens.Count);
    }

    public static void AHungEngineIsReplacedAndABusyOneIsNot()
    {
        Environment.SetEnvironmentVariable("LD_PRELOAD", Path.Combine(Models, "hang.so"));
        using TaktRuntime runtime = NewSlowRuntime(new() { StepTimeout = TimeSpan.FromSeconds(1) });
        Environment.SetEnvironmentVariable("LD_PRELOAD", null);
        var shortSteps = new ModelOptions { ContextTokens = 8192, ChunkTokens = 1 };
        using TaktModel model = runtime.Load(Path.Combine(Models, "slow"), shortSteps);
        using TaktRequest request = model.Submit(LongPrompt);
        That(!request.TryNext(TimeSpan.FromSeconds(1.6), out _));

        Send(runtime, User1);
        Eventually(() => runtime.GetStalledTime() > TimeSpan.FromMilliseconds(100));
        Throws<TaktWorkerException>(
            () => request.TryNext(TimeSpan.FromSeconds(8), out _), "finished no step for 1 s");
        Equal(1, model.Generate(Prompt.Text("a"), Sampled(1)).Tokens.Count);
        Equal(1, runtime.WorkerRestarts);
    }

    public static void CtrlCIsLeftToTheHost()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Toy);
        Send(runtime, Interrupt);
        Equal(200, model.Generate(Question, Sampled(200)).Tokens.Count);
        Equal(0, runtime.WorkerRestarts);
    }

    private static void Send(TaktRuntime runtime, int signal) =>
        Equal(0, kill(runtime.WorkerProcessId!.Value, signal));

    [DllImport("libc")]
    private static extern int kill(int processId, int signal);
}
