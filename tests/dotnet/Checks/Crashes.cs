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

    public static async Task ATaskComesBackWithItsModel()
    {
        TaktRuntime runtime = NewRuntime();
        TaktTask task = LoadAlarms(runtime);
        using (TaktModel model = runtime.Load(Toy))
            task.SetModel(model);
        Verdict expected = task.Run("hum");
        using (TaktJob open = task.Submit("oil"))
        {
            Kill(runtime);
            Throws<TaktWorkerException>(() => open.Wait());
        }

        Verdict again = await task.RunAsync("hum");
        Equal((Rung.Model, expected.Confidence), (again.Rung, again.Confidence));
        task.SetModel(null);
        Kill(runtime);
        That(task.Run("hum").Why.EndsWith("model: none is loaded"));

        task.Dispose();
        runtime.Dispose();
        Equal(null, runtime.WorkerProcessId);
    }

    public static void EveryJobsWaitEnds()
    {
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktTask task = LoadEndless(runtime, jobs: 3);
        Task[] waits =
        [
            OnThread(() => task.Run(LongText)),
            OnThread(() => task.Run(LongText, new JobOptions())),
            task.RunAsync(LongText),
        ];
        Eventually(() => task.GetStats().OpenJobs == waits.Length);
        Kill(runtime);
        foreach (Task wait in waits)
            Fails<TaktWorkerException>(wait);
    }

    public static void ATaskWhoseModelIsGoneCanBeGivenAnother()
    {
        string folder = CopyOfToy("vanishing");
        using TaktRuntime runtime = NewRuntime();
        using TaktTask task = LoadAlarms(runtime);
        using TaktModel vanishing = runtime.Load(folder);
        task.SetModel(vanishing);
        using TaktModel cramped = runtime.Load(Toy, new ModelOptions { ContextTokens = 16 });
        Throws<TaktContextException>(() => task.SetModel(cramped));

        Directory.Move(folder, folder + ".old");
        Kill(runtime);
        Throws<TaktWorkerException>(() => task.Run("hum"), "vanishing");
        using TaktModel steady = runtime.Load(Toy);
        task.SetModel(steady);
        Equal(Rung.Model, task.Run("hum").Rung);
    }

    public static void AnEncoderComesBackUnlessItHasChanged()
    {
        string folder = CopyOf(Encoder, "encoder");
        using TaktRuntime runtime = NewRuntime();
        using TaktEncoder encoder = runtime.LoadEncoder(folder);
        float[] expected = encoder.Run("oil");
        Kill(runtime);
        Same(expected, encoder.Run("oil"));

        File.SetLastWriteTimeUtc(Path.Combine(folder, "model.onnx"), new DateTime(2020, 1, 1));
        Kill(runtime);
        Throws<TaktWorkerException>(() => encoder.Run("oil"), "changed");
    }

    public static void APictureComesBackAsItWas()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Seeing);
        byte[] buffer = File.ReadAllBytes(Red);
        using TaktPicture used = model.LoadPicture(buffer, PictureDetail.Low);
        using TaktPicture unused = model.LoadPicture(Blue);
        ulong expected = HashOfAnswer(model, Pictures.About(used));
        Array.Clear(buffer, 0, buffer.Length);
        Kill(runtime);
        Equal(expected, HashOfAnswer(model, Pictures.About(used)));
    }

    public static void AKillLosesATranscriptionButNotItsModel()
    {
        using TaktRuntime runtime = NewSlowRuntime();
        using TaktModel model = runtime.Load(Hearing);
        using TaktTranscription transcription = model.StartTranscription(Buzz);
        Task wait = transcription.ReadToEndAsync();
        Eventually(() => model.GetStats().RunningRequests == 1);
        Kill(runtime);
        Fails<TaktWorkerException>(wait);
        Throws<TaktWorkerException>(() => transcription.Next());
        Equal(TimeSpan.FromSeconds(2), model.Transcribe(Recording.FromPath(Quiet)).Duration);
    }

    public static void ADeadlineHoldsThroughARestart()
    {
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(Toy);
        using TaktTask task = LoadAlarms(runtime);
        // Each death doubles the pause before the restart, here to 800 ms.
        for (int death = 0; death < 5; death++)
        {
            model.GetStats();
            Kill(runtime);
        }
        var hurried = new RequestOptions { Deadline = TimeSpan.FromMilliseconds(1) };
        Throws<TaktDeadlineException>(() => model.Submit(Question, hurried), "restarting");
        Fails<TaktDeadlineException>(model.GenerateAsync(Question, hurried), "restarting");
        var hurriedJob = new JobOptions { Deadline = hurried.Deadline };
        Throws<TaktDeadlineException>(() => task.Run("oil", hurriedJob), "restarting");
        Fails<TaktDeadlineException>(task.RunAsync("oil", hurriedJob), "restarting");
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
        var impatient = new RuntimeOptions
        {
            WorkerTimeout = TimeSpan.FromSeconds(1),
            StepTimeout = Timeout.InfiniteTimeSpan,
        };
        using TaktRuntime runtime = NewSlowRuntime(impatient);
        using TaktModel model = LoadSlow(runtime);
        using TaktRequest request = model.Submit(LongPrompt);
        That(!request.TryNext(TimeSpan.FromSeconds(1.6), out _));
        Equal(0, runtime.WorkerRestarts);
    }

    public static void AFolderWithAnotherConfigurationIsAnotherModel()
    {
        string folder = CopyOfToy("changing");
        using TaktRuntime runtime = NewRuntime();
        using TaktModel model = runtime.Load(folder);
        string config = Path.Combine(folder, "config.json");
        string original = File.ReadAllText(config);
        File.WriteAllText(config, original.Replace("rope_theta\": ", "rope_theta\": 1"));
        Kill(runtime);
        Throws<TaktWorkerException>(() => model.Submit(Question), "changed");
        File.WriteAllText(config, original);
        model.Generate(Question, Sampled(1));
    }

    public static void AChangeBehindALinkIsNoticed()
    {
        string target = Path.Combine(Scratch, "target.json");
        string link = Path.Combine(Scratch, "link.json");
        File.Copy(Path.Combine(Models, "alarms.json"), target);
        using (var linking = Process.Start("ln", $"-s \"{target}\" \"{link}\""))
            linking.WaitForExit();
        using TaktRuntime runtime = NewRuntime();
        using TaktTask task = runtime.LoadTask(link);
        File.WriteAllText(target, File.ReadAllText(target).Replace("oil", "water"));
        Kill(runtime);
        Throws<TaktWorkerException>(() => task.Run("oil"), "changed");
    }

    public static void AWorkerMayLogMoreThanAPipeHolds()
    {
        // The system's loader then writes a line to stderr for each symbol.
        Environment.SetEnvironmentVariable("LD_DEBUG", "all");
        using TaktRuntime runtime = NewRuntime();
        Environment.SetEnvironmentVariable("LD_DEBUG", null);
        using TaktModel model = runtime.Load(Toy);
        Equal(2, model.Generate(Question, Sampled(2)).Tokens.Count);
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
