using System.Collections.Concurrent;
using System.Diagnostics;

namespace Checks;

/// <summary>What happens when an isolated runtime's worker dies.</summary>
public static class Crashes
{
    public static async Task AKillInMidAnswerLosesOnlyThatAnswer()
    {
        var reported = new BlockingCollection<TaktWorkerException>();
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { WorkerFailed = reported.Add });
        using TaktModel model = runtime.Load(Toy);
        using TaktTokenizer tokenizer = runtime.LoadTokenizer(Toy);
        ulong expected = HashOfAnswer(model);
        int firstWorker = runtime.WorkerProcessId!.Value;

        using TaktRequest request = model.Submit(Question, Sampled());
        request.Next();
        Kill(runtime);
        That(!Throws<TaktWorkerException>(() => request.ReadToEnd(), "worker process").IsFinal);

        Equal(expected, (await model.GenerateAsync(Question, Sampled(8))).Result.LogitsHash);
        Equal(2, tokenizer.Tokenize("a").Length);
        That(runtime.WorkerRestarts == 1 && runtime.WorkerProcessId != firstWorker);
        That(!reported.Take().IsFinal);
        Throws<TaktWorkerException>(() => request.Next());
    }

    public static void EveryWaitEnds()
    {
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktModel model = LoadSlow(runtime, queue: 1);
        using TaktRequest request = model.Submit(LongPrompt);
        Task[] waits = [OnThread(request.Next), model.GenerateAsync(LongPrompt)];
        Kill(runtime);
        foreach (Task wait in waits)
            Fails<TaktWorkerException>(wait);
        Equal(2, model.Generate(Question, Sampled(2)).Tokens.Count);
    }

    public static void AKillInMidLoadFailsTheLoad()
    {
        using TaktRuntime runtime = NewRuntime(new RuntimeOptions { CacheFolder = Scratch });
        var deadly = new ModelOptions { Progress = new Listener(_ => Kill(runtime)) };
        Throws<TaktWorkerException>(() => runtime.Load(Toy, deadly));
        using TaktModel model = runtime.Load(Toy);
        Equal(CacheUse.Written, model.Info.CacheUse);
    }

    public static void PinsComeBackWithTheirModel()
    {
        TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Toy, new ModelOptions { PinnedTokens = 128 });
        model.Pin(Prompt.Text(new string('m', 127)));
        runtime.Dispose();
        Kill(runtime);
        Equal(128, model.GetStats().PinnedKvTokens);
    }

    public static void AChangedFileIsNotLoadedInSilence()
    {
        string folder = CopyOfToy("changing");
        using TaktRuntime runtime = NewRuntime();
        using TaktModel changing = runtime.Load(folder);
        using TaktModel steady = runtime.Load(Toy);
        ulong expected = HashOfAnswer(steady);

        string weights = Path.Combine(folder, "model.safetensors");
        File.Move(weights, weights + ".old");
        File.Copy(Path.Combine(Thinker, "model.safetensors"), weights);
        Kill(runtime);
        Throws<TaktWorkerException>(() => changing.Submit(Question), "changed");
        Equal(expected, HashOfAnswer(steady));

        File.Delete(weights);
        File.Move(weights + ".old", weights);
        Equal(expected, HashOfAnswer(changing));
    }

    public static void ADeadlineHoldsThroughARestart()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Toy);
        // Each death doubles the pause before the restart, here to 800 ms.
        for (int death = 0; death < 5; death++)
        {
            model.GetStats();
            Kill(runtime);
        }
        var hurried = new RequestOptions { Deadline = TimeSpan.FromMilliseconds(1) };
        Throws<TaktDeadlineException>(() => model.Submit(Question, hurried), "restarting");
        Fails<TaktDeadlineException>(model.GenerateAsync(Question, hurried), "restarting");
        using var source = new CancellationTokenSource(1);
        Fails<OperationCanceledException>(model.GenerateAsync(Question, null, source.Token));
    }

    public static void ACrashLoopEnds()
    {
        var reported = new BlockingCollection<TaktWorkerException>();
        using TaktRuntime runtime =
            NewRuntime(new() { MaxRestarts = 2, WorkerFailed = reported.Add });
        using TaktModel model = runtime.Load(Toy);
        for (int death = 0; death < 3; death++)
        {
            model.GetStats();
            Kill(runtime);
        }
        That(Throws<TaktWorkerException>(() => model.Submit(Question), "2 restarts").IsFinal);
        Equal(1, Enumerable.Range(0, 3).Count(_ => reported.Take().IsFinal));
        Equal((2, null), (runtime.WorkerRestarts, runtime.WorkerProcessId));
    }

    public static void ABusyWorkerIsLeftAlone()
    {
        var impatient = new RuntimeOptions { WorkerTimeout = TimeSpan.FromSeconds(1) };
        using TaktRuntime runtime = NewSlowRuntime(impatient);
        using TaktModel model = LoadSlow(runtime);
        using TaktRequest request = model.Submit(LongPrompt);
        That(!request.TryNext(TimeSpan.FromSeconds(1.6), out _));
        Equal(0, runtime.WorkerRestarts);
    }

    /// <summary>Returns once the runtime has noticed.</summary>
    private static void Kill(TaktRuntime runtime)
    {
        int victim = runtime.WorkerProcessId!.Value;
        using (var process = Process.GetProcessById(victim))
            process.Kill();
        Eventually(() => runtime.WorkerProcessId != victim);
    }
}
